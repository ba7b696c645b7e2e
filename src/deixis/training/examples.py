"""A referring dataset as examples to train on, with a speaker's red boxes and hard negatives."""

import hashlib
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from cachetools import LRUCache
from PIL import Image, ImageOps

from deixis.core.aspects import Aspects
from deixis.core.boxes import Box, Size
from deixis.core.errors import InputError
from deixis.core.limits import check_text
from deixis.core.regions import Region
from deixis.formats.files.names import photograph
from deixis.formats.referring import Reference, SetReference
from deixis.formats.scenes import PlacedScene, Scene
from deixis.imaging.red_box import RedBox
from deixis.language.expressions import survives_a_mirror

_CANVAS_BYTES = 2**29
_OUTSIDE = 0.1  # The most that a negative region shares with the target, as IoU.


@dataclass(frozen=True, eq=False)
class Photograph:
    number: int
    scene: Scene
    size: Size
    regions: tuple[Region, ...]
    examples: list["Example"]
    negatives: list[str] = field(default_factory=list)
    """Texts that fit nothing in it."""

    @cached_property
    def boxes(self) -> list[Box]:
        return [region.box for region in self.regions]

    def region_at(self, box: Box) -> Region:
        return self.regions[self.boxes.index(box)]


class Example(NamedTuple):
    photograph: Photograph
    box: Box
    text: str
    aspects: Aspects = ()


def is_held_out(name: str, share: float) -> bool:
    """By the photograph's name alone, so that it stays on its side as a dataset grows."""
    return (
        int.from_bytes(hashlib.sha256(ascii(photograph(name)).encode()).digest()[:4])
        < share * 2**32
    )


def photographs_of(references: Sequence[Reference], problems: list[str]) -> list[Photograph]:
    """Those whose pictures are there, with the expressions that have a box on them."""
    by_name: dict[str, list[Reference]] = {}
    for reference in references:
        by_name.setdefault(reference.scene.name, []).append(reference)
    found: list[Photograph] = []
    for name, own in by_name.items():
        try:
            # MDETR's files give each expression a scene with nothing but its box.
            placed = {
                key: scene.place() for key, scene in {id(r.scene): r.scene for r in own}.items()
            }
        except InputError as error:
            problems.append(f"{name}: {error}")
            continue
        regions = {region.box: region for one in placed.values() for region in one.regions}
        size = placed[id(own[0].scene)].size
        photo = Photograph(len(found), own[0].scene, size, (*regions.values(),), [])
        for reference in own:
            try:
                text = check_text(reference.texts[0])
                if not isinstance(reference, SetReference):
                    box = _box_of(reference, placed[id(reference.scene)])
                    photo.examples.append(Example(photo, box, text))
                elif not reference.ids:
                    photo.negatives.append(text)
            except InputError as error:
                problems.append(f"{name}: {reference.id}: {error}")
        found += [photo] if photo.examples else []
    return found


def _box_of(reference: Reference, placed: PlacedScene) -> Box:
    if reference.target is None and not placed.regions:
        raise InputError(placed.problems[0])
    return placed.regions[0 if reference.target is None else reference.index(placed.regions)].box


class Painter:
    """Draws red boxes. It keeps the scaled pictures that fit into its bound."""

    def __init__(self, style: RedBox) -> None:
        self._style = style
        self._canvases = LRUCache[int, Image.Image](_CANVAS_BYTES, _bytes_of)

    def shown(self, photo: Photograph, box: Box, mirrored: bool = False) -> Image.Image:
        if (canvas := self._canvases.get(photo.number)) is None:
            canvas = self._canvases[photo.number] = self._style.canvas(photo.scene.open().image)
        view = self._style.mark(canvas, box, photo.size)
        return ImageOps.mirror(view) if mirrored else view


def _bytes_of(image: Image.Image) -> int:
    return 4 * image.width * image.height


def may_mirror(draw: random.Random, *texts: str) -> bool:
    return draw.random() < 0.5 and all(map(survives_a_mirror, texts))


def other_region(example: Example, draw: random.Random) -> Box | None:
    """Section 3.2 (1): outside the target. Half are other objects, which are the harder."""
    photo, box = example.photograph, example.box
    same = {own.box for own in photo.examples if own.text == example.text}
    others = [own for own in photo.boxes if own not in same and own.iou(box) < _OUTSIDE]
    if others and draw.random() < 0.5:
        return draw.choice(others)
    for scale in (1, 1, 1, 1, 0.5, 0.5, 0.5, 0.25, 0.25):
        width, height = box.width * scale, box.height * scale
        x, y = draw.uniform(0, photo.size[0] - width), draw.uniform(0, photo.size[1] - height)
        if (drawn := Box(x, y, x + width, y + height)).overlap(box) < _OUTSIDE * drawn.area:
            return drawn
    return draw.choice(others) if others else None


def other_expression(example: Example, draw: random.Random) -> Example | None:
    """Section 3.2 (2): of another object in the same image, in words that the target never got."""
    fellows = example.photograph.examples
    own = {fellow.text for fellow in fellows if fellow.box == example.box}
    others = [fellow for fellow in fellows if fellow.text not in own]
    return draw.choice(others) if others else None
