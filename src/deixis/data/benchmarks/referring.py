"""RefCOCO, RefCOCO+ and RefCOCOg, as refer's folder, as MDETR's files, or as `refs.jsonl`."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from deixis.core.boxes import Box
from deixis.core.errors import InputError, first_line
from deixis.data.benchmarks.items import Benchmark, Item, assemble, files, scene
from deixis.data.coco import read_coco
from deixis.data.fields import Id, read_json, valid
from deixis.data.lines import read_records


@dataclass(frozen=True)
class Reference(Item):
    noun: str | None = None
    """What to ask a detector for, where the data says: MDETR's positive tokens."""


class _Line(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    annotation_id: Id
    text: str
    dataset: str | None = None
    split: str | None = None


class _Sentence(BaseModel):
    sent: str


class _Ref(BaseModel):
    ann_id: Id
    split: str
    sentences: list[_Sentence]


class _Caption(BaseModel):
    id: Id
    file_name: str = Field(min_length=1)
    width: int
    height: int
    caption: str


class _Target(BaseModel):
    image_id: Id
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    tokens_positive: list[tuple[int, int]] = []


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it would run {module}.{name}, and only data is read")


def read_referring(
    path: Path, images: Path | None = None, splits: tuple[str, ...] = ()
) -> Benchmark[Reference]:
    """The expressions of the named splits. By default, of all but "train"."""
    found = files(path, "refs.jsonl", "refs(unc).p", "refs(umd).p", "refs*.p", "finetune_*.json")
    if (
        path.is_dir() and found[0].suffix.lower() == ".json"
    ):  # One file a split, and train is large.
        found = [file for file in found if _wanted(file.stem.split("_")[-1], splits)] or found
    items, problems = list[Reference](), list[str]()
    for file in found:
        content = read_json(file) if file.suffix.lower() == ".json" else None
        if isinstance(content, dict):
            items += _mdetr(file, content, problems)
        else:
            items += _with_boxes(file, _lines(file, content, problems), images, problems)
    if splits or path.is_dir() or path.suffix.lower() != ".json":
        chosen = [item for item in items if _wanted(item.subset.rpartition(" ")[2], splits)]
        if items and not chosen:
            present = ", ".join(sorted({item.subset for item in items}))
            raise InputError(
                f"{path} holds only {present:.200}; name a split of those with --split"
            )
        items = chosen
    return assemble(items, problems, found[0], images)


def _wanted(split: str, splits: tuple[str, ...]) -> bool:
    return split in splits if splits else split != "train"


def _lines(file: Path, content: Any, problems: list[str]) -> list[_Line]:
    if file.suffix.lower() == ".jsonl":
        return read_records(file, _Line, problems)
    name = file.resolve().parent.name
    return [
        _Line(annotation_id=ref.ann_id, text=sentence.sent, dataset=name, split=ref.split)
        for _, ref in valid(content or _unpickled(file), _Ref, file, problems)
        for sentence in ref.sentences
    ]


def _unpickled(file: Path) -> Any:
    try:
        with file.open("rb") as stream:
            return _DataOnly(stream, encoding="utf-8").load()
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise InputError(f"{file} is not refer's file of refs ({first_line(error):.160})") from None


def _with_boxes(
    file: Path, lines: list[_Line], images: Path | None, problems: list[str]
) -> Iterator[Reference]:
    scenes = read_coco(file.with_name("instances.json"), images).scenes
    targets = {region.id: (own, region) for own in scenes for region in own.regions}
    counts: dict[Id, int] = {}
    for line in lines:
        if line.annotation_id not in targets:
            problems.append(f"{file.name}: instances.json has no box {line.annotation_id!r}")
            continue
        own, region = targets[line.annotation_id]
        counts[region.id] = number = counts.get(region.id, 0) + 1
        image = replace(own, regions=(region,), problems=())
        subset = " ".join(filter(None, (line.dataset, line.split))) or "all"
        yield Reference(f"{region.id}/{number}", image, (line.text,), subset)


def _mdetr(file: Path, content: dict[str, Any], problems: list[str]) -> Iterator[Reference]:
    captions = {c.id: c for _, c in valid(content.get("images"), _Caption, file, problems)}
    subset = file.stem.removeprefix("finetune_").replace("_", " ")
    for number, target in valid(content.get("annotations"), _Target, file, problems):
        x, y, width, height = target.bbox
        try:
            if (own := captions.get(target.image_id)) is None:
                raise InputError(f"no image has id {target.image_id!r}")
            box = Box.parse((x, y, x + width, y + height))
        except InputError as error:
            problems.append(f"{file.name}: annotation {number}: {error}")
            continue
        noun = " ".join(own.caption[start:end] for start, end in sorted(target.tokens_positive))
        image = scene(own.file_name, [box], (own.width, own.height))
        yield Reference(
            f"{file.stem}/{number}", image, (own.caption,), subset, noun.strip() or None
        )
