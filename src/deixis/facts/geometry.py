"""Where boxes lie, in the picture and from each other.

The speaker and the listener share these measures. The speaker says only what holds by a clear
margin (`Span.precedes`), and the listener grades how well each box fits (`lean`, `in_order`).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from deixis.core.boxes import Box, Size
from deixis.core.regions import Region
from deixis.language.positions import Cue, Direction
from deixis.language.relations import RelationKind

Floats = NDArray[np.float64]

# Lengths are shares of the picture's width or height.
# Boxes nearer than about this share of the picture have no order that people agree on.
BLUR = 0.025
# Nearness falls to a third over this share of the picture.
REACH = 0.15
MARGIN = 0.05  # Centres differ by this at least,
OWN_MARGIN = 0.25  # and by this share of the two boxes' mean length.
OUTER = 0.3  # A centre this near an edge is on that side.


SIDES = Direction.LEFT, Direction.RIGHT, Direction.TOP, Direction.BOTTOM

LengthT = TypeVar("LengthT", float, Floats)


def from_edge(corners: Sequence[LengthT], side: str) -> tuple[LengthT, LengthT]:
    """The near and the far end of a box, or of many, measured from one side of the picture."""
    x1, y1, x2, y2 = corners
    ends = {
        "left": (x1, x2),
        "right": (1 - x2, 1 - x1),
        "top": (y1, y2),
        "bottom": (1 - y2, 1 - y1),
    }
    return ends[side]


def gap(first: Sequence[LengthT], second: Sequence[LengthT]) -> LengthT:
    """The distance between the nearest points of two boxes, or of many. It is 0 where they meet."""
    (x1, y1, x2, y2), (u1, v1, u2, v2) = first, second
    across, down = np.maximum(x1 - u2, u1 - x2), np.maximum(y1 - v2, v1 - y2)
    distance: LengthT = np.hypot(np.maximum(across, 0), np.maximum(down, 0))
    return distance


@dataclass(frozen=True)
class Span:
    """A box's extent, measured from one edge of the picture."""

    near: float
    far: float
    crowd: bool

    @property
    def length(self) -> float:
        return self.far - self.near

    @property
    def centre(self) -> float:
        """For a crowd, the nearest place where a member could be."""
        return self.near if self.crowd else (self.near + self.far) / 2

    def precedes(self, other: "Span") -> bool:
        if other.crowd:
            return self.centre + MARGIN <= other.near
        margin = max(MARGIN, OWN_MARGIN * (self.length + other.length) / 2)
        if self.far <= other.near and other.centre - self.centre >= BLUR:
            return True
        if other.centre - self.centre >= margin:
            return self.near <= other.near
        # A far smaller rival may stand within the object's extent, if well short of its end.
        dwarfed = other.length < self.length / 3 and self.centre <= other.centre
        return dwarfed and other.near - self.near >= margin

    @property
    def outer(self) -> bool:
        return self.centre <= OUTER and self.far <= 0.6


def span_of(region: Region, size: Size, side: str) -> Span:
    return Span(*from_edge(region.box.scaled(1 / size[0], 1 / size[1]), side), region.crowd)


def coordinates(boxes: Sequence[Box], size: Size, cue: Cue) -> Floats:
    """Where each box lies in the cue's direction, in picture sides. The first in line is lowest."""
    x1, y1, x2, y2 = corners = [*_edges(boxes, size)]
    if cue.direction in SIDES:
        near, far = from_edge(corners, cue.direction)
        centres: Floats = (near + far) / 2
        return centres
    x, y, extent = (x1 + x2) / 2, (y1 + y2) / 2, np.sqrt((x2 - x1) * (y2 - y1))
    # What is nearer stands lower in the picture and looks larger.
    nearness = (y2 + extent) / 2
    angle = cue.hour * np.pi / 6
    along: dict[Direction, Floats] = {
        Direction.MIDDLE: x if np.ptp(x) >= np.ptp(y) / 2 else y,
        Direction.FRONT: -nearness,
        Direction.BACK: nearness,
        Direction.LARGE: -extent,
        Direction.SMALL: extent,
        Direction.TALL: y1 - (y2 - y1) / 4,
        Direction.SHORT: (y2 - y1) / 4 - y1,
        Direction.EDGE: np.minimum(0.5 - abs(x - 0.5), 1 - 2 * abs(y - 0.5)),
        Direction.CORNER: np.hypot(0.5 - abs(x - 0.5), 0.5 - abs(y - 0.5)),
        Direction.CLOCK: np.hypot(x - 0.5 - np.sin(angle) / 2, y - 0.5 + np.cos(angle) / 2),
    }
    return along[cue.direction]


