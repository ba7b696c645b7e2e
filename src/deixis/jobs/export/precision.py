"""The lowest threshold at which a random review shows the expressions to be right often enough.

A few thresholds are fixed by the confidences alone, and each is tested on its part of the sample.
The test is a likelihood ratio, which keeps its level however often a user reviews more and tries
again (Ville's inequality).
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from deixis.core.errors import InputError
from deixis.core.words import counted
from deixis.report.quality import LEVEL
from deixis.report.review import Card, Review

# The shares of the expressions that the thresholds keep, each with its share of the risk.
_KEPT = {1.0: 0.6, 0.75: 0.15, 0.5: 0.15, 0.25: 0.1}
# The test bets that faults are these shares as common as the user allows.
_BETS = np.array([0.05, 0.3, 0.6])
# Numbers of further reviews to try, from none, in steps of at most 3%.
_MORE = np.unique(np.geomspace(1, 100_000, 400).astype(int)) - 1


class Outcome(NamedTuple):
    threshold: float | None
    """None if no threshold is shown to be enough."""
    more: int | None = None
    """Then about so many more reviews would do, if they go as those so far. None if none would."""


def choose(
    confidences: Sequence[float], sample: Sequence[tuple[float, bool]], precision: float
) -> Outcome:
    """`sample` has the confidence of each reviewed expression, and whether it was right."""
    ordered, risks = np.sort(confidences)[::-1], dict[float, float]()
    for share, risk in _KEPT.items():
        threshold = float(ordered[math.ceil(share * len(ordered)) - 1])
        risks[threshold] = risks.get(threshold, 0) + risk * (1 - LEVEL)
    needs = []
    for threshold, risk in risks.items():
        own = [right for confidence, right in sample if confidence >= threshold]
        wrong = (len(own) - sum(own)) * (1 + _MORE / max(len(own), 1))
        shown = _evidence(len(own) + _MORE - wrong, wrong, precision) >= -math.log(risk)
        if shown[0]:
            return Outcome(threshold)
        if shown.any():
            needs.append(math.ceil(_MORE[shown.argmax()] / np.mean(ordered >= threshold)))
    return Outcome(None, min(needs, default=None))


def _evidence(right: np.ndarray, wrong: np.ndarray, precision: float) -> np.ndarray:
    """In nats, against a share of right ones that is no more than `precision`."""
    gains = np.log((1 - _BETS * (1 - precision)) / precision)
    nats = np.outer(gains, right) + np.outer(np.log(_BETS), wrong)
    mixed: np.ndarray = np.logaddexp.reduce(nats, axis=0) - math.log(len(_BETS))
    return mixed


def threshold_for(
    review: Review, precision: float, wanted: Callable[[Card], bool], notes: list[str]
) -> float:
    """Among the expressions that are `wanted` in the export."""
    cards, decided = [*filter(wanted, review.cards.values())], review.decided()
    kept = [own for own in cards if own.key not in decided or decided[own.key].decision != "reject"]
    sure = sum(own.key in decided for own in kept)
    if sure >= precision * len(kept):
        notes.append(
            f"{sure:,} of {counted(len(kept), 'expression')} passed a review, so all are kept"
        )
        return 0
    sample = review.judged([*filter(wanted, review.sample())])
    pairs = [(own.said.confidence, own.right) for own in sample]
    threshold, more = choose([own.said.confidence for own in cards], pairs, precision)
    seen = (
        f"{sum(own.right for own in sample):,} of {len(sample):,} in the random sample were right"
    )
    if threshold is None:
        everything = math.ceil(precision * len(kept)) - sure
        count = min(more or everything, everything)
        remedy = f"review about {count:,} more in the random queue of deixis serve"
        if more is None:
            remedy = f"ask for less, or review {count:,} more, which leaves few enough unseen"
        raise InputError(f"`precision` {precision:g} is not shown yet, since {seen}; {remedy}")
    count = sum(own.key in decided or own.said.confidence >= threshold for own in kept)
    notes.append(
        f"{seen}. With {LEVEL:.0%} confidence, at least {precision:.1%} are right from a "
        f"confidence of {threshold:g} up, which keeps {count:,} of {len(cards):,} expressions"
    )
    return threshold
