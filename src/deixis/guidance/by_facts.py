"""VQ², a baseline of the CRG paper's Table 3: a text as facts, each checked in its own region.

Its facts are the noun phrases, and the words that join each to the next.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.special import expit

from deixis.core.boxes import Box
from deixis.core.errors import NotOfferedError
from deixis.core.options import Ranking, Scoring
from deixis.core.regions import Region
from deixis.facts.proposals import Proposals
from deixis.facts.scorer import WHOLE, ImageScorer, ViewRecipe
from deixis.guidance.likelihood import question
from deixis.imaging import views
from deixis.imaging.masks import Area, box_of
from deixis.listener import grounding
from deixis.results.guidance import Fit, Scores


def score(
    scorer: ImageScorer,
    proposals: Proposals,
    texts: Sequence[str],
    areas: Sequence[Area],
    scoring: Scoring,
) -> Scores:
    if not scorer.models.gives_likelihoods():
        raise NotOfferedError("`by='facts'` needs a model that scores given texts; use `by='yes'`")
    fits = tuple(_fit(scorer, proposals, text, areas) for text in texts)
    found = grounding.regions_of(phrase for own in fits for phrase in own.phrases)
    return Scores(fits, tuple(areas) or found, replace(scoring, alpha=0))


def _fit(scorer: ImageScorer, proposals: Proposals, text: str, areas: Sequence[Area]) -> Fit:
    """The mean chance of "Yes". A fact about a thing without a region is put to the whole image."""
    given = [Region(number, box_of(area)) for number, area in enumerate(areas, 1)] or None
    phrases = grounding.ground(scorer, proposals, text, Ranking(), given)

    def odds(words: str, boxes: tuple[Box, ...]) -> float:
        shown = ViewRecipe(views.crop, boxes) if boxes else WHOLE
        return float(scorer.odds(scorer.encoded([shown]), [question(words)])[0, 0])

    things = [odds(own.text + own.details, own.boxes) for own in phrases]
    links = [
        odds(
            text[first.span[0] : second.span[1]],
            first.boxes and second.boxes and first.boxes + second.boxes,
        )
        for first, second in pairwise(phrases)
    ]
    score = float(np.mean(expit([*things, *links] or [odds(text, ())])))
    judged = (replace(own, evidence=nats) for own, nats in zip(phrases, things, strict=True))
    return Fit(text, score, score, None, (), tuple(judged))
