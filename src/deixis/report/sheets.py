"""A run's lines as the report's sheets, one for each image."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby
from pathlib import Path

from deixis.core.aspects import Aspects
from deixis.core.boxes import Box
from deixis.core.errors import InputError
from deixis.core.files import Json
from deixis.core.regions import Region
from deixis.formats.scenes import Scene
from deixis.report.page import Sheet, SheetRow

KEPT = "kept"
SCORES = "These numbers are scores from release 0.1.0, which rank but are no probabilities."
_WAYS = {
    "model": "sought by the model",
    "detector": "sought by a detector",
    "look-alikes": "sought by likeness",
}


def label_sheets(lines: Iterable[Json], paths: Mapping[str, Path]) -> Iterator[Sheet]:
    for name, group in groupby(lines, lambda line: line["image"]):
        regions, entries = list[Region](), list[SheetRow]()
        for index, line in enumerate(own := list(group)):
            regions.append(Region(line["object_id"], Box(*line["box"]), line["label"]))
            for e in line["expressions"]:
                entries.append(SheetRow(index, e["text"], e["aspects"], KEPT, e["confidence"]))
            entries += [
                SheetRow(index, d["reason"], d["aspects"], "declined") for d in line["declined"]
            ]
        scored = any(not e.get("facts") for line in own for e in line["expressions"])
        remark = f"{_search_for_rivals(own)} {SCORES * scored}".strip()
        yield Sheet(name, paths[name], regions, entries, remark)


def _search_for_rivals(lines: Iterable[Json]) -> str:
    """For the classes that have expressions. Results of the first release do not record it."""
    classes: dict[str, dict[str, None]] = {}
    for line in lines:
        if line["expressions"] and (ways := line.get("rivals_sought_by")) is not None:
            how = " and ".join(_WAYS[way] for way in ways) or "not looked for"
            classes.setdefault(how, {})[line["label"] or "no class"] = None
    told = "; ".join(f"{how} ({', '.join(names)})" for how, names in classes.items())
    return told and f"Objects without a box: {told}."


def audit_sheets(
    lines: Iterable[Json], scenes: Mapping[str, Scene], aspects_of: Callable[[str], Aspects]
) -> Iterator[Sheet]:
    """Images come in the order of their first lines."""
    by_image: dict[str, list[Json]] = {}
    for line in lines:
        by_image.setdefault(line["image"], []).append(line)
    for name, own in by_image.items():
        try:
            regions = scenes[name].place().regions
        except InputError:  # It has gone since it was audited.
            regions = scenes[name].regions
        index = {region.id: number for number, region in enumerate(regions)}
        entries = [
            SheetRow(
                index[line["object_id"]],
                line["text"] + (f" (not shown: {line['failed']})" if line.get("failed") else ""),
                aspects_of(line["text"]),
                line["verdict"],
                round(1 - line["suspicion"], 3),
                index.get(line["rival_id"]),
            )
            for line in own
        ]
        yield Sheet(name, scenes[name].paths[0], regions, entries)
