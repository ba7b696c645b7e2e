"""A benchmark's run: its missing results, its table, and its summary."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from deixis.core.errors import InputError
from deixis.core.files import Json, replacing
from deixis.evaluation.task import Row, Task, tabulate
from deixis.facts.proposals import COCO_DETECTOR, PHRASE_DETECTOR
from deixis.formats.benchmarks.items import Benchmark, ItemT
from deixis.formats.outputs import SUMMARY
from deixis.jobs.runs.folder import RunFolder, default_folder
from deixis.jobs.runs.results import Results, by_image
from deixis.jobs.runs.runner import Runner
from deixis.models.model_set import ModelSet


@dataclass(frozen=True)
class Scores:
    rows: list[Row]
    items: int
    summary: Json
    """What `summary.json` holds."""


def run_benchmark(
    name: str,
    data: Benchmark[ItemT],
    make_task: Callable[[Results], Task[ItemT]],
    models: ModelSet,
    *,
    out: Path | None,
    limit: int | None,
    skip: int,
    detects: bool,
) -> Scores:
    runner = Runner(models, threads=models.endpoint is not None)
    runner.messages.note(*data.notes)
    runner.messages.skip(*data.problems)
    settings = {"task": name, **models.settings()}
    # Settled before the run and recorded, so that one table never mixes two kinds of proposals.
    if detects and models.only_detector is None and not models.has_detector(PHRASE_DETECTOR):
        models.only_detector = COCO_DETECTOR
    settings |= {"detector": models.only_detector, "segmenter": models.segmenter_name}
    out = out or default_folder("deixis-eval", name, models.model, settings)
    with RunFolder.open(out, settings) as folder:
        results = Results(folder.store)
        task = make_task(results)
        if not (images := by_image(data.items, task.cluster, skip, limit)):
            raise InputError("`skip` leaves no image")
        if not (
            items := runner.complete(folder, results, [*task.preparation, *task.systems], images)
        ):
            raise InputError("every item failed; see above")
        outcomes = {s.name: [results.get(s, item) or {} for item in items] for s in task.systems}
        rows = tabulate(task, items, outcomes)
        summary = {
            **settings,
            "items": len(items),
            "images": len({item.scene.paths for item in items}),
            "failed_items": sum(map(len, images)) - len(items),
            "skipped_records": len(data.problems),
            "output": str(out),
            "rows": [row.to_dict() for row in rows],
            **(task.files(task, items, outcomes, out) if task.files else {}),
        }
        with replacing(out / SUMMARY) as file:
            file.write(json.dumps(summary, indent=2) + "\n")
    return Scores(list(rows), len(items), summary)
