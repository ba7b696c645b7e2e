"""A run's lines as the report's sheets, one for each image."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from deixis.core.aspects import Aspects
from deixis.core.boxes import Box
from deixis.core.errors import InputError
from deixis.core.files import Json
from deixis.core.outlines import Outline
from deixis.core.regions import Region
from deixis.formats.decisions import Subject
from deixis.formats.scenes import Scene
from deixis.report.page import Sheet, SheetRow

KEPT, UNDESCRIBED = "kept", "no expression"
SCORES = "These numbers are scores from release 0.1.0, which rank but are no probabilities."
_WAYS = {
    "model": "sought by the model",
    "detector": "sought by a detector",
    "look-alikes": "sought by likeness",
}


def label_sheets(
    lines: Iterable[Json], sets: Iterable[Json], masks: Iterable[Json], paths: Mapping[str, Path]
) -> Iterator[Sheet]:
    sets_of, masks_of = _by_image(sets), _by_image(masks)
    for name, group in groupby(lines, lambda line: line["image"]):
        own, drawn = (
            list(group),
            {m["object_id"]: m["segmentation"] for m in masks_of.get(name, ())},
        )
        regions = [
            Region(
                n := line["object_id"],
                Box(*line["box"]),
                line["label"],
                outline=Outline.of(drawn.get(n)),
            )
            for line in own
        ]
        rows, unboxed = _Rows(name, regions), dict[str, Box]()
        for index, line in enumerate(own):
            for said in line["expressions"]:
                rows.add((index,), said, KEPT)
            if not line["expressions"] and line["declined"] and not line.get("crowd"):
                rows.append(SheetRow((index,), _why_not(line["declined"]), (), UNDESCRIBED))
            unboxed |= {str(one["id"]): Box(*one["box"]) for one in line.get("unboxed_rivals", ())}
        for said in sets_of.get(name, ()):
            rows.add(rows.places(said["object_ids"]), said, KEPT)
        scored = any(not e.get("facts") for line in own for e in line["expressions"])
        remark = f"{_search_for_rivals(own)} {SCORES * scored}".strip()
        yield Sheet(name, paths[name], regions, rows, remark, unboxed)


def audit_sheets(
    lines: Iterable[Json], scenes: Mapping[str, Scene], aspects_of: Callable[[str], Aspects]
) -> Iterator[Sheet]:
    """Images come in the order of their first lines."""
    for name, own in _by_image(lines).items():
        try:
            regions = scenes[name].place().regions
        except InputError:  # It has gone since it was audited.
            regions = scenes[name].regions
        rows = _Rows(name, regions)
        for line in own:
            said = {**line, "confidence": round(1 - line["suspicion"], 3)}
            said["aspects"], about = aspects_of(line["text"]), line.get("object_ids")
            targets = rows.places([line["object_id"]] if about is None else about)
            others = rows.places(line.get("found_ids", [line.get("rival_id")]))
            rows.add(targets, said, line["verdict"], [n for n in others if n not in targets])
        yield Sheet(name, scenes[name].paths[0], regions, rows)


class _Rows(list[SheetRow]):
    """One image's, each with the key under which a review decides on it."""

    def __init__(self, image: str, regions: Sequence[Region]) -> None:
        super().__init__()
        self._image, self._regions, self._counts = image, regions, Counter[object]()
        self._places = {region.id: number for number, region in enumerate(regions)}

    def places(self, ids: Iterable[int | str | None]) -> tuple[int, ...]:
        return tuple(self._places[own] for own in ids if own is not None and own in self._places)

    def add(
        self, targets: tuple[int, ...], said: Json, verdict: str, others: Sequence[int] = ()
    ) -> None:
        text, objects = said["text"], (self._regions[index] for index in targets)
        earlier = self._counts[targets, text]
        self._counts[targets, text] += 1
        key = Subject(self._image, tuple((r.id, r.box) for r in objects), text, earlier).key
        notes = [
            f"{f['text']} {f['probability']:.2f}"
            for f in said.get("facts", ())
            if f["kind"] != "class"
        ]
        if changed := said.get("changed"):
            notes = [f'"{changed["false"]}" in place of "{changed["true"]}"']
            others = self.places([changed["object_id"]])
        notes += [f"not shown: {said['failed']}"] if said.get("failed") else []
        about = said["aspects"], verdict, said["confidence"]
        self.append(SheetRow(targets, text, *about, others, ", ".join(notes), key))


def _by_image(lines: Iterable[Json]) -> dict[str, list[Json]]:
    found: dict[str, list[Json]] = {}
    for line in lines:
        found.setdefault(line["image"], []).append(line)
    return found


def _why_not(declined: Sequence[Json]) -> str:
    """The reasons that name rivals, since the others are much the same for every object."""
    reasons = [*dict.fromkeys(own["reason"] for own in declined)]
    return "; ".join([own for own in reasons if " apart from " in own] or reasons[:1])


def _search_for_rivals(lines: Iterable[Json]) -> str:
    """For the classes that have expressions. Results of the first release do not record it."""
    classes: dict[str, dict[str, None]] = {}
    for line in lines:
        if line["expressions"] and (ways := line.get("rivals_sought_by")) is not None:
            how = " and ".join(_WAYS[way] for way in ways) or "not looked for"
            classes.setdefault(how, {})[line["label"] or "no class"] = None
    told = "; ".join(f"{how} ({', '.join(names)})" for how, names in classes.items())
    return told and f"Objects without a box: {told}."
