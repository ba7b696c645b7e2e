"""CIDEr-D (Vedantam, Zitnick and Parikh 2015), with the conventions of COCO's scorer."""

import math
import re
from collections import Counter
from collections.abc import Sequence

ORDERS = (1, 2, 3, 4)
_SIGMA = 6

Gram = tuple[str, ...]


def tokens(text: str) -> list[str]:
    """Lower case, without punctuation. COCO's own tokenizer needs Java."""
    return re.findall(r"'s\b|\w+(?:-\w+)*", text.lower())


def grams(words: Sequence[str], order: int) -> Counter[Gram]:
    return Counter(tuple(words[i : i + order]) for i in range(len(words) - order + 1))


def cider(texts: Sequence[str], references: Sequence[Sequence[str]]) -> list[float]:
    """Each text's score against its references. Their mean is the published figure.

    An n-gram weighs by its rarity among all these references, so scores depend on the sample.
    """
    known = [[tokens(reference) for reference in own] for own in references]
    frequency = Counter(
        gram
        for own in known
        for gram in {gram for words in own for order in ORDERS for gram in grams(words, order)}
    )

    def vector(words: list[str], order: int) -> dict[Gram, float]:
        counts = grams(words, order).items()
        return {gram: n * math.log(len(known) / max(frequency[gram], 1)) for gram, n in counts}

    def likeness(said: list[str], true: list[str], order: int) -> float:
        ours, theirs = vector(said, order), vector(true, order)
        shared = sum(min(ours[gram], theirs[gram]) * theirs[gram] for gram in ours.keys() & theirs)
        norm = math.hypot(*ours.values()) * math.hypot(*theirs.values())
        penalty = math.exp(-((len(said) - len(true)) ** 2) / (2 * _SIGMA**2))
        return shared / norm * penalty if norm else 0.0

    return [
        10
        * sum(likeness(tokens(text), true, order) for true in own for order in ORDERS)
        / (len(ORDERS) * len(own))
        for text, own in zip(texts, known, strict=True)
    ]
