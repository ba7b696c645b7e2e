"""The pictures that each method shows a model, and those that it guides the model away from."""

from collections.abc import Sequence
from typing import NamedTuple

from deixis.core.boxes import Box
from deixis.core.options import Variant
from deixis.facts.proposals import Proposals
from deixis.facts.scorer import WHOLE, ImageScorer, ViewRecipe
from deixis.imaging import overlays, views
from deixis.imaging.masks import Area, enclosing
from deixis.models.protocol import Contrast, View


class ViewPair(NamedTuple):
    """Where a side has several pictures, their predictions are averaged."""

    shown: tuple[ViewRecipe, ...]
    against: tuple[ViewRecipe, ...] = ()
    """An overlay has none."""

    def encoded(self, scorer: ImageScorer) -> tuple[tuple[View, ...], tuple[View, ...]]:
        return tuple(scorer.encoded(self.shown)), tuple(scorer.encoded(self.against))

    def source(self, scorer: ImageScorer, alpha: float) -> Contrast:
        shown, against = self.encoded(scorer)
        return Contrast(shown, against, alpha if against else 0.0)


PLAIN = ViewPair((WHOLE,))


def pair(method: Variant, regions: Sequence[Area], proposals: Proposals) -> ViewPair:
    """With no region, every method but "everything" is the plain model."""
    if method == "everything":
        regions = [Box(0, 0, *proposals.size)]
    if not regions:
        return PLAIN
    if method in ("segments", "overlay-masks", "set-of-mark"):
        regions = proposals.masks(regions)
    areas = tuple(regions)
    without = (ViewRecipe(views.blackout, areas),)
    match method:
        case "crop":
            one_box = len(areas) == 1 and isinstance(areas[0], Box)
            return ViewPair((ViewRecipe(views.crop if one_box else views.cutout, areas),), without)
        case "zoom":
            return ViewPair((WHOLE, ViewRecipe(views.crop, areas)), without)
        case "single":
            return ViewPair((WHOLE,), tuple(ViewRecipe(views.blackout, (area,)) for area in areas))
        case "enclosing":
            return ViewPair((WHOLE,), (ViewRecipe(views.blackout, (enclosing(areas),)),))
        case "overlay-boxes":
            return ViewPair((ViewRecipe(overlays.outline, areas),))
        case "overlay-masks":
            return ViewPair((ViewRecipe(overlays.tint, areas),))
        case "set-of-mark":
            return ViewPair((ViewRecipe(overlays.set_of_mark, areas),))
        case "auto" | "crg" | "segments" | "everything":
            return ViewPair((WHOLE,), without)
