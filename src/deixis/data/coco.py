"""COCO JSON, as COCO itself and the common labelling tools write it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError

from deixis.core.boxes import OVERSHOOT, Box, Size
from deixis.core.errors import InputError
from deixis.core.records import ObjectId, Region
from deixis.data.fields import Id, explain, read_json
from deixis.data.folders import find_images
from deixis.data.scenes import Dataset, Scene

_USUAL_NAMES = ("instances.json", "_annotations.coco.json", "annotations.json", "result.json")


class BoxFormat(StrEnum):
    XYWH = "xywh"
    XYXY = "xyxy"


class _Category(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    id: Id
    name: str


class _Image(BaseModel):
    id: Id
    file_name: str = Field(min_length=1)
    width: FiniteFloat | None = None
    height: FiniteFloat | None = None


class _Annotation(BaseModel):
    id: Id | None = None
    image_id: Id
    category_id: Id
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    area: float | None = None
    iscrowd: bool | None = None
    rotation: FiniteFloat | None = None


Record = TypeVar("Record", _Category, _Image)


@dataclass
class _Draft:
    size: Size | None
    regions: list[Region] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def read_coco(
    path: Path, images: Path | None = None, box_format: BoxFormat | None = None
) -> Dataset:
    """Read a COCO file, or the one in a folder. Bad records become problems; the rest goes on.

    Boxes are taken as xywh, and refused if they look like xyxy, unless `box_format` settles it.
    """
    path = _annotation_file(path)
    content = _content(path)
    problems: list[str] = []
    labels = {c.id: c.name for c in _records(content, "categories", _Category, problems)}
    drafts: dict[str, _Draft] = {}  # By file, since some exports list one image under two ids.
    draft_of: dict[ObjectId, _Draft] = {}
    for image in _records(content, "images", _Image, problems):
        size = (round(image.width), round(image.height)) if image.width and image.height else None
        draft_of[image.id] = drafts.setdefault(image.file_name, _Draft(size))

    against_xywh = against_xyxy = 0
    for number, raw in enumerate(content["annotations"], 1):
        try:
            note = _Annotation.model_validate(raw)
        except ValidationError as error:
            name = raw.get("id", number) if isinstance(raw, dict) else number
            problems.append(f"annotation {name}: {explain(error)}; correct or remove it")
            continue
        name = number if note.id is None else note.id
        if (draft := draft_of.get(note.image_id)) is None:
            problems.append(f"annotation {name}: no image has id {note.image_id!r}; add the image")
            continue
        x, y, a, b = note.bbox
        against_xywh += not _plausible(Box(x, y, x + a, y + b), note, draft.size)
        against_xyxy += not _plausible(Box(x, y, a, b), note, draft.size)
        try:
            draft.regions.append(_region(name, note, labels, box_format))
        except InputError as error:
            draft.problems.append(f"annotation {name}: {error}")

    if box_format is None and against_xywh > 4 * against_xyxy + len(content["annotations"]) / 5:
        raise InputError(
            f"the boxes in {path} overflow their pictures or contradict 'area' as COCO's "
            "[x, y, width, height], but fit as [x1, y1, x2, y2]; say which with --box-format"
        )
    _require_targets(path, list(drafts.values()), problems)
    found = find_images(list(drafts), path, images)
    scenes = (
        Scene(name, paths, draft.size, tuple(draft.regions), tuple(draft.problems))
        for (name, draft), paths in zip(drafts.items(), found, strict=True)
    )
    return Dataset(path, tuple(scenes), tuple(problems))


def _annotation_file(path: Path) -> Path:
    if not path.is_dir():
        return path
    files = sorted([*path.glob("*.json"), *path.glob("annotations/*.json")])
    files = [file for file in files if file.name in _USUAL_NAMES] or files
    if len(files) != 1:
        count = f"{len(files)} JSON files" if files else "no JSON file"
        raise InputError(f"folder {str(path)!r} holds {count}; name the COCO file itself")
    return files[0]


def _content(path: Path) -> dict[str, list[Any]]:
    def slim(record: dict[str, Any]) -> dict[str, Any]:
        record.pop("segmentation", None)  # Most of a file's bytes, and of no use here.
        if isinstance(attributes := record.pop("attributes", None), dict):
            record["rotation"] = attributes.get("rotation")  # As CVAT writes it.
        return record

    content = read_json(path, slim)
    for key in ("images", "annotations", "categories"):
        if not isinstance(content, dict) or not isinstance(content.get(key), list):
            raise InputError(f"{path} has no list of {key!r}; export the dataset as COCO JSON")
    return dict(content)


def _records(
    content: dict[str, list[Any]], key: str, model: type[Record], problems: list[str]
) -> Iterator[Record]:
    seen: dict[ObjectId, Record] = {}
    for number, raw in enumerate(content[key], 1):
        try:
            record = model.model_validate(raw)
        except ValidationError as error:
            problems.append(f"entry {number} of {key!r}: {explain(error)}; correct or remove it")
            continue
        if seen.setdefault(record.id, record) != record:
            raise InputError(
                f"two different {key} have id {record.id!r}, so their annotations cannot be "
                "told apart; give each its own id"
            )
        yield record


def _region(
    name: ObjectId, note: _Annotation, labels: dict[ObjectId, str], box_format: BoxFormat | None
) -> Region:
    if note.category_id not in labels:
        raise InputError(f"no category has id {note.category_id!r}; add it to 'categories'")
    x, y, a, b = note.bbox
    if box_format is not BoxFormat.XYXY:
        if a <= 0 or b <= 0:
            raise InputError(f"its box is {a:g} wide and {b:g} high; correct or remove it")
        a, b = x + a, y + b
    box = Box.parse((x, y, a, b))
    if note.rotation:
        angle = math.radians(note.rotation)
        cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
        dx, dy = (box.width * cos + box.height * sin) / 2, (box.width * sin + box.height * cos) / 2
        box = Box(box.cx - dx, box.cy - dy, box.cx + dx, box.cy + dy)
    return Region(name, box, labels[note.category_id], bool(note.iscrowd))


def _plausible(box: Box, note: _Annotation, size: Size | None) -> bool:
    if box.width <= 0 or box.height <= 0:
        return False
    if size and max(box.x2 / size[0], box.y2 / size[1]) > 1 + OVERSHOOT:
        return False
    # `area` is a mask's or the box's own. A match with the corners' area gives xyxy away.
    corners = Box(*note.bbox)
    if note.area and corners.width > 0 and math.isclose(note.area, corners.area, rel_tol=1e-3):
        return math.isclose(note.area, box.area, rel_tol=0.1)
    return True


def _require_targets(path: Path, drafts: list[_Draft], problems: list[str]) -> None:
    regions = [region for draft in drafts for region in draft.regions]
    if not regions:
        faults = [*problems, *(problem for draft in drafts for problem in draft.problems)]
        cause = faults[0] if faults else "annotate some objects first"
        raise InputError(f"{path} has no usable box: {cause}")
    if all(region.crowd for region in regions):
        raise InputError(
            f"every annotation in {path} is marked iscrowd, as CVAT marks masks, and crowds are "
            "not described; set iscrowd to 0 where an annotation is one object"
        )
