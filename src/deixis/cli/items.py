"""Driving a run whose results are stored item by item, and telling of its progress."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from deixis.cli.output import counted, say
from deixis.cli.progress import progress
from deixis.data.benchmarks.items import Kind

if TYPE_CHECKING:
    from deixis.runs.results import Results, System


def follow(
    results: "Results", systems: Sequence["System[Kind]"], images: Sequence[list[Kind]]
) -> list[Kind]:
    """Run what is missing. Returns the items that every system has a result for."""

    def done(item: Kind) -> bool:
        return all(results.get(system, item) is not None for system in systems)

    todo = [own for own in images if not all(map(done, own))]
    if earlier := len(images) - len(todo):
        say(f"note: keeping the results for {counted(earlier, 'image')} from an earlier run")
    with progress(len(todo), sum(map(len, todo))) as advance:
        for own in todo:
            for item, cause in results.collect(systems, own):
                say(f"failed: {item.id}: {cause}")
            advance(len(own))
    return [item for own in images for item in own if done(item)]
