"""`deixis audit`."""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from deixis.api.run import Run
from deixis.cli import options
from deixis.cli.batch import run_batch
from deixis.cli.groups import Batching, Cluster, ModelAlone
from deixis.cli.output import SOME_FAILED, say, show, show_json
from deixis.core.errors import InputError
from deixis.core.words import counted
from deixis.formats.batch_file import AuditLine, read_batch
from deixis.results.lines import AuditedExpression
from deixis.results.listener import Soundness


def audit(
    dataset: Annotated[Path | None, typer.Argument(help=options.REFERRING)] = None,
    *,
    out: Annotated[
        Path | None,
        typer.Option(
            help="Folder for the results. A run goes on where it stopped. "
            "[default: one in deixis-audit for each dataset and model]"
        ),
    ] = None,
    top: Annotated[int, typer.Option(min=0, help="How many suspects to print as text.")] = 20,
    splits: options.Splits = None,
    images: options.Images = None,
    limit: options.Limit = None,
    batch: options.Batch = None,
    cluster: Cluster,
    as_json: options.AsJson = False,
    models: ModelAlone,
) -> None:
    """Rank a dataset's expressions that are ambiguous, on the wrong box, or match nothing.

    A --batch line has id, image, text, boxes, target (an index from 0), and optional labels.

    Example: deixis audit refcoco --out audited
    """
    if batch is not None:
        Batching(batch).refuse_others(dataset, splits, limit)
        if cluster != Cluster():
            raise InputError("--batch runs in one process; leave --workers and --scheduler out")
        return run_batch("audit", read_batch(batch, AuditLine, images), {}, models, out)
    if dataset is None:
        raise InputError("audit needs a DATASET, or --batch FILE")

    run = models.deixis().audit(
        dataset, out, split=splits, images=images, limit=limit, **vars(cluster)
    )
    if as_json:
        for line in (*run, *run.sets):
            show_json(line.to_dict())
    else:
        _show(run, top)
    (say if as_json else show)(f"Written to {run.file} and {run.report}")
    if run.failures or run.skipped:
        failed, skipped = (
            counted(len(run.failures), "expression"),
            counted(len(run.skipped), "record"),
        )
        say(f"{failed} failed and {skipped} skipped; see above")
        raise typer.Exit(SOME_FAILED)
    return None


def _show(run: Run, top: int) -> None:
    lines = (line for line in run if isinstance(line, AuditedExpression))
    suspects = list(islice((line for line in lines if line.verdict != Soundness.OK), top))
    for line in suspects:
        rival = "" if line.rival_id is None else f"  (see #{line.rival_id})"
        failed = f"  (not shown: {line.failed})" if line.failed else ""
        about = f"{line.image} #{line.object_id}"
        show(f"{line.suspicion:.3f}  {line.verdict:9}  {about}  {line.text}{failed}{rival}")
    sets = list(islice((own for own in run.sets if own.verdict != Soundness.OK), top))
    for own in sets:
        said, found = (
            " ".join(f"#{n}" for n in ids or ()) or "nothing"
            for ids in (own.object_ids, own.found_ids)
        )
        about = f"{own.image} {said}  {own.text}  (found {found})"
        show(f"{1 - own.confidence:.3f}  {own.verdict:9}  {about}")
    if suspects or sets:
        show()
    show(str(run.summary))
