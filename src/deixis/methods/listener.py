"""From words to a box."""

from collections.abc import Sequence

import numpy as np

from deixis.core.errors import InputError
from deixis.core.options import Ranking
from deixis.core.records import Candidate, Located, Region, Verdict
from deixis.methods import evidence, nouns, positions
from deixis.methods.gallery import Gallery, softmax
from deixis.methods.geometry import Floats

# The best box is found when it is this many times as likely as the next.
CLEAR_LEAD = 2.0
# It is absent when no view of it gets this much belief that it shows what the text names.
PRESENT = 0.3


def locate(gallery: Gallery, text: str, regions: Sequence[Region], ranking: Ranking) -> Located:
    if not regions:
        return Located(text, Verdict.ABSENT, ())
    present = True
    if ranking.method != "combined":
        chances = _by_the_paper(gallery, text, regions, ranking)
    else:
        rest = positions.read(text).rest
        head = nouns.head_phrase(rest)
        named = [nouns.named_by(head, region.label) for region in regions]
        # Labels rule a box out only when the text names another box's class and not its own.
        running = [
            index
            for index, region in enumerate(regions)
            if named[index] or not any(named) or not nouns.spoken(region.label)
        ]
        chances = np.zeros(len(regions))
        chances[running] = rank(gallery, [text], [regions[index] for index in running])[0]
        best = int(chances.argmax())
        if not named[best] and evidence.says_more(rest, [regions[best].label]):
            present = evidence.presence(gallery, [rest], regions[best].box)[0] >= PRESENT

    verdict = Verdict.FOUND if leads(chances, int(chances.argmax())) else Verdict.AMBIGUOUS
    candidates = (
        Candidate(region.box, float(chance), region.label)
        for region, chance in zip(regions, chances, strict=True)
    )
    return Located(text, verdict if present else Verdict.ABSENT, tuple(candidates))


def _by_the_paper(
    gallery: Gallery, text: str, regions: Sequence[Region], ranking: Ranking
) -> Floats:
    boxes = [region.box for region in regions]
    if ranking.method == "detector":
        if any(region.score is None for region in regions):
            raise InputError("--method detector ranks the detector's own boxes; leave --box out")
        scores = np.log([region.score or 0 for region in regions])
    elif len(regions) == 1:
        scores = np.zeros(1)
    elif ranking.method == "overlay":
        scores = evidence.outlined(gallery, [text], boxes)[0]
    else:
        scores = evidence.contrast(gallery, [text], boxes, ranking.equation, ranking.alpha)[0]
    return softmax(scores)


def rank(gallery: Gallery, texts: Sequence[str], regions: Sequence[Region]) -> Floats:
    """The probability of each region for each text, by all the evidence: (texts, regions)."""
    if len(regions) == 1:
        return np.ones((len(texts), 1))
    boxes, labels = [region.box for region in regions], [region.label for region in regions]
    readings = [positions.read(text) for text in texts]
    phrases = list(dict.fromkeys(r.rest for r in readings if evidence.says_more(r.rest, labels)))
    seen = (
        dict(zip(phrases, evidence.looks(gallery, phrases, boxes), strict=True)) if phrases else {}
    )
    nothing = np.zeros((len(boxes), 2))
    size = gallery.image.size
    return np.array(
        [evidence.weigh(seen.get(r.rest, nothing), r.cues, boxes, size) for r in readings]
    )


def leads(chances: Floats, index: int) -> bool:
    """Whether one candidate is clearly ahead of all others."""
    return bool(chances[index] >= CLEAR_LEAD * np.delete(chances, index).max(initial=0))
