"""The views of one image, each encoded once for as long as there is room for it."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from cachetools import LRUCache
from PIL import Image

from deixis.core.boxes import Box
from deixis.core.outlines import Outline
from deixis.core.regions import Region
from deixis.facts.geometry import Floats
from deixis.facts.survey import Survey
from deixis.imaging import views
from deixis.imaging.masks import Area, Mask
from deixis.models.model_set import ModelSet
from deixis.models.protocol import Contrast, Turn, View, VisionModel

if TYPE_CHECKING:
    from deixis.models.dual_encoder import Vectors

Edit = Callable[..., Image.Image]
"""A function of `imaging.views` or `imaging.overlays`."""

# Edited pictures are far larger than their features, so few exist at a time.
_PICTURES_AT_ONCE = 8
_YES_OR_NO = "{} Answer yes or no."
_SCORE_BYTES = 32 * 2**20
_MOST_VECTORS = 4096


class ViewRecipe(NamedTuple):
    """How to make a view of any image."""

    edit: Edit
    areas: tuple[Area, ...] = ()
    side: int | None = None
    """So many pixels are enough for the model to look at."""

    def of(self, image: Image.Image, detail: bool = False) -> Image.Image:
        size = {"side": views.DETAIL_SIDE} if detail and self.is_whole else {}
        return self.edit(image, *self.areas, **size)

    @property
    def is_whole(self) -> bool:
        return self.edit not in views.CLOSE_UPS


WHOLE = ViewRecipe(views.whole)


class ImageScorer:
    """An image, and the models that look at it. Each loads when it is first needed."""

    def __init__(
        self, image: Image.Image, models: ModelSet, detail: bool = False, rough: bool = False
    ) -> None:
        self._is_rough = rough
        self.image = image
        self.models = models
        self.detail = detail
        self._vectors: LRUCache[ViewRecipe, Vectors] = LRUCache(_MOST_VECTORS)
        self._masks: dict[tuple[Box, Outline | None], Mask | None] = {}
        self._scores: LRUCache[tuple[Hashable, Turn], list[float]] = LRUCache(
            _SCORE_BYTES, lambda scores: 512 + 32 * len(scores)
        )

    @cached_property
    def _views(self) -> LRUCache[ViewRecipe, View]:
        return LRUCache(self.engine.view_bytes, lambda view: view.nbytes)

    @property
    def engine(self) -> VisionModel:
        return self.models.engine(self._is_rough)

    @property
    def rough(self) -> ImageScorer:
        """The same image, for work that need not be as exact as the papers' methods."""
        return self._twin if self.models.can_be_rough and not self._is_rough else self

    @cached_property
    def _twin(self) -> ImageScorer:
        twin = ImageScorer(self.image, self.models, self.detail, rough=True)
        twin._vectors, twin._masks = self._vectors, self._masks
        return twin

    @cached_property
    def survey(self) -> Survey | None:
        """For a served model that is asked about the whole picture, and not about crops."""
        served = self.models.surveyor()
        return Survey(self.image, served) if served else None

    @property
    def whole(self) -> View:
        return self.encoded([WHOLE])[0]

    def views(self, edit: Edit, boxes: Sequence[Box]) -> list[View]:
        """The image as `edit` changes it at each box."""
        return self.encoded([ViewRecipe(edit, (box,)) for box in boxes])

    def encoded(self, pictures: Sequence[ViewRecipe]) -> list[View]:
        found = {picture: self._views[picture] for picture in pictures if picture in self._views}
        kinds: dict[tuple[bool, int | None], list[ViewRecipe]] = {}
        for picture in (own for own in dict.fromkeys(pictures) if own not in found):
            detail = self.detail and picture.is_whole
            kinds.setdefault((detail, None if detail else picture.side), []).append(picture)
        for (detail, side), new in kinds.items():
            step = 1 if detail else _PICTURES_AT_ONCE
            for batch in (new[start : start + step] for start in range(0, len(new), step)):
                shown = [picture.of(self.image, detail) for picture in batch]
                for picture, view in zip(
                    batch, self.engine.encode(shown, detail, side), strict=True
                ):
                    found[picture] = view
                    if view.nbytes <= self._views.maxsize:
                        self._views[picture] = view
        return [found[picture] for picture in pictures]

    def crops(self, regions: Sequence[Region]) -> list[View]:
        return self.views(views.crop, [region.box for region in regions])

    def vectors(self, pictures: Sequence[ViewRecipe]) -> Vectors:
        """The dual encoder's, which cost a tenth of the model's views."""
        found = {own: self._vectors[own] for own in pictures if own in self._vectors}
        new = [picture for picture in dict.fromkeys(pictures) if picture not in found]
        for at in range(0, len(new), _PICTURES_AT_ONCE):
            batch = new[at : at + _PICTURES_AT_ONCE]
            vectors = self.models.encoder().pictures([own.of(self.image) for own in batch])
            found.update(zip(batch, vectors, strict=True))
        self._vectors.update(found)
        return np.array([found[picture] for picture in pictures])

    def mask(self, region: Region, make: bool) -> Mask | None:
        """The dataset's own, or else with `make` a rough one."""
        key = region.box, region.outline
        if region.outline and key not in self._masks:
            inside = region.outline.pixels(self.image.size)
            self._masks[key] = None if inside is None else Mask.of(inside)
        if (region.outline and self._masks[key]) or not make:
            return self._masks[key] if region.outline else None
        if (key := (region.box, None)) not in self._masks:
            segmenter = self.models.rough_segmenter()
            found = segmenter and segmenter.segment(self.image, self._for_masks, [region.box])[0]
            self._masks[key] = found if isinstance(found, Mask) else None
        return self._masks[key]

    @cached_property
    def _for_masks(self) -> Any:
        segmenter = self.models.rough_segmenter()
        return segmenter and segmenter.encode(self.image)

    def tokens(
        self, sources: Sequence[View | Contrast], turns: Sequence[Turn]
    ) -> list[list[list[float]]]:
        """`Engine.score`, for what has not been scored yet."""
        names = {source: _name(source) for source in sources}
        keys = [(name, turn) for name in names.values() for turn in turns]
        found = {key: self._scores[key] for key in keys if key in self._scores}
        if missing := [(s, t) for s in names for t in turns if (names[s], t) not in found]:
            shown = list(dict.fromkeys(source for source, _ in missing))
            new = list(dict.fromkeys(turn for _, turn in missing))
            for source, row in zip(shown, self.engine.score(shown, new), strict=True):
                scored = dict(zip(((names[source], turn) for turn in new), row, strict=True))
                found |= scored
                self._scores.update(scored)
        return [[found[names[source], turn] for turn in turns] for source in sources]

    def forget_scores(self) -> None:
        self._scores.clear()
        self._twin._scores.clear()

    def likelihoods(self, sources: Sequence[View | Contrast], turns: Sequence[Turn]) -> Floats:
        """Summed log-probabilities, of shape (sources, turns)."""
        sums = [[math.fsum(tokens) for tokens in row] for row in self.tokens(sources, turns)]
        return np.array(sums, dtype=float).reshape(len(sources), len(turns))

    def odds(self, shown: Sequence[View], questions: Sequence[str]) -> Floats:
        """The log-odds of "Yes" rather than "No" on each view: (views, questions)."""
        turns = [turn for question in questions for turn in self.yes_or_no(question)]
        scores = self.likelihoods(shown, turns)
        return scores[:, 0::2] - scores[:, 1::2]

    @staticmethod
    def yes_or_no(question: str, form: str = _YES_OR_NO) -> list[Turn]:
        return [Turn(form.format(question), text=word) for word in ("Yes", "No")]


def _name(source: View | Contrast | tuple[View, ...]) -> Hashable:
    """A key that does not keep the views alive."""
    if isinstance(source, Contrast):
        return _name(source.view), _name(source.against), source.alpha
    return tuple(view.key for view in source) if isinstance(source, tuple) else source.key


def softmax(scores: Floats) -> Floats:
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return shares
