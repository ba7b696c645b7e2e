"""`deixis audit`."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deixis.cli import batch, options
from deixis.cli.items import follow
from deixis.cli.output import SOME_FAILED, counted, say, show, show_json
from deixis.core.errors import InputError
from deixis.core.options import DEFAULT_MODEL
from deixis.core.records import Soundness
from deixis.data.referring import read_among_objects
from deixis.data.requests import AuditRequest, read_requests
from deixis.report.page import write_report
from deixis.report.sheets import audit_sheets
from deixis.runs.folder import Line, RunFolder

if TYPE_CHECKING:
    from deixis.api import Photo

RANKED = "audit.jsonl"


def audit(
    dataset: Annotated[Path | None, typer.Argument(help=options.REFERRING)] = None,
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
    requests: options.Batch = None,
    as_json: options.Json = False,
    model: options.Model = DEFAULT_MODEL,
    device: options.Device = None,
    dtype: options.Dtype = None,
) -> None:
    """Rank a dataset's expressions that are ambiguous, on the wrong box, or match nothing.

    A --batch line has id, image, text, boxes, target (an index from 0), and optional labels.

    Example: deixis audit refcoco --out audited
    """
    if requests is not None:

        def answer(photo: "Photo", asked: AuditRequest) -> batch.Result:
            return photo.audit(asked.text, asked.boxes, asked.target, labels=asked.labels).to_dict()

        batch.refuse_beside_batch(dataset, splits, limit)
        if out:
            raise InputError("--batch prints its results; leave --out out, and redirect them")
        asked = read_requests(requests, AuditRequest, images)
        return batch.run(options.start(model, None, device, dtype), asked, answer)
    if dataset is None:
        raise InputError("audit needs a DATASET, or --batch FILE")

    data = read_among_objects(dataset, images, options.named(splits))
    for problem in data.problems:
        say(f"skipped: {problem}")
    settings = {"task": "audit-dataset", "model": model, "dtype": dtype}
    name = dataset.resolve()
    out = out or options.default_folder("deixis-audit", name.name, model, [str(name), settings])
    from deixis.methods.tagger import aspects_of
    from deixis.runs.audit import AUDIT, ranked
    from deixis.runs.results import LAYOUT, Results, by_image

    with RunFolder.open(out, settings, LAYOUT) as folder:
        results = Results(folder, options.library(model, None, device, dtype))
        chosen = by_image(data.items, lambda item: item.scene.name, 0, limit)
        items = follow(results, [AUDIT], chosen)
        if not items:
            raise InputError("every expression failed; see above")
        lines = ranked(results, items)
        folder.replace(RANKED, (json.dumps(line) + "\n" for line in lines))
        scenes = {item.scene.name: item.scene for item in items}
        report = write_report(out, f"Audit of {name.name}", audit_sheets(lines, scenes, aspects_of))

    if as_json:
        for line in lines:
            show_json(line)
    else:
        _show(lines, top)
    (say if as_json else show)(f"Written to {out / RANKED} and {report}")
    if (failed := sum(map(len, chosen)) - len(items)) or data.problems:
        skipped = counted(len(data.problems), "record")
        say(f"{counted(failed, 'expression')} failed and {skipped} skipped; see above")
        raise typer.Exit(SOME_FAILED)
    return None


def _show(lines: Sequence[Line], top: int) -> None:
    suspects = [line for line in lines if line["verdict"] != Soundness.OK][:top]
    for line in suspects:
        rival = "" if line["rival_id"] is None else f"  (see #{line['rival_id']})"
        about = f"{line['image']} #{line['object_id']}"
        show(f"{line['suspicion']:.3f}  {line['verdict']:9}  {about}  {line['text']}{rival}")
    if suspects:
        show()
    verdicts = Counter(line["verdict"] for line in lines)
    totals = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in Soundness)
    show(f"{counted(len(lines), 'expression')}: {totals}")
