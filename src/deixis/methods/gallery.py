"""The views of one image, each encoded at most once."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from deixis.core import views
from deixis.core.boxes import Box
from deixis.core.masks import Area
from deixis.core.records import Region
from deixis.methods.geometry import Floats
from deixis.models.engine import Contrast, Engine, Turn, View

Edit = Callable[..., Image.Image]
"""A function of `core.views` or `core.overlays`."""

# Edited pictures are far larger than their features, so few exist at a time.
_PICTURES_AT_ONCE = 16


class Picture(NamedTuple):
    """How to make a view of any image."""

    edit: Edit
    areas: tuple[Area, ...] = ()

    def of(self, image: Image.Image) -> Image.Image:
        return self.edit(image, *self.areas)


WHOLE = Picture(views.whole)


class Gallery:
    """An image, and the engine that looks at it. The engine loads when a view is first needed."""

    def __init__(self, image: Image.Image, engine: Callable[[], Engine]) -> None:
        self.image = image
        self._engine = engine
        self._views: dict[Picture, View] = {}
        self._scores: dict[tuple[View | Contrast, Turn], list[float]] = {}

    @property
    def engine(self) -> Engine:
        return self._engine()

    @property
    def whole(self) -> View:
        return self.encoded([WHOLE])[0]

    def views(self, edit: Edit, boxes: Sequence[Box]) -> list[View]:
        """The image as `edit` changes it at each box."""
        return self.encoded([Picture(edit, (box,)) for box in boxes])

    def encoded(self, pictures: Sequence[Picture]) -> list[View]:
        new = [picture for picture in dict.fromkeys(pictures) if picture not in self._views]
        for start in range(0, len(new), _PICTURES_AT_ONCE):
            batch = new[start : start + _PICTURES_AT_ONCE]
            encoded = self.engine.encode([picture.of(self.image) for picture in batch])
            self._views.update(zip(batch, encoded, strict=True))
        return [self._views[picture] for picture in pictures]

    def crops(self, regions: Sequence[Region]) -> list[View]:
        return self.views(views.crop, [region.box for region in regions])

    def tokens(
        self, sources: Sequence[View | Contrast], turns: Sequence[Turn]
    ) -> list[list[list[float]]]:
        """`Engine.score`, for what has not been scored yet."""
        missing = [(s, t) for s in sources for t in turns if (s, t) not in self._scores]
        if missing:
            shown = list(dict.fromkeys(source for source, _ in missing))
            new = list(dict.fromkeys(turn for _, turn in missing))
            for source, row in zip(shown, self.engine.score(shown, new), strict=True):
                self._scores.update(zip(((source, turn) for turn in new), row, strict=True))
        return [[self._scores[source, turn] for turn in turns] for source in sources]

    def likelihoods(self, sources: Sequence[View | Contrast], turns: Sequence[Turn]) -> Floats:
        """Summed log-probabilities, of shape (sources, turns)."""
        sums = [[math.fsum(tokens) for tokens in row] for row in self.tokens(sources, turns)]
        return np.array(sums, dtype=float).reshape(len(sources), len(turns))

    def choose(self, shown: Sequence[View], choices: Sequence[Sequence[Turn]]) -> list[Floats]:
        """For each list of rival answers, their shares on each view: (views, answers)."""
        turns = [turn for choice in choices for turn in choice]
        scores = self.likelihoods(shown, turns)
        ends = np.cumsum([len(choice) for choice in choices], dtype=int)
        return [softmax(part) for part in np.split(scores, ends, axis=1)[:-1]]

    def agree(self, shown: Sequence[View], questions: Sequence[str]) -> Floats:
        """The chance of "Yes" rather than "No" on each view: (views, questions)."""
        chances: Floats = np.exp(-np.logaddexp(0, -self.odds(shown, questions)))
        return chances

    def odds(self, shown: Sequence[View], questions: Sequence[str]) -> Floats:
        """Like `agree`, as log-odds."""
        turns = [turn for question in questions for turn in self.yes_or_no(question)]
        scores = self.likelihoods(shown, turns)
        return scores[:, 0::2] - scores[:, 1::2]

    @staticmethod
    def yes_or_no(question: str) -> list[Turn]:
        return [Turn(f"{question} Answer yes or no.", text=word) for word in ("Yes", "No")]


def softmax(scores: Floats) -> Floats:
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return shares
