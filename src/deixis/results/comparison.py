"""Which words of a text made it win or lose against another."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

# In nats, for differing words where their likelihood does not explain the outcome.
_UNEXPLAINED = 1.5


class Scored(NamedTuple):
    words: Sequence[str]
    nats: Sequence[float]
    """Each word's guided log-probability, or zeros if the score was not made of them."""
    score: float


def weights(own: Scored, other: Scored) -> list[float]:
    """Above 0 for the words by which it wins, and below for those by which it loses.

    Only the words in which the texts differ count. Of several such places, the one that moved the
    likelihood most in the direction of the outcome counts most.
    """
    sign = (own.score > other.score) - (own.score < other.score)
    plain = ([word.lower().strip(".,") for word in text.words] for text in (other, own))
    places = [
        (range(start, end), sum(own.nats[start:end]) - sum(other.nats[first:last]))
        for kind, first, last, start, end in SequenceMatcher(
            None, next(plain), next(plain), False
        ).get_opcodes()
        if kind in ("replace", "insert")
    ]
    found, agreeing = [0.0] * len(own.words), any(sign * moved > 0 for _, moved in places)
    for indices, moved in places:
        for index in indices:
            found[index] = sign * (max(sign * moved, 0) if agreeing else _UNEXPLAINED)
    return found
