"""Which boxes a relation's landmarks are, and how well each candidate stands to them."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from deixis.core.regions import Region
from deixis.facts import geometry
from deixis.facts.geometry import Floats
from deixis.facts.scorer import ImageScorer, softmax
from deixis.facts.signals import Signals
from deixis.language import nouns, positions
from deixis.language.positions import Reading
from deixis.language.relations import RelationKind

Finder = Callable[[str], Sequence[Region]]
"""The objects, other than the candidates, that a noun could name."""

# Only the largest candidates for a landmark are tried, since each may cost a view.
_LARGEST = 4
# No candidate is ruled out, since the landmark meant may have no box.
_FLOOR = 0.03
_LEAN = 8.0


def nothing(noun: str) -> Sequence[Region]:
    return ()


def among(regions: Sequence[Region], otherwise: Finder = nothing) -> Finder:
    return lambda noun: [r for r in regions if nouns.named_by(noun, r.name)] or otherwise(noun)


def fit(
    scorer: ImageScorer, reading: Reading, candidates: Sequence[Region], find: Finder
) -> Floats | None:
    """The log of each candidate's fit. None without a relation, or if a landmark has no box."""
    if reading.relation is None:
        return None
    found = []
    for phrase in reading.relation.landmarks:
        if not (regions := _could_be(phrase, reading, candidates, find)):
            return None
        found.append((regions, _chances(scorer, phrase, regions)))
    boxes, size = [region.box for region in candidates], scorer.image.size
    first, *second = ([region.box for region in regions] for regions, _ in found)
    if reading.relation.kind is RelationKind.BETWEEN:
        fits = geometry.between(boxes, first, second[0], size) @ found[1][1]
    else:
        others = [[box != landmark for landmark in first] for box in boxes]
        fits = geometry.related(boxes, first, size, reading.relation.kind) * others
        fits /= fits.max(axis=0) + _FLOOR  # Where all are far, "next to" means the least far.
    logs: Floats = np.log(fits @ found[0][1] + _FLOOR)
    return logs


def _could_be(
    phrase: str, reading: Reading, candidates: Sequence[Region], find: Finder
) -> Sequence[Region]:
    own = nouns.head_phrase(reading.subject)
    fellows = [
        region
        for region in candidates
        if positions.is_fellow(phrase, region.name if nouns.spoken(region.name) else own)
    ]
    if fellows or not (head := nouns.head_phrase(positions.read(phrase).subject)):
        return fellows
    return sorted(find(head), key=lambda region: -region.box.area)[:_LARGEST]


def _chances(scorer: ImageScorer, phrase: str, regions: Sequence[Region]) -> Floats:
    reading, boxes = positions.read(phrase), [region.box for region in regions]
    scores: Floats = np.log([box.area for box in boxes]) * 0.7
    for cue in reading.cues:
        scores += _LEAN * geometry.lean(boxes, scorer.image.size, cue)
    subject = re.sub(r"\b(an)?other\b ?", "", reading.subject).strip()
    if len(boxes) > 1 and nouns.says_more(subject, [region.name for region in regions]):
        scores += Signals(scorer, regions).fit([nouns.without_article(subject)], range(len(boxes)))[
            0
        ]
    return softmax(scores)
