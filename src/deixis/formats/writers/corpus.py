"""What every writer is given, and the JSON that they write without holding it whole."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from deixis.core.boxes import Box, Size
from deixis.core.outlines import Segmentation
from deixis.core.regions import ObjectId, Region


class Sentence(NamedTuple):
    regions: tuple[int, ...]
    """Indices into its picture's regions: one, several for a set, or none for a negative."""
    text: str
    head: tuple[int, int]
    """The characters of the noun phrase that names the object, up to its head noun."""
    aspects: tuple[str, ...]
    confidence: float
    calibrated: bool
    """Its confidence is an estimated probability, and no mere score."""
    mirror_safe: bool
    """It stays true if the picture is mirrored."""
    source: str
    """Who wrote it: "deixis", "real" for people, or "unknown"."""

    def about(self) -> dict[str, Any]:
        """Our own fields, which every format that has room for them carries."""
        return {
            "aspects": ",".join(self.aspects),
            "confidence": float(self.confidence),
            "calibrated": self.calibrated,
            "mirror_safe": self.mirror_safe,
            "source": self.source,
        }


@dataclass(frozen=True, slots=True)
class Picture:
    name: str
    """Of its file in the export: unique, and without a folder."""
    source: Path
    ordinary: bool
    """Its file can be used as it is. Otherwise the export holds it upright, as 8-bit RGB."""
    size: Size
    id: ObjectId | None
    split: str
    regions: Sequence[Region]
    sentences: Sequence[Sentence]

    def mask(self, region: Region) -> Segmentation | None:
        """If it has one. A box is never passed off as a mask."""
        return region.outline.segmentation(self.size) if region.outline else None

    def mask_fields(self, region: Region) -> dict[str, Any]:
        """For a COCO annotation. A mask that is not the dataset's own is marked."""
        if not (mask := self.mask(region)):
            return {}
        return {"segmentation": mask, **({"made_mask": True} if is_made(region) else {})}

    def targets(self, sentence: Sentence) -> list[Region]:
        return [self.regions[index] for index in sentence.regions]


@dataclass(frozen=True)
class Corpus:
    pictures: Sequence[Picture]
    name: str
    """refcoco, refcoco+ or refcocog: the only names that MDETR and refer know."""
    home: Path
    """Where the export will lie once it is whole."""

    @cached_property
    def splits(self) -> dict[str, list[Picture]]:
        found: dict[str, list[Picture]] = {}
        for picture in self.pictures:
            found.setdefault(picture.split, []).append(picture)
        return found

    @cached_property
    def image_ids(self) -> dict[str, int]:
        numbers = whole_numbers([picture.id for picture in self.pictures])
        return {p.name: number for p, number in zip(self.pictures, numbers, strict=True)}

    @cached_property
    def object_ids(self) -> dict[str, list[int]]:
        numbers = iter(whole_numbers([r.id for p in self.pictures for r in p.regions]))
        return {p.name: [next(numbers) for _ in p.regions] for p in self.pictures}

    @cached_property
    def category_ids(self) -> dict[str, int]:
        labels = sorted({class_of(r) for picture in self.pictures for r in picture.regions})
        return {label: number for number, label in enumerate(labels, 1)}

    @cached_property
    def has_masks(self) -> bool:
        return has_masks(self.pictures)

    @cached_property
    def has_sets(self) -> bool:
        return has_sets(self.pictures)

    def image(self, picture: Picture) -> dict[str, Any]:
        """Its entry in COCO's list of images."""
        number, (width, height) = self.image_ids[picture.name], picture.size
        return {"id": number, "file_name": picture.name, "width": width, "height": height}

    def categories(self) -> list[dict[str, Any]]:
        return [{"id": n, "name": c, "supercategory": c} for c, n in self.category_ids.items()]


def has_masks(pictures: Iterable[Picture]) -> bool:
    return any(region.outline for picture in pictures for region in picture.regions)


def has_sets(pictures: Iterable[Picture]) -> bool:
    return any(len(own.regions) != 1 for picture in pictures for own in picture.sentences)


def is_made(region: Region) -> bool:
    return bool(region.outline and region.outline.made)


def class_of(region: Region) -> str:
    return region.label or ("ignored region" if region.crowd else "object")


def whole_numbers(ids: Sequence[ObjectId | None]) -> list[int]:
    """The ids themselves if they are distinct whole numbers, as COCO's are. Otherwise a count."""
    numbers = [own for own in ids if isinstance(own, int) and own >= 0]
    return numbers if len(set(numbers)) == len(ids) else list(range(1, len(ids) + 1))


def corners(box: Box) -> list[float]:
    return [*map(float, box.rounded())]


def as_coco(box: Box) -> dict[str, Any]:
    x, y, width, height = corners(Box(box.x1, box.y1, box.width, box.height))
    return {"bbox": [x, y, width, height], "area": round(width * height, 2)}


def write_lines(path: Path, records: Iterable[Any]) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


def write_coco(path: Path, lists: Mapping[str, Iterable[Any]]) -> None:
    def pieces() -> Iterator[str]:
        yield '{"info": {"description": "Exported by Deixis"}, "licenses": []'
        for key, records in lists.items():
            yield f', "{key}": ['
            yield from (", " * bool(n) + json.dumps(record) for n, record in enumerate(records))
            yield "]"
        yield "}\n"

    with path.open("w", encoding="ascii", newline="\n") as file:
        file.writelines(pieces())
