"""The output of `label`, read as a dataset."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from deixis.core.boxes import Box
from deixis.core.errors import InputError
from deixis.core.records import ObjectId, Region
from deixis.data.fields import Id, read_json
from deixis.data.folders import find_images
from deixis.data.lines import read_records
from deixis.data.scenes import Scene

EXPRESSIONS = "expressions.jsonl"
RECORD = "run.json"
FORMAT_VERSION = 1


class _Expression(BaseModel):
    text: str


class _Object(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    image: str = Field(min_length=1)
    object_id: Id
    label: str | None = None
    box: list[float]
    crowd: bool = False
    expressions: list[_Expression]


def read_labelled(
    file: Path, images: Path | None, problems: list[str]
) -> list[tuple[Scene, list[tuple[ObjectId, str]]]]:
    """Each image with its objects, and the expressions with their objects' ids."""
    regions: dict[str, list[Region]] = {}
    said: dict[str, list[tuple[ObjectId, str]]] = {}
    recorded = _recorded_images(file)
    for line in read_records(file, _Object, problems):
        try:
            region = Region(line.object_id, Box.parse(line.box), line.label, line.crowd)
        except InputError as error:
            problems.append(f"{file.name}: object {line.object_id}: {error}")
            continue
        regions.setdefault(line.image, []).append(region)
        said.setdefault(line.image, []).extend((region.id, e.text) for e in line.expressions)
    found = find_images(list(regions), file, images or recorded) if regions else []
    return [
        (Scene(name, paths, None, tuple(own)), said[name])
        for (name, own), paths in zip(regions.items(), found, strict=True)
    ]


def _recorded_images(file: Path) -> Path | None:
    record = read_json(path) if (path := file.with_name(RECORD)).exists() else None
    if not isinstance(record, dict):
        return None
    if record.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{file.parent} was written by a newer Deixis; upgrade to read it")
    if not isinstance(name := record.get("images"), str):
        return None
    return folder if (folder := file.resolve().parent / name).is_dir() else None
