"""`deixis label` and `deixis demo`."""

from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deixis.cli import options
from deixis.cli.output import SOME_FAILED, counted, say, show, show_json
from deixis.cli.progress import progress
from deixis.core.aspects import names_with
from deixis.core.options import DEFAULT_MODEL
from deixis.core.speaking import Speaking, parse_weights
from deixis.data.coco import BoxFormat, read_coco
from deixis.data.folders import folder_of
from deixis.data.scenes import Frame, Scene
from deixis.report.page import write_report
from deixis.report.sheets import KEPT, label_sheets
from deixis.runs.folder import LABELS, RunFolder
from deixis.runs.summary import Summary, summarize

if TYPE_CHECKING:
    from deixis.runs.label import LabelRun

Out = Annotated[Path, typer.Option(help="Folder for the results. A run goes on where it stopped.")]


def demo(
    out: Out = Path("deixis-demo"),
    as_json: options.Json = False,
    model: options.Model = DEFAULT_MODEL,
    device: options.Device = None,
    dtype: options.Dtype = None,
) -> None:
    """Label the three example photographs inside the package.

    Example: deixis demo --out deixis-demo
    """
    examples = Path(str(files("deixis.data") / "examples"))
    label(examples, out, as_json=as_json, model=model, device=device, dtype=dtype)


def label(
    dataset: Annotated[Path, typer.Argument(help="A COCO JSON file, or the folder with one.")],
    out: Out,
    images: options.Images = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Label only the first N images that have boxes.")
    ] = None,
    by: options.By = None,
    aspect_file: options.AspectFile = None,
    sample: Annotated[
        int | None, typer.Option(min=1, help="Draw N sets of aspects at random for each object.")
    ] = None,
    weights: Annotated[
        str | None, typer.Option(help="With --sample, such as color=2,shape=0. [default: 1 each]")
    ] = None,
    seed: Annotated[int, typer.Option(help="With --sample.")] = 0,
    beams: Annotated[
        int | None, typer.Option(help="Use no aspects, but the N best beams of one prompt.")
    ] = None,
    class_names: options.ClassNames = False,
    detect: options.Guard = True,
    box_format: Annotated[
        BoxFormat | None, typer.Option(help="What each bbox holds. [default: xywh, checked]")
    ] = None,
    box_frame: Annotated[
        Frame | None,
        typer.Option(
            help="The pixels that boxes refer to where EXIF turns a picture and its declared size "
            "cannot tell. [default: upright]"
        ),
    ] = None,
    as_json: options.Json = False,
    model: options.Model = DEFAULT_MODEL,
    detector: options.Detector = None,
    device: options.Device = None,
    dtype: options.Dtype = None,
) -> None:
    """Turn a dataset of boxes into checked referring expressions.

    Example: deixis label annotations/instances_val2017.json --out labelled --limit 20
    """
    custom = options.custom_aspects(aspect_file)
    weighed = parse_weights(weights, names_with(custom)) if weights else ()
    aspects = options.aspects(by, custom)
    speaking = Speaking(aspects, custom, sample, weighed, seed, beams, class_names)
    data = read_coco(dataset, images, box_format)
    annotated = [scene for scene in data.scenes if scene.regions or scene.problems]
    settings = {"model": model, **speaking.settings(), "detector": detector if detect else "none"}
    with RunFolder.open(out, settings, LABELS) as folder:
        folder.images = folder_of((scene.name, scene.paths[0]) for scene in annotated)
        models = options.library(model, detector, device, dtype)
        from deixis.runs.label import LabelRun

        run = LabelRun(data, folder, models, speaking, detect, box_frame)
        if empty := len(data.scenes) - len(annotated):
            say(f"note: no annotation for {counted(empty, 'image')}")
        for problem in data.problems:
            say(f"skipped: {data.path.name}: {problem}")
        failed, skipped = _follow(run, annotated[:limit])
        skipped += len(data.problems)
        summary = summarize(folder.lines())
        paths = {scene.name: scene.paths[0] for scene in data.scenes}
        sheets = label_sheets(folder.lines(), paths)
        report = write_report(out, f"Expressions for {data.path.name}", sheets, KEPT)

    if as_json:
        faults = {"failed_images": failed, "skipped_records": skipped}
        show_json(
            {"output": str(folder.results), "report": str(report), **asdict(summary), **faults}
        )
    else:
        _show(summary, folder.results, report)
    if failed or skipped:
        say(
            f"{counted(failed, 'image')} failed and {counted(skipped, 'record')} skipped; see above"
        )
        raise typer.Exit(SOME_FAILED)


def _follow(run: "LabelRun", scenes: list[Scene]) -> tuple[int, int]:
    """Drive the run and tell of its progress. Returns the failed images and skipped annotations."""
    if earlier := sum(not run.work(scene) for scene in scenes):
        say(f"note: keeping the results for {counted(earlier, 'image')} from an earlier run")
    failed = skipped = 0
    told = False
    with progress(len(scenes), sum(map(run.work, scenes))) as advance:
        for step in run.steps(scenes):
            name = step.scene.name
            if step.failure:
                say(f"failed: {name}: {step.failure}")
            for problem in step.problems:
                say(f"skipped: {name}: {problem}")
            if step.frame_assumed and not told:
                told = True
                say(
                    f"note: EXIF turns {name}, and its boxes are taken to be on the upright "
                    "picture; if they were drawn on the stored one, use --box-frame stored"
                )
            failed += bool(step.failure)
            skipped += len(step.problems)
            advance(run.work(step.scene))
    return failed, skipped


def _show(summary: Summary, path: Path, report: Path) -> None:
    names = [f"{line['image']} #{line['object_id']}" for line in summary.samples]
    width = max(map(len, names), default=0)
    for name, line in zip(names, summary.samples, strict=True):
        for index, found in enumerate(line["expressions"][:3]):
            show(f"{'' if index else name:{width}}  {found['confidence']:.2f}  {found['text']}")
    if summary.samples:
        show()
    aspects = ", ".join(f"{aspect} {count:,}" for aspect, count in summary.by_aspect.items())
    show(
        f"{counted(summary.expressions, 'expression')} for {summary.described:,} of "
        f"{counted(summary.objects, 'object')} in {counted(summary.images, 'image')}"
        + (f" ({aspects})" if aspects else "")
    )
    if path.exists():
        show(f"Written to {path} and {report}")
