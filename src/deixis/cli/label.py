"""`deixis label` and `deixis demo`."""

from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from deixis.api.dataset import read_dataset
from deixis.api.run import Run
from deixis.cli import options
from deixis.cli.groups import Cluster, ModelAlone, Models, Reading
from deixis.cli.output import SOME_FAILED, say, show, show_json, show_piece
from deixis.core.errors import InputError
from deixis.core.words import counted
from deixis.formats.outputs import FAILURES, SETS
from deixis.jobs.runs.summary import LabelSummary

_OUT = "Folder for the results. A run goes on where it stopped."


def demo(
    out: Annotated[Path, typer.Option(help=_OUT)] = Path("deixis-demo"),
    *,
    as_json: options.AsJson = False,
    models: ModelAlone,
) -> None:
    """Label the three example photographs inside the package.

    Example: deixis demo --out deixis-demo
    """
    _show(models.deixis().label(str(files("deixis") / "examples"), out), as_json)


def label(
    dataset: options.Dataset,
    out: Annotated[Path | None, typer.Option(help=_OUT)] = None,
    *,
    reading: Reading,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Label only the first N images that have boxes.")
    ] = None,
    nouns: options.NounFile = None,
    by: options.By = None,
    targets: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KINDS",
            help="What expressions are about, joined by commas: one object, several, or none (hard "
            "negatives). The last two go to sets.jsonl. [default: one]",
        ),
    ] = None,
    masks: Annotated[
        bool, typer.Option("--masks", help="Make a mask for each object that has none.")
    ] = False,
    aspect_file: options.AspectFile = None,
    sample: Annotated[
        int | None, typer.Option(min=1, help="Draw N sets of aspects at random for each object.")
    ] = None,
    weights: Annotated[
        str | None,
        typer.Option(
            help="How often --sample draws each aspect, as in color=2,shape=0. [default: 1 each]"
        ),
    ] = None,
    seed: Annotated[int, typer.Option(help="Seeds the draws of --sample.")] = 0,
    beams: Annotated[
        int | None,
        typer.Option(help="As a baseline, have beam search write N phrases, and check those."),
    ] = None,
    speaker: options.Speaker = None,
    class_names: options.ClassNames = False,
    min_confidence: options.MinConfidence = None,
    detect: options.Detect = True,
    dry_run: Annotated[
        bool,
        typer.Option(
            "--dry-run", help="Estimate the requests and tokens at an endpoint. Send none."
        ),
    ] = False,
    cluster: Cluster,
    as_json: options.AsJson = False,
    models: Models,
) -> None:
    """Turn a dataset of boxes into checked referring expressions.

    Example: deixis label annotations/instances_val2017.json --out labelled --limit 20
    """
    deixis = models.deixis(aspect_file, speaker)
    if dry_run:
        data = read_dataset(dataset, **vars(reading))
        found = deixis.estimate(
            data, by=by, targets=targets, sample=sample, detect=detect, limit=limit, nouns=nouns
        )
        return show_json(found.to_dict()) if as_json else show_piece(f"{found}\n")
    if out is None:
        raise InputError("label needs --out, a folder for the results")
    run = deixis.label(
        dataset,
        out,
        by=by,
        targets=targets,
        masks=masks,
        detect=detect,
        limit=limit,
        nouns=nouns,
        sample=sample,
        weights=weights,
        seed=seed,
        beams=beams,
        class_names=class_names,
        min_confidence=min_confidence,
        **vars(reading),
        **vars(cluster),
    )
    return _show(run, as_json)


def _show(run: Run, as_json: bool) -> None:
    summary, failed, skipped = run.summary, len(run.failures), len(run.skipped)
    assert isinstance(summary, LabelSummary)
    if as_json:
        files = {"output": str(run.file), "report": str(run.report)}
        show_json({**files, **asdict(summary), "failed_images": failed, "skipped_records": skipped})
    else:
        _show_samples(summary)
        show(str(summary))
        files_written = [run.file, *[run.path / SETS] * (run.path / SETS).exists()]
        show(f"Written to {', '.join(map(str, files_written))} and {run.report}")
    if failed or skipped:
        listed = f" and {run.path / FAILURES}" if failed else ""
        counts = f"{counted(failed, 'image')} failed and {counted(skipped, 'record')} skipped"
        say(f"{counts}; see above{listed}")
        raise typer.Exit(SOME_FAILED)


def _show_samples(summary: LabelSummary) -> None:
    names = [f"{line['image']} #{line['object_id']}" for line in summary.samples]
    width = max(map(len, names), default=0)
    for name, line in zip(names, summary.samples, strict=True):
        for index, found in enumerate(line["expressions"][:3]):
            show(f"{'' if index else name:{width}}  {found['confidence']:.2f}  {found['text']}")
    shown = sum(min(len(line["expressions"]), 3) for line in summary.samples)
    if shown < summary.expressions:
        show(f"These are {shown} of the expressions. The report has them all.")
    if summary.samples:
        show()