def lean(boxes: Sequence[Box], size: Size, cue: Cue) -> Floats:
    """0 for the box at the place that the cue names, falling to about -1 for the farthest."""
    places = coordinates(boxes, size, cue)
    if cue.direction is Direction.MIDDLE:
        # Halfway between the middle of the picture and that of the boxes. Height matters less.
        centres = _centres(boxes, size)
        distance = np.hypot(*((centres - (np.median(centres, axis=0) + 0.5) / 2) * (2, 1)).T)
    else:
        distance = np.abs(places - np.sort(places)[min(cue.rank, len(boxes)) - 1])
    result: Floats = (distance.min() - distance) / (np.ptp(places) + 4 * BLUR)
    return result


def in_order(boxes: Sequence[Box], size: Size, cue: Cue, counts: Floats) -> Floats:
    """For each box, the chance that it has the cue's rank.

    `counts[j]` is the chance that box j is counted at all: "the leftmost person in red" skips
    those in blue.
    """
    places = coordinates(boxes, size, cue)
    ahead = (1 + np.tanh((places[:, None] - places) / (2 * BLUR))) / 2
    others = counts * (1 - np.eye(len(boxes)))
    if cue.direction is Direction.MIDDLE:
        imbalance = ((2 * ahead - 1) * others).sum(1)
        result: Floats = np.exp(-(imbalance**2) / 2)
        return result
    # chances[i, k]: that exactly k of the boxes seen so far are ahead of box i.
    chances = np.zeros((len(boxes), cue.rank))
    chances[:, 0] = 1
    for column in (ahead * others).T:
        moved = chances * column[:, None]
        chances -= moved
        chances[:, 1:] += moved[:, :-1]
    return chances[:, -1]


def related(
    boxes: Sequence[Box], landmarks: Sequence[Box], size: Size, kind: RelationKind
) -> Floats:
    """How well each box stands in the relation to each landmark, from 0 to 1: (boxes, landmarks).

    Of two boxes on the right side of a landmark, people mean the nearer.
    """
    x1, y1, x2, y2 = _edges(boxes, size)[:, :, None]
    u1, v1, u2, v2 = _edges(landmarks, size)[:, None, :]
    dx, dy = (x1 + x2 - u1 - u2) / 2, (y1 + y2 - v1 - v2) / 2
    apart: Floats = gap((x1, y1, x2, y2), (u1, v1, u2, v2))
    near: Floats = np.exp(-(apart + np.hypot(dx, dy) / 2) / REACH)
    beyond = {
        RelationKind.LEFT: -dx,
        RelationKind.RIGHT: dx,
        RelationKind.ABOVE: -dy,
        RelationKind.BELOW: dy,
        RelationKind.BEHIND: v2 - y2 - dy / 4,
        RelationKind.BEFORE: y2 - v2 + dy / 4,
    }
    if kind in beyond:
        side: Floats = np.sqrt(near) * (1 + np.tanh(beyond[kind] / (2 * BLUR))) / 2
        if kind not in (
            RelationKind.BEHIND,
            RelationKind.BEFORE,
        ):  # "Below" is straight below, more than beside.
            side *= 0.3 + 0.7 * beyond[kind].clip(0) / (np.hypot(dx, dy) + 1e-9)
        return side
    return 1 - near ** (1 / 4) if kind is RelationKind.FAR else near


def between(
    boxes: Sequence[Box], first: Sequence[Box], second: Sequence[Box], size: Size
) -> Floats:
    """How well each box lies between each pair of landmarks: (boxes, first, second)."""

    def directions(landmarks: Sequence[Box]) -> Floats:
        towards = _centres(landmarks, size)[None] - _centres(boxes, size)[:, None]
        unit: Floats = towards / (np.linalg.norm(towards, axis=-1, keepdims=True) + 1e-9)
        return unit

    opposite: Floats = np.maximum(-directions(first) @ directions(second).transpose(0, 2, 1), 0)
    return opposite


def _edges(boxes: Sequence[Box], size: Size) -> Floats:
    edges: Floats = (np.array(boxes, dtype=np.float64) / (size * 2)).T
    return edges


def _centres(boxes: Sequence[Box], size: Size) -> Floats:
    x1, y1, x2, y2 = _edges(boxes, size)
    centres: Floats = np.stack([x1 + x2, y1 + y2], axis=-1) / 2
    return centres
