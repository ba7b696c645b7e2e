"""What speaks for a fact about an object. These are raw measures, which a profile weighs."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.special import logsumexp

from deixis.core.regions import Region
from deixis.facts import served_signals
from deixis.facts.geometry import Floats
from deixis.facts.own_pixels import OwnPixels
from deixis.facts.scorer import ImageScorer, ViewRecipe
from deixis.facts.visibility import smallness
from deixis.imaging import views
from deixis.language import nouns
from deixis.language.statements import Test
from deixis.models.protocol import Turn, View

FULL = "yes", "choice", "wording"
"""The signals that need the model."""

# Cosines are multiplied by this, as SigLIP and CLIP multiply theirs, to be nats.
_SCALE = 100
# No single signal counts for more than this many nats, however sure a model is.
_MOST = 8


class Signals:
    """Of some rivals, each seen without the others."""

    def __init__(self, scorer: ImageScorer, regions: Sequence[Region]) -> None:
        self._scorer, self._regions = scorer, regions
        pixels = OwnPixels(scorer, regions)
        self._picture, self._colors = cache(pixels.picture), cache(pixels.colors)

    def fit(self, captions: Sequence[str], indices: Sequence[int]) -> Floats:
        """By the dual encoder, in nats: (captions, regions)."""
        return self._fit(captions, [self._picture(index) for index in indices])

    def contrast(self, caption: str, indices: Sequence[int]) -> Floats:
        """CRG's by the dual encoder: each box alone on black, against the picture without it."""
        alone, without = (
            self._fit([caption], [ViewRecipe(edit, (self._regions[n].box,)) for n in indices])[0]
            for edit in (views.isolate, views.blackout)
        )
        gains: Floats = alone - without
        return gains

    def _fit(self, captions: Sequence[str], pictures: Sequence[ViewRecipe]) -> Floats:
        texts = self._scorer.models.encoder().texts([f"a photo of {c}.".lower() for c in captions])
        nats: Floats = _SCALE * (texts @ self._scorer.vectors(pictures).T).astype(float)
        return nats

    def quick(self, test: Test, indices: Sequence[int]) -> dict[str, Floats]:
        """By the dual encoder, the caption's `likeness` beyond the bare noun's, its `lead` over the
        alternatives, and how plainly the noun `shows`. And the `pixels` in the color, and how
        `small` the box is. A model that surveys the picture says instead whether it `fits`."""
        found = {"small": np.array([smallness(self._regions[index].box) for index in indices])}
        if survey := self._scorer.survey:
            self._scorer.models.tell_if_cautious()
            return found | {"fits": survey.nats(test, self._regions, indices)}
        captions = [test.caption, nouns.with_article(test.noun)]
        captions += [test.frame.replace("{}", own) for own in test.choices if test.frame]
        own, bare, *others = self.fit(captions, indices)
        found |= {"likeness": (own - bare).clip(-_MOST, _MOST), "shows": bare - _MOST}
        if others:
            found["lead"] = _odds(np.array(others), test)
        if test.colors:
            shares = [min(self._colors(index)[c] for c in test.colors) for index in indices]
            found["pixels"] = np.log(10 * np.array(shares) + 0.05)
        return found

    def full(self, tests: Sequence[Test], indices: Sequence[int]) -> list[dict[str, Floats]]:
        """For each test, the model's odds of `yes`, and those against the alternatives (`choice`)
        or else how readily it finds that `wording`. NaN where it gave no answer."""
        if self._scorer.survey:
            return [{} for _ in tests]
        if served := self._scorer.models.served():
            measured = served_signals.measure(served, tests, self.views(indices))
            for test, own in zip(tests, measured, strict=True):
                own |= {"yes": own["yes"].clip(-_MOST, _MOST)} if "yes" in own else {}
                own |= {"choice": _odds(own.pop("choices"), test)} if test.choices else {}
            return measured
        turns = list(dict.fromkeys(turn for test in tests for turn in _turns(test)))
        rows = self._scorer.rough.tokens(self.views(indices), turns)
        tokens = {turn: [row[number] for row in rows] for number, turn in enumerate(turns)}

        def of(test: Test) -> dict[str, Floats]:
            sums = np.array([[*map(math.fsum, tokens[turn])] for turn in _turns(test)])
            found = {}
            if test.question:
                found["yes"], sums = (sums[0] - sums[1]).clip(-_MOST, _MOST), sums[2:]
            if test.choices:
                found["choice"] = _odds(sums, test)
            elif test.answers:
                # A longer text is less likely, though less than in proportion to its length.
                length = len(tokens[_turns(test)[-1]][0])
                found["wording"] = (sums[0] / math.sqrt(length) + _MOST / 2).clip(-2 * _MOST)
            return found

        return [of(test) for test in tests]

    def views(self, indices: Sequence[int]) -> list[View]:
        self._scorer.models.tell_if_cautious()
        side = self._scorer.models.profile().crop_side
        return self._scorer.rough.encoded([self._picture(n)._replace(side=side) for n in indices])


def _turns(test: Test) -> list[Turn]:
    # The instruction goes first, where all questions share its tokens.
    asked = ImageScorer.yes_or_no(test.question, "Answer yes or no. {}") if test.question else []
    return [*asked, *(Turn(test.prompt, test.stem, own) for own in test.choices or test.answers)]


def _odds(scores: Floats, test: Test) -> Floats:
    """Of the test's answers against its other choices, from scores of shape (choices, regions)."""
    true = np.isin(test.choices, test.answers)
    if len(test.colors) > 1:  # Each of two colors must show, so the weaker decides.
        own = scores[np.isin(test.choices, test.colors)].min(axis=0)
    else:
        own = logsumexp(scores[true], axis=0)
    rest = logsumexp(scores[~true], axis=0) if not true.all() else np.log(1e-9 - np.expm1(own))
    odds: Floats = (own - rest).clip(-_MOST, _MOST)
    return odds
