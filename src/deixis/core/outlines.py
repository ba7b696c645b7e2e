"""A dataset's own masks, kept as COCO writes them until an export needs them."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from deixis.core.boxes import Box, Size, turn_upright
from deixis.core.errors import InputError
from deixis.core.limits import MAX_PIXELS

Segmentation = list[list[float]] | dict[str, Any]
"""COCO's field: polygons as flat lists of x and y, or a run-length encoding."""


@dataclass(frozen=True, slots=True)
class Outline:
    """Most jobs never look at a mask, so it stays JSON text, and is moved only when it is read."""

    encoded: bytes
    scale: Size = (1, 1)
    """What to multiply a polygon by, if it is in shares of the picture's sides."""
    orientation: int = 1
    """The EXIF turn to apply, if it was drawn on the stored pixels."""
    made: bool = False
    """By a segmenter, and not by the dataset's authors."""

    @classmethod
    def of(cls, segmentation: object) -> Self | None:
        """From COCO's field, or from its JSON text."""
        if segmentation and isinstance(segmentation, str):
            return cls(segmentation.encode(errors="replace"))
        return (
            cls(json.dumps(segmentation, default=lambda _: None).encode()) if segmentation else None
        )

    @classmethod
    def of_polygons(cls, *polygons: Iterable[Sequence[float]]) -> Self | None:
        return cls.of([[value for point in polygon for value in point] for polygon in polygons])

    @classmethod
    def of_patch(cls, patch: NDArray[Any], left: int, top: int, size: Size | None) -> Self | None:
        """From the pixels of a part of the picture."""
        if size is None or not 0 < math.prod(size) <= MAX_PIXELS:
            return None
        whole = Image.new("L", size)
        whole.paste(Image.fromarray((patch > 0).astype(np.uint8)), (left, top))
        return cls.of(_encode(whole))

    def box(self) -> Box:
        """The smallest box around it, before it is scaled or turned."""
        found = self._parsed()
        if isinstance(found, dict):
            x, y, width, height = map(float, _coco().toBbox(found))
            return Box(x, y, x + width, y + height)
        if not found:
            raise InputError("it has neither a box nor a mask; correct or remove it")
        xs, ys = ([v for polygon in found for v in polygon[axis::2]] for axis in (0, 1))
        return Box(min(xs), min(ys), max(xs), max(ys))

    def segmentation(self, size: Size) -> Segmentation | None:
        """On an upright picture of this size. None if it is malformed or of another picture."""
        found = self._parsed()
        if not isinstance(found, dict):
            return [self._moved(polygon, size) for polygon in found] or None
        if self.orientation > 1:
            try:
                stored = Image.fromarray(_coco().decode(found))
            except ValueError:
                return None
            stored.getexif()[ExifTags.Base.Orientation] = self.orientation
            found = _encode(ImageOps.exif_transpose(stored))
        return found if found["size"] == [size[1], size[0]] else None

    def pixels(self, size: Size) -> NDArray[np.bool_] | None:
        """`segmentation`, as rows of pixels."""
        if (found := self.segmentation(size)) is None:
            return None
        try:
            if not isinstance(found, dict):
                # pycocotools walks along each edge, however far outside the picture it leads.
                near = [np.clip(own, -max(size), 2 * max(size)).tolist() for own in found]
                found = _coco().merge(_coco().frPyObjects(near, size[1], size[0]))
            inside: NDArray[np.bool_] = _coco().decode(found) > 0
        except ValueError:
            return None
        return inside

    def polygons(self, size: Size) -> list[list[float]]:
        """For a trainer that reads no runs. Holes are filled."""
        if not isinstance(found := self.segmentation(size), dict):
            return found or []
        if (inside := self.pixels(size)) is None or not inside.any():
            return []
        from contourpy import contour_generator

        ys, xs = (np.flatnonzero(inside.any(axis)) for axis in (1, 0))
        patch = np.pad(inside[ys[0] : ys[-1] + 1, xs[0] : xs[-1] + 1], 1)
        filled: Any = contour_generator(z=patch, fill_type="OuterOffset").filled(0.5, 2)
        # A pixel's centre lies half a pixel from its corner, and the patch has a margin of one.
        outer = (
            np.add(own[: ends[1] - 1], (xs[0] - 0.5, ys[0] - 0.5))
            for own, ends in zip(*filled, strict=True)
        )
        return [_turns(own).ravel().tolist() for own in outer]

    def _parsed(self) -> Segmentation:
        """Polygons of three points or more, or compressed runs. Empty if it is neither."""
        try:
            found = json.loads(self.encoded)
            if isinstance(found, list) and isinstance(found[0], dict):  # As refer has it.
                [found] = found
            if isinstance(found, dict):
                return _compressed(found)
            listed = found if isinstance(found[0], list) else [found]
            polygons = [np.asarray(own, dtype=float).reshape(-1, 2) for own in listed]
        except (ValueError, TypeError, LookupError, OverflowError):
            return []
        return [own.ravel().tolist() for own in polygons if len(own) > 2 and np.isfinite(own).all()]

    def _moved(self, polygon: list[float], size: Size) -> list[float]:
        if self.scale == (1, 1) and self.orientation == 1:
            return polygon
        points = (Box(x, y, x, y) for x, y in zip(polygon[::2], polygon[1::2], strict=True))
        moved = (turn_upright(p.scaled(*self.scale), size, self.orientation) for p in points)
        return [value for point in moved for value in point.rounded()[:2]]


def _turns(points: NDArray[Any]) -> NDArray[Any]:
    """Without the points that lie on a straight stretch."""
    before, after = points - np.roll(points, 1, axis=0), np.roll(points, -1, axis=0) - points
    kept: NDArray[Any] = points[before[:, 0] * after[:, 1] != before[:, 1] * after[:, 0]]
    return kept


def _compressed(runs: dict[str, Any]) -> dict[str, Any]:
    (height, width), counts = map(int, runs["size"]), runs["counts"]
    if min(height, width) < 1 or height * width > MAX_PIXELS:
        raise ValueError("no picture has this size")
    if not isinstance(counts, str):
        if sum(counts) != height * width or min(counts) < 0:
            raise ValueError("the runs do not fill the picture")
        plain = {"size": [height, width], "counts": counts}
        counts = _coco().frPyObjects(plain, height, width)["counts"].decode()
    return {"size": [height, width], "counts": counts}


def _encode(mask: Image.Image) -> dict[str, Any]:
    runs = _coco().encode(np.asfortranarray(mask))
    return {"size": [mask.height, mask.width], "counts": runs["counts"].decode()}


def _coco() -> Any:
    from pycocotools import mask

    return mask
