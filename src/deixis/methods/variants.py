"""The pictures that each method shows a model, and those that it guides the model away from."""

from collections.abc import Sequence
from typing import NamedTuple

from deixis.core import overlays, views
from deixis.core.boxes import Box
from deixis.core.masks import Area, enclosing
from deixis.core.options import Variant
from deixis.methods.gallery import WHOLE, Gallery, Picture
from deixis.methods.proposals import Proposals
from deixis.models.engine import Contrast, View


class Pair(NamedTuple):
    """Where a side has several pictures, their predictions are averaged."""

    shown: tuple[Picture, ...]
    against: tuple[Picture, ...] = ()
    """An overlay has none."""

    def encoded(self, gallery: Gallery) -> tuple[tuple[View, ...], tuple[View, ...]]:
        return tuple(gallery.encoded(self.shown)), tuple(gallery.encoded(self.against))

    def source(self, gallery: Gallery, alpha: float) -> Contrast:
        shown, against = self.encoded(gallery)
        return Contrast(shown, against, alpha if against else 0.0)


PLAIN = Pair((WHOLE,))


def pair(method: Variant, regions: Sequence[Area], proposals: Proposals) -> Pair:
    """With no region, every method but "everything" is the plain model."""
    if method == "everything":
        regions = [Box(0, 0, *proposals.size)]
    if not regions:
        return PLAIN
    if method in ("segments", "overlay-masks", "set-of-mark"):
        regions = proposals.masks(regions)
    areas = tuple(regions)
    without = (Picture(views.blackout, areas),)
    match method:
        case "crop":
            one_box = len(areas) == 1 and isinstance(areas[0], Box)
            return Pair((Picture(views.crop if one_box else views.cutout, areas),), without)
        case "zoom":
            return Pair((WHOLE, Picture(views.crop, areas)), without)
        case "single":
            return Pair((WHOLE,), tuple(Picture(views.blackout, (area,)) for area in areas))
        case "enclosing":
            return Pair((WHOLE,), (Picture(views.blackout, (enclosing(areas),)),))
        case "overlay-boxes":
            return Pair((Picture(overlays.outline, areas),))
        case "overlay-masks":
            return Pair((Picture(overlays.tint, areas),))
        case "set-of-mark":
            return Pair((Picture(overlays.set_of_mark, areas),))
        case "auto" | "crg" | "segments" | "everything":
            return Pair((WHOLE,), without)
