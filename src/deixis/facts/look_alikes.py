"""Objects without a box that look like those with one, in any domain.

Patches that resemble the boxes propose places, and a crop of each place is then compared with crops
of the boxes. The thresholds suit DINOv2-small, and favour a false alarm over a miss.
"""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter, maximum_filter

from deixis.core.boxes import Box
from deixis.core.regions import Region

if TYPE_CHECKING:
    from deixis.models.detection.features import FeatureModel, Features

MODEL = "facebook/dinov2-small"
# Cosines: a place's patches must reach the first, and its crop the second to count as a rival. From
# the third on, the class is taken to be not fully boxed.
PROPOSED, ALIKE, SURE = 0.3, 0.6, 0.7
_MOST_PLACES = 12
_MOST_EXAMPLES = 16
# A typical box spans this many patches, unless the picture's longer side would leave this range.
_BOX_PATCHES, _PICTURE_PATCHES = 3, (32, 80)
_CROP_PATCHES = 7
_CROP_MARGIN = 1.2
# A box of another class accounts for a place unless it is this much larger, as a worker's is than
# a helmet's, or they share less than this of the smaller.
_HOLDS, _SAME_PLACE = 4, 0.3


def shows_gaps(rival: Region) -> bool:
    """Whether it is a look-alike so close that there are probably more than were found."""
    return rival.crowd and (rival.score or 0) >= SURE


class LookAlikes:
    def __init__(self, image: Image.Image, scene: Sequence[Region], model: FeatureModel) -> None:
        self._image, self._scene, self._model = image, scene, model

    def of(self, examples: Sequence[Region]) -> list[Region]:
        """Each is a crowd, since a place may hold several objects or a part of one."""
        boxes = [own.box for own in examples if not own.crowd]
        area = statistics.median(box.area for box in boxes)
        others = (own.box for own in self._scene if own.box.area <= _HOLDS * area)
        if not (places := list(self._places(boxes, [*(own.box for own in examples), *others]))):
            return []
        shown = boxes[:: math.ceil(len(boxes) / _MOST_EXAMPLES)]
        crops = _unit(self._model.summaries([self._crop(box) for box in (*places, *shown)]))
        scores = (crops[: len(places)] @ crops[len(places) :].T).max(axis=1).tolist()
        label, noun = examples[0].label, examples[0].noun
        return [
            Region(f"unboxed at {box}", box, label, crowd=True, score=score, noun=noun)
            for box, score in zip(places, scores, strict=True)
            if score >= ALIKE
        ]

    @cached_property
    def _patches(self) -> Features:
        """Less the picture's mean, which all its patches share."""
        longer = max(self._image.size)
        typical = statistics.median(math.sqrt(own.box.area) for own in self._scene)
        along = float(np.clip(_BOX_PATCHES * longer / typical, *_PICTURE_PATCHES))
        columns, rows = (max(1, round(along * side / longer)) for side in self._image.size)
        patches = self._model.patches(self._image, columns, rows)
        return _unit(patches - patches.mean(axis=(0, 1)))

    def _places(self, boxes: Sequence[Box], taken: Sequence[Box]) -> Iterator[Box]:
        """Squares of the boxes' size where the patches resemble theirs, the likeliest first."""
        middles = (self._patches[self._cells(_middle(box), np.rint)] for box in boxes)
        typical = _unit(np.mean([_unit(own.mean(axis=(0, 1))) for own in middles], axis=0))
        rows, columns, _ = self._patches.shape
        across, down = self._image.width / columns, self._image.height / rows
        span = math.sqrt(statistics.median(box.area for box in boxes)) / across
        fit = gaussian_filter(self._patches @ typical, span / 6)
        # The patches around a boxed object resemble it too, but less with every step away.
        fit[fit < maximum_filter(fit, 3)] = -1
        for box in taken:
            fit[self._cells(box)] = -1
        half, count = statistics.median(max(box.width, box.height) for box in boxes) / 2, 0
        while count < _MOST_PLACES and fit.max() >= PROPOSED:
            row, column = map(int, np.unravel_index(fit.argmax(), fit.shape))
            x, y = (column + 0.5) * across, (row + 0.5) * down
            place = Box(x - half, y - half, x + half, y + half).clipped(self._image.size)
            fit[self._cells(place)] = -1
            if all(place.overlap(box) < _SAME_PLACE * min(place.area, box.area) for box in taken):
                count += 1
                yield Box(*(round(value, 1) for value in place))

    def _cells(self, box: Box, rounding: np.ufunc | None = None) -> tuple[slice, slice]:
        """The patches that a box touches, or with `rounding` mostly covers. Never none."""
        rows, columns, _ = self._patches.shape
        x1, y1, x2, y2 = box.scaled(columns / self._image.width, rows / self._image.height)

        def span(start: float, end: float, count: int) -> slice:
            middle = min(int((start + end) / 2), count - 1)
            first, last = (rounding or np.floor)(start), (rounding or np.ceil)(end)
            return slice(min(int(first), middle), max(int(last), middle + 1))

        return span(y1, y2, rows), span(x1, x2, columns)

    def _crop(self, box: Box) -> Image.Image:
        """A square around the box, moved to lie within the picture."""
        width, height = self._image.size
        half = min(_CROP_MARGIN * max(box.width, box.height), width, height) / 2
        x, y = np.clip((box.cx, box.cy), half, (width - half, height - half))
        side = _CROP_PATCHES * self._model.patch
        x1, y1, x2, y2 = Box(x - half, y - half, x + half, y + half).clipped((width, height))
        return self._image.resize((side, side), Image.Resampling.BICUBIC, (x1, y1, x2, y2))


def _middle(box: Box) -> Box:
    across, down = box.width / 4, box.height / 4
    return Box(box.x1 + across, box.y1 + down, box.x2 - across, box.y2 - down)


def _unit(features: Features) -> Features:
    unit: Features = features / (np.linalg.norm(features, axis=-1, keepdims=True) + 1e-9)
    return unit
