"""Referring datasets: refer's folder, MDETR's files, `refs.jsonl`, or the output of `label`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, FiniteFloat

from deixis.core.boxes import Box
from deixis.core.errors import InputError
from deixis.core.outlines import Outline
from deixis.core.regions import ObjectId, Region
from deixis.formats.benchmarks.items import Benchmark, Item, assemble, files, scene
from deixis.formats.files.fields import Id, read_json, valid
from deixis.formats.files.finding import require_images
from deixis.formats.folders.recognise import read_annotations, read_scenes
from deixis.formats.outputs import EXPRESSIONS
from deixis.formats.readers.refer import FILES, INSTANCES, Ref, read_refs
from deixis.formats.readers.run import read_labelled
from deixis.formats.reading.reader import ReadOptions
from deixis.formats.scenes import Format, OpenScene, Scene


@dataclass(frozen=True)
class Reference(Item):
    noun: str | None = None
    """What to ask a detector for, where the data says: MDETR's positive tokens."""
    target: ObjectId | None = None
    """Its region, where the scene has the image's other objects too."""
    source: str = field(default="real", compare=False)
    """Who wrote the text: "deixis", or "real" for people."""

    @property
    def ids(self) -> tuple[ObjectId, ...]:
        """Of all that it refers to, where the scene has the image's other objects too."""
        return () if self.target is None else (self.target,)

    def indices(self, regions: Sequence[Region]) -> tuple[int, ...]:
        """The places of `ids` among the regions of the opened scene."""
        known = [region.id for region in regions]
        for own in (own for own in self.ids if own not in known):
            raise InputError(f"box {own} lies outside its picture; correct or remove it")
        return tuple(map(known.index, self.ids))

    @property
    def split(self) -> str:
        return self.subset.rpartition(" ")[2]

    def check(self, opened: OpenScene) -> None:
        if self.target is None:
            super().check(opened)
        else:
            self.index(opened.regions)

    def index(self, regions: Sequence[Region]) -> int:
        """The target's place among the regions of the opened scene."""
        return self.indices(regions)[0]


@dataclass(frozen=True)
class SetReference(Reference):
    """An expression for several objects, or for none."""

    targets: tuple[ObjectId, ...] = ()

    @property
    def ids(self) -> tuple[ObjectId, ...]:
        return self.targets

    def check(self, opened: OpenScene) -> None:
        self.indices(opened.regions)


@dataclass(frozen=True)
class Target(Reference):
    """An object to describe. Its texts, if it has any, are what people said of it."""

    target: ObjectId = 0
    fellows: tuple[ObjectId, ...] = ()
    """All the image's targets."""


class _Caption(BaseModel):
    id: Id
    file_name: str = Field(min_length=1)
    width: int
    height: int
    caption: str
    source: str = "real"


class _Box(BaseModel):
    image_id: Id
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    tokens_positive: list[tuple[int, int]] = []
    segmentation: Any = None


EVERY_SPLIT = ("*",)
_FILES = (*FILES, EXPRESSIONS, "finetune_*.json", *(f"*/{name}" for name in FILES))


def read_referring(
    path: Path, images: Path | None = None, splits: tuple[str, ...] = (), sets: bool = False
) -> Benchmark[Reference]:
    """The expressions of the named splits. By default, of all but "train".

    Only with `sets` are those for several objects or none among them, as `SetReference`s.
    """
    found = files(path, *_FILES)
    if len({file.parent for file in found}) > 1:
        raise InputError(f"{path} holds several datasets, such as {found[0].parent.name}; name one")
    if path.is_dir() and found[0].name.startswith("finetune_"):
        # There is one file a split, and train is large.
        found = [file for file in found if _wanted(file.stem.split("_")[-1], splits)] or found
    items, problems, notes = list[Reference](), list[str](), list[str]()
    for file in found:
        content = read_json(file) if file.suffix.lower() == ".json" else None
        if isinstance(content, dict):
            items += _mdetr(file, content, problems)
        elif file.name == EXPRESSIONS:
            for own, said in read_labelled(file, images, problems):
                lines = [
                    Ref(
                        annotation_id=[own.regions[index].id for index in one.regions],
                        image_id=own.id,
                        text=one.text,
                        source=one.source,
                    )
                    for one in said
                    if one.decision != "reject"
                ]
                items += _with_boxes(file, lines, [own], problems)
        else:
            lines, as_coco = read_refs(file, problems), ReadOptions(images, Format.COCO)
            scenes = read_annotations(file.with_name(INSTANCES), as_coco).scenes
            items += _with_boxes(file, lines, scenes, problems)
    if splits or path.is_dir() or path.suffix.lower() != ".json":
        chosen = [item for item in items if _wanted(item.split, splits)]
        if items and not chosen:
            present = ", ".join(sorted({item.subset for item in items}))
            raise InputError(
                f"{path} holds only {present:.200}; name a split of those with `split`"
            )
        items = chosen
    if not sets and (others := sum(isinstance(item, SetReference) for item in items)):
        notes.append(f"left out {others:,} expressions about several objects or none")
        items = [item for item in items if not isinstance(item, SetReference)]
    data = assemble(items, problems, found[0], images)
    data.notes.extend(notes)
    paths = (item.scene.paths for item in data.items)
    require_images(data.items[0].scene.name, paths, images or found[0].parent)
    return data


