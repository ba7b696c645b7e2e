"""Whose pixels a box holds, where the boxes of rivals overlap."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from deixis.core.regions import Region
from deixis.facts.scorer import ImageScorer, ViewRecipe
from deixis.facts.visibility import is_visible
from deixis.imaging import views
from deixis.imaging.colors import color_shares
from deixis.imaging.masks import Area, Mask, within

# A rival is painted out when its box covers this share of an object's box,
_INTRUDES = 0.15
# unless that leaves less than this share of the object, as when one thing was boxed twice.
_LEFT = 0.25
# A segmenter cannot outline what is shorter than this share of the picture.
_OUTLINED = 1 / 20


class OwnPixels:
    """Each of some rivals without the others. Masks are the dataset's, or else are made."""

    def __init__(self, scorer: ImageScorer, regions: Sequence[Region]) -> None:
        self._scorer, self._regions = scorer, regions
        self._hidden = cache(self._find_hidden)

    def picture(self, index: int) -> ViewRecipe:
        box, hidden = self._regions[index].box, self._hidden(index)
        return (
            ViewRecipe(views.crop_without, (box, hidden))
            if hidden
            else ViewRecipe(views.crop, (box,))
        )

    def colors(self, index: int) -> dict[str, float]:
        region, hidden = self._regions[index], self._hidden(index)
        own = within(self._area(region, make=bool(hidden)), region.box)
        if hidden:
            own = own & ~within(hidden, region.box)
        return color_shares(self._scorer.image, region.box, own)

    def _find_hidden(self, index: int) -> Mask | None:
        region = self._regions[index]
        box = region.box
        intruders = [
            other
            for other in self._regions
            if other is not region
            and not other.crowd
            and other.box.overlap(box) >= _INTRUDES * box.area
        ]
        if not intruders or not is_visible(region):
            return None
        own = within(self._area(region, make=True), box)
        hidden = np.zeros_like(own)
        for other in intruders:
            area = self._area(other, make=True)
            theirs = within(area, box)
            # A mask may take in what lies in front of its object, which is mostly the smaller.
            if other.box.area >= box.area or (own & ~theirs).sum() < _LEFT * own.sum():
                theirs = theirs & ~own
            elif not isinstance(area, Mask) and box.overlap(area) < 0.7 * area.area:
                continue  # Of two bare boxes that cross, either may own what they share.
            hidden |= theirs
        x1, y1, *_ = box.pixels()
        return Mask.of(hidden, x1, y1) if (own & ~hidden).sum() >= _LEFT * own.sum() else None

    def _area(self, region: Region, make: bool) -> Area:
        large = max(region.box.width, region.box.height) >= _OUTLINED * max(self._scorer.image.size)
        return self._scorer.mask(region, make and large) or region.box
