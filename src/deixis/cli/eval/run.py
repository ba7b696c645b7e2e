"""The options that all benchmarks share, and the table that each prints."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deixis.cli import options
from deixis.cli.groups import Models
from deixis.cli.output import SOME_FAILED, say, show, show_json
from deixis.core.words import counted
from deixis.formats.benchmarks.items import Benchmark, ItemT

if TYPE_CHECKING:
    from deixis.evaluation.task import Row, Task
    from deixis.jobs.runs.results import Results

_COLUMNS = 3
_FEW_IMAGES = 20


@dataclass(frozen=True)
class Evaluation:
    images: options.Images = None
    out: Annotated[
        Path | None,
        typer.Option(
            help="Folder for the results. A run goes on where it stopped. "
            "[default: one in deixis-eval for each task and model]"
        ),
    ] = None
    limit: options.Limit = None
    skip: Annotated[
        int, typer.Option(min=0, help="Pass over the first N images of that shuffle.")
    ] = 0
    as_json: options.AsJson = False

    def run(
        self,
        name: str,
        models: Models,
        data: Benchmark[ItemT],
        make_task: Callable[["Results"], "Task[ItemT]"],
        detects: bool = True,
    ) -> None:
        from deixis.evaluation.run import run_benchmark

        scores = run_benchmark(
            name,
            data,
            make_task,
            models.model_set,
            out=self.out,
            limit=self.limit,
            skip=self.skip,
            detects=detects,
        )
        rows, summary = scores.rows, scores.summary
        images, failed = summary["images"], summary["failed_items"]
        if self.as_json:
            show_json(summary)
        else:
            _show(rows)
            sample = f"{counted(scores.items, 'item')} on {counted(images, 'image')}"
            show(f"{sample}, {models.model}. In percent, with 95% intervals from resampling.")
            show(f"Written to {summary['output']}")
        if rows[0].metrics and images < _FEW_IMAGES:
            say(f"note: intervals from fewer than {_FEW_IMAGES} images are too narrow to trust")
        if failed or data.problems:
            skipped = counted(len(data.problems), "record")
            say(f"{counted(failed, 'item')} failed and {skipped} skipped; no row counts them")
            raise typer.Exit(SOME_FAILED)


def _show(rows: Sequence["Row"]) -> None:
    """A few columns at a time, so that a terminal need not wrap them."""
    columns = [[name, *(str(row.metrics[name] or "-") for row in rows)] for name in rows[0].metrics]
    columns = [column for column in columns if set(column[1:]) != {"-"}]
    if any(row.gain for row in rows):
        columns.insert(1, ["gain over the first row", *(str(row.gain or "-") for row in rows)])
    names = ["", *(row.system for row in rows)]
    for start in range(0, len(columns), _COLUMNS):
        lines = zip(names, *columns[start : start + _COLUMNS], strict=True)
        part = list(zip(*(line for line in lines if set(line[1:]) != {"-"}), strict=True))
        padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in part]
        for line in zip(*padded, strict=True):
            show("   ".join(line).rstrip())
        show()
