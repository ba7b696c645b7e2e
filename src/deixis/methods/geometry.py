"""How well each of several boxes answers to a word of place or size."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from deixis.core.boxes import Box, Size
from deixis.methods.positions import Cue, Direction

Floats = NDArray[np.float64]

# Boxes nearer than about this share of the picture have no order that people agree on.
BLUR = 0.025


def coordinates(boxes: Sequence[Box], size: Size, direction: Direction) -> Floats:
    """Where each box lies along `direction`, in picture sides. The first in line is lowest."""
    x1, y1, x2, y2 = (np.array(boxes, dtype=np.float64) / (size * 2)).T
    x, y, extent = (x1 + x2) / 2, (y1 + y2) / 2, np.sqrt((x2 - x1) * (y2 - y1))
    # What is nearer stands lower in the picture and looks larger.
    nearness = (y2 + extent) / 2
    along: dict[Direction, Floats] = {
        Direction.LEFT: x,
        Direction.RIGHT: -x,
        Direction.MIDDLE: x if np.ptp(x) >= np.ptp(y) / 2 else y,
        Direction.TOP: y,
        Direction.BOTTOM: -y,
        Direction.FRONT: -nearness,
        Direction.BACK: nearness,
        Direction.LARGE: -extent,
        Direction.SMALL: extent,
    }
    return along[direction]


def lean(boxes: Sequence[Box], size: Size, cue: Cue) -> Floats:
    """0 for the box at the place that the cue names, falling to about -1 for the farthest."""
    places = coordinates(boxes, size, cue.direction)
    if cue.direction is Direction.MIDDLE:
        distance = 2 * np.abs(places - (np.median(places) + 0.5) / 2)
    else:
        distance = np.abs(places - np.sort(places)[min(cue.rank, len(boxes)) - 1])
    result: Floats = (distance.min() - distance) / (np.ptp(places) + 4 * BLUR)
    return result


def in_order(boxes: Sequence[Box], size: Size, cue: Cue, counts: Floats) -> Floats:
    """For each box, the chance that it has the cue's rank.

    `counts[j]` is the chance that box j is counted at all: "the leftmost person in red" skips
    those in blue.
    """
    places = coordinates(boxes, size, cue.direction)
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