def read_among_objects(
    path: Path, images: Path | None = None, splits: tuple[str, ...] = (), sets: bool = False
) -> Benchmark[Reference]:
    """Like `read_referring`, for work that needs each image's other objects."""
    data = read_referring(path, images, splits, sets)
    if data.items[0].target is None and not isinstance(data.items[0], SetReference):
        raise InputError(
            f"{path} has only each expression's own box, and no rivals; give refer's folder, or "
            "one with instances.json and refs.jsonl"
        )
    scenes = {item.scene.name: item.scene for item in data.items}
    data.problems.extend(f"{s.name}: {problem}" for s in scenes.values() for problem in s.problems)
    return data


def read_targets(
    path: Path, images: Path | None = None, splits: tuple[str, ...] = ()
) -> Benchmark[Target]:
    """The objects that a referring dataset speaks of, or all those of any other dataset."""
    said: dict[Scene, dict[ObjectId, list[str]]] = {}
    if any(any(path.glob(name)) for name in _FILES) or path.suffix.lower() in (".jsonl", ".p"):
        referring = read_among_objects(path, images, splits)
        problems = referring.problems
        for item in referring.items:
            assert item.target is not None
            said.setdefault(item.scene, {}).setdefault(item.target, []).extend(item.texts)
    else:
        boxed = read_scenes(path, ReadOptions(images, splits=splits))
        problems = boxed.all_problems()
        scenes = (s for s in boxed.scenes if not splits or s.split in splits)
        said = {s: {r.id: [] for r in s.regions if not r.crowd} for s in scenes}
        if not any(said.values()):
            raise InputError(f"{path} has no box to describe; check the path and `split`")
    targets = [
        Target(str(target), own, tuple(texts), target=target, fellows=tuple(objects))
        for own, objects in said.items()
        for target, texts in objects.items()
    ]
    return Benchmark(targets, problems)


def _wanted(split: str, splits: tuple[str, ...]) -> bool:
    return splits == EVERY_SPLIT or (split in splits if splits else split != "train")


def _with_boxes(
    file: Path, lines: list[Ref], scenes: Sequence[Scene], problems: list[str]
) -> Iterator[Reference]:
    scene_of = {region.id: own for own in scenes for region in own.regions}
    boxes = Counter(region.id for own in scenes for region in own.regions)
    by_id, counts = {own.id: own for own in scenes}, Counter[str]()
    for line in lines:
        if wrong := [target for target in line.targets if boxes[target] != 1]:
            fault = f"{boxes[wrong[0]]} boxes with id" if boxes[wrong[0]] else "no box"
            problems.append(f"{file.name}: the dataset has {fault} {wrong[0]!r}")
            continue
        homes = {id(scene_of[own]): scene_of[own] for own in line.targets}.values()
        if not (own := [*homes] or [*filter(None, [by_id.get(line.image_id)])]) or len(own) > 1:
            problems.append(f"{file.name}: no one image goes with {line.text!r:.80}")
            continue
        counts[stem := "+".join(map(str, line.targets)) or f"none in {own[0].name}"] += 1
        subset = " ".join(filter(None, (line.dataset, line.split))) or "all"
        about = f"{stem}/{counts[stem]}", own[0], (line.text,), subset
        if len(line.targets) == 1:
            yield Reference(*about, target=line.targets[0], source=line.source)
        else:
            yield SetReference(*about, source=line.source, targets=tuple(line.targets))


def _mdetr(file: Path, content: dict[str, Any], problems: list[str]) -> Iterator[Reference]:
    captions = {c.id: c for _, c in valid(content.get("images"), _Caption, file, problems)}
    subset = file.stem.removeprefix("finetune_").replace("_", " ")
    for number, target in valid(content.get("annotations"), _Box, file, problems):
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
        masked = replace(image.regions[0], outline=Outline.of(target.segmentation))
        image, name = replace(image, regions=(masked,)), f"{file.stem}/{number}"
        yield Reference(name, image, (own.caption,), subset, noun.strip() or None, None, own.source)
