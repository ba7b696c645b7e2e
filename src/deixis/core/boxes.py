"""The one region type."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol, SupportsFloat

from deixis.core.errors import InputError

Size = tuple[int, int]
"""Width and height in pixels, in Pillow's order."""


class Detections(Protocol):
    """Boxes as supervision and Ultralytics hold them."""

    @property
    def xyxy(self) -> Any: ...


BoxLike = str | Iterable[SupportsFloat] | Detections
BoxesLike = Iterable[BoxLike] | Detections

# Detectors and labelling tools overshoot an edge by a little. More than this share of the
# picture's side means another picture or another convention.
OVERSHOOT = 0.05


def rows_of(boxes: Any) -> Any:
    """The rows of anything with `xyxy`, or of an Ultralytics result. All else stays as it is."""
    rows = getattr(boxes, "xyxy", getattr(getattr(boxes, "boxes", None), "xyxy", None))
    if rows is None:
        return boxes
    rows = rows.tolist() if hasattr(rows, "tolist") else list(rows)
    return [rows] if rows and not isinstance(rows[0], Iterable) else rows


class Box(NamedTuple):
    """`[x1, y1, x2, y2]` in pixels of the upright image, with the origin at the top left."""

    x1: float
    y1: float
    x2: float
    y2: float

    @classmethod
    def parse(cls, value: BoxLike) -> Box:
        """Read four numbers, or text such as `"10,20,110,220"`. Refuses a box without area."""
        parts: Any = value
        if isinstance(value, str):
            parts = re.split(r"[,;\s]+", value.strip("[]() \t"))
        elif (rows := rows_of(value)) is not value:
            if len(rows) != 1:
                raise InputError(f"{len(rows)} detections were given for one box; choose one")
            [parts] = rows
        try:
            box = cls(*(float(part) for part in parts))
        except (TypeError, ValueError, OverflowError):
            raise InputError(
                f"box {value!r:.80} is not four numbers; write it as x1,y1,x2,y2 in pixels"
            ) from None
        if not all(map(math.isfinite, box)):
            raise InputError(f"box {box} is not finite; write it as x1,y1,x2,y2 in pixels")
        if box.width < 0 or box.height < 0:
            raise InputError(
                f"box {box} is reversed; give the top left corner and then the bottom right "
                "(x1,y1,x2,y2), not a width and height"
            )
        if box.width == 0 or box.height == 0:
            raise InputError(f"box {box} is empty; x2 must exceed x1, and y2 must exceed y1")
        if max(box) <= 1:
            raise InputError(
                f"box {box} covers at most one pixel; give pixels, not fractions of the picture"
            )
        return box

    def __str__(self) -> str:
        return "[" + ", ".join(f"{value:g}" for value in self) + "]"

    @property
    def width(self) -> float:
        return self.x2 - self.x1

    @property
    def height(self) -> float:
        return self.y2 - self.y1

    @property
    def area(self) -> float:
        x1, y1, x2, y2 = self
        return (x2 - x1) * (y2 - y1)

    @property
    def cx(self) -> float:
        return (self.x1 + self.x2) / 2

    @property
    def cy(self) -> float:
        return (self.y1 + self.y2) / 2

    def overlap(self, other: Box) -> float:
        """The area that both boxes cover."""
        width = min(self.x2, other.x2) - max(self.x1, other.x1)
        height = min(self.y2, other.y2) - max(self.y1, other.y1)
        return max(width, 0) * max(height, 0)

    def iou(self, other: Box) -> float:
        shared = self.overlap(other)
        return shared / (self.area + other.area - shared)

    def scaled(self, x: float, y: float) -> Box:
        return Box(self.x1 * x, self.y1 * y, self.x2 * x, self.y2 * y)

    def rounded(self) -> Box:
        """To hundredths of a pixel, which drops the noise of a conversion."""
        x1, y1, x2, y2 = self
        return Box(round(x1, 2), round(y1, 2), round(x2, 2), round(y2, 2))

    def clipped(self, size: Size) -> Box:
        """The part inside a picture. Refuses a box that has none."""
        width, height = size
        if 0 <= self.x1 < self.x2 <= width and 0 <= self.y1 < self.y2 <= height:
            return self
        if self.overlap(Box(0, 0, *size)) == 0:
            raise self._outside(size)
        return Box(max(self.x1, 0), max(self.y1, 0), min(self.x2, width), min(self.y2, height))

    def inside(self, size: Size) -> Box:
        """Like `clipped`, but also refuses a box that overshoots an edge by more than a little."""
        width, height = size
        beyond = -self.x1 / width, -self.y1 / height, self.x2 / width - 1, self.y2 / height - 1
        if max(beyond) > OVERSHOOT:
            raise self._outside(size)
        return self.clipped(size)

    def pixels(self) -> tuple[int, int, int, int]:
        """The whole pixels that the box touches, with exclusive ends as Pillow takes them."""
        return math.floor(self.x1), math.floor(self.y1), math.ceil(self.x2), math.ceil(self.y2)

    def to_list(self) -> list[float]:
        """For JSON: hundredths of a pixel, and whole numbers without a decimal point."""
        rounded = (round(float(value), 2) for value in self)
        return [int(value) if value.is_integer() else value for value in rounded]

    def _outside(self, size: Size) -> InputError:
        return InputError(
            f"box {self} lies outside the {size[0]}x{size[1]} picture; "
            "give x1,y1,x2,y2 in pixels of the upright image"
        )


def turn_upright(box: Box, upright: Size, orientation: int) -> Box:
    """Move a box drawn on the stored pixels to where its object is in the upright image."""
    if orientation == 1:
        return box
    x1, y1, x2, y2 = box
    if orientation in (5, 6, 7, 8):
        x1, y1, x2, y2 = y1, x1, y2, x2
    if orientation in (2, 3, 6, 7):
        x1, x2 = upright[0] - x2, upright[0] - x1
    if orientation in (3, 4, 7, 8):
        y1, y2 = upright[1] - y2, upright[1] - y1
    return Box(x1, y1, x2, y2)
