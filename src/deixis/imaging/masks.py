"""Regions of any outline."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from deixis.core.boxes import Box, BoxesLike, BoxLike, Size, rows_of
from deixis.core.errors import InputError
from deixis.core.limits import check_count
from deixis.imaging.images import ImageLike, open_image


@dataclass(frozen=True)
class Mask:
    """Some pixels of the upright image."""

    box: Box
    """The smallest box around them."""
    bits: bytes = field(repr=False)
    """A bit for each pixel of `box`, as Pillow packs them."""

    @classmethod
    def parse(cls, value: ImageLike, size: Size) -> Mask:
        """Read a file, a PIL image or an array as large as the picture.

        The region is what is not black or zero. In a picture with transparency, it is what is
        opaque.
        """
        name = "the mask"
        if isinstance(value, str | os.PathLike):
            name = f"mask {str(value)!r}"
            value = open_image(Path(value))[0]
        inside = _inside(value) if isinstance(value, Image.Image) else _above_zero(_plane(value))
        if inside.shape != size[::-1]:
            raise InputError(
                f"{name} is {inside.shape[1]}x{inside.shape[0]} and the picture "
                f"{size[0]}x{size[1]}; give a mask of the upright picture's size"
            )
        if (mask := cls.of(inside)) is None:
            raise InputError(f"{name} is empty; paint the region white on black")
        return mask

    @classmethod
    def of(cls, inside: NDArray[np.bool_], left: int = 0, top: int = 0) -> Mask | None:
        """From the pixels of a part of the picture. None if none is set."""
        stencil = Image.fromarray(inside)
        if (box := stencil.getbbox()) is None:
            return None
        x1, y1, x2, y2 = box
        return cls(Box(left + x1, top + y1, left + x2, top + y2), stencil.crop(box).tobytes())

    def stencil(self) -> Image.Image:
        """A one-bit picture of the size of `box`."""
        return Image.frombytes("1", (int(self.box.width), int(self.box.height)), self.bits)


Area = Box | Mask


def box_of(area: Area) -> Box:
    return area.box if isinstance(area, Mask) else area


def within(area: Area, window: Box) -> NDArray[np.bool_]:
    """Which of the window's pixels the area has."""
    x1, y1, x2, y2 = window.pixels()
    u1, v1, u2, v2 = box_of(area).pixels()
    found = Image.new("1", (x2 - x1, y2 - y1))
    shape = area.stencil() if isinstance(area, Mask) else None
    found.paste(255, (u1 - x1, v1 - y1, u2 - x1, v2 - y1), shape)
    return np.asarray(found)


def enclosing(areas: Iterable[Area]) -> Box:
    x1, y1, x2, y2 = zip(*map(box_of, areas), strict=True)
    return Box(min(x1), min(y1), max(x2), max(y2))


def _inside(image: Image.Image) -> NDArray[np.bool_]:
    if image.has_transparency_data:
        alpha = np.asarray(image.convert("RGBA"))[..., 3]
        if alpha.min() < alpha.max():
            return _above_zero(alpha)
    if image.mode == "P":  # A palette has exact colors, some of them dark.
        return np.asarray(image.convert("RGB")).max(axis=2) > 0  # type: ignore[no-any-return]
    if len(image.getbands()) > 1:
        return _above_zero(np.asarray(image.convert("RGB")).max(axis=2))
    return _above_zero(np.asarray(image))


def _plane(value: Any) -> NDArray[Any]:
    array = np.asarray(value)
    plane = array.squeeze() if array.ndim > 2 else array
    if plane.ndim != 2 or plane.size == 0 or plane.dtype.kind not in "buif":
        raise InputError(
            f"an array of shape {array.shape} and type {array.dtype} is not a mask; give a path, "
            "a PIL image, or numbers shaped height x width"
        )
    return plane


def _above_zero(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Probabilities, soft edges and JPEG noise are cut at half; any id of a label map counts."""
    if values.dtype.kind == "f":
        return values > 0.5
    peak = int(values.max())
    return values > (peak // 2 if peak >= 250 else 0)


def check_areas(
    boxes: BoxLike | BoxesLike | None,
    masks: ImageLike | Iterable[ImageLike] | None,
    size: Size,
) -> list[Area]:
    """A user's regions, each once: a box or several, and then a mask or several."""
    some_boxes: list[Any] = (
        [boxes] if isinstance(boxes, str) else [*(() if boxes is None else rows_of(boxes))]
    )
    if len(some_boxes) == 4 and all(map(_is_number, some_boxes)):
        some_boxes = [some_boxes]
    one_mask = isinstance(masks, str | os.PathLike | Image.Image) or getattr(masks, "ndim", 0) == 2
    some_masks: list[Any] = [masks] if one_mask else [*(() if masks is None else masks)]  # type: ignore[misc]
    check_count(len(some_boxes) + len(some_masks))
    areas: list[Area] = [Box.parse(box).inside(size) for box in some_boxes]
    return list(dict.fromkeys([*areas, *(Mask.parse(mask, size) for mask in some_masks)]))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) or getattr(value, "ndim", None) == 0
