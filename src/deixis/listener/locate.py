"""From words to a box."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

from deixis.core.errors import InputError
from deixis.core.options import Ranking
from deixis.core.regions import Region
from deixis.facts.geometry import Floats
from deixis.facts.scorer import ImageScorer, softmax
from deixis.facts.table import FactTable
from deixis.facts.visibility import is_visible
from deixis.language import nouns, plurals
from deixis.listener import evidence, landmarks, paper, several
from deixis.listener.absence import failing, head_of, weakest
from deixis.listener.evidence import Evidence, Query
from deixis.listener.landmarks import Finder, nothing
from deixis.results.listener import Candidate, Located, Verdict

if TYPE_CHECKING:
    from deixis.models.trained.grounders import Grounder

# The best box is found when it is this many times as likely as the next,
CLEAR_LEAD = 2.0
# and when the words alone favour it over every rival of at least this share of its area.
NOTICED = 0.25
# Where the best box lacks a fact, so many others are searched for one that likely has them all.
_OTHERS, _LIKELY = 3, 0.75


class _Finding(NamedTuple):
    chances: Floats
    verdict: Verdict
    failed: str | None = None
    several: tuple[int, ...] | None = None


def locate(
    scorer: ImageScorer,
    text: str,
    regions: Sequence[Region],
    ranking: Ranking,
    find: Finder = nothing,
) -> Located:
    return locate_all(scorer, [text], regions, ranking, find)[0]


def locate_all(
    scorer: ImageScorer,
    texts: Sequence[str],
    regions: Sequence[Region],
    ranking: Ranking,
    find: Finder = nothing,
) -> list[Located]:
    """Texts share their prompt's tokens. `find` supplies landmarks that are not among `regions`."""
    if not regions:
        return [Located(text, Verdict.ABSENT, ()) for text in texts]
    if ranking.method == "combined":
        findings = _by_all_evidence(scorer, texts, regions, find)
    else:
        findings = [
            _Finding(own, _clarity(own)) for own in _by_the_paper(scorer, texts, regions, ranking)
        ]

    def candidates(chances: Floats) -> tuple[Candidate, ...]:
        pairs = zip(regions, chances.tolist(), strict=True)
        return tuple(Candidate(region.box, chance, region.label) for region, chance in pairs)

    pairs = zip(texts, findings, strict=True)
    return [Located(text, own.verdict, candidates(own.chances), *own[2:]) for text, own in pairs]


def by_grounder(
    grounder: Grounder, image: Image.Image, texts: Sequence[str], regions: Sequence[Region] | None
) -> list[Located]:
    """One that was not trained on negatives calls a text absent only where there is no box."""

    def verdict(candidates: Sequence[Candidate]) -> Verdict:
        chances = np.array([candidate.probability for candidate in candidates])
        none = not candidates or (grounder.answers_none and chances.sum() < 1 / 2)
        return Verdict.ABSENT if none else _clarity(chances)

    ranked = zip(texts, grounder.rank(image, texts, regions), strict=True)
    return [Located(text, verdict(own), tuple(own)) for text, own in ranked]


def _clarity(chances: Floats) -> Verdict:
    return Verdict.FOUND if leads(chances, int(chances.argmax())) else Verdict.AMBIGUOUS


def leads(chances: Floats, index: int) -> bool:
    """Whether one candidate is clearly ahead of all others."""
    return bool(chances[index] >= CLEAR_LEAD * np.delete(chances, index).max(initial=0))


def singles_out(table: FactTable, found: Evidence, index: int) -> bool:
    """Like `leads`, but size alone does not settle which of two plain rivals "the dog" is."""
    weights, least = table.profile.listener, NOTICED * table.regions[index].box.area
    by_words = found.chances(weights, without=("size",))
    rivals = [i for i, own in enumerate(table.regions) if i != index and own.box.area >= least]
    return leads(found.chances(weights), index) and bool((by_words[rivals] < by_words[index]).all())


def _by_all_evidence(
    scorer: ImageScorer, texts: Sequence[str], regions: Sequence[Region], find: Finder
) -> list[_Finding]:
    parts = {text: _parts(text, regions) for text in texts}
    singular = [text for text, own in parts.items() if not own]
    findings = dict(zip(singular, _singly(scorer, singular, regions, find), strict=True))
    findings |= {t: _of_several(scorer, t, own, regions, find) for t, own in parts.items() if own}
    return [findings[text] for text in texts]


def _singly(
    scorer: ImageScorer, texts: Sequence[str], regions: Sequence[Region], find: Finder
) -> list[_Finding]:
    together: dict[tuple[int, ...], list[str]] = {}
    for text in dict.fromkeys(texts):
        together.setdefault(_running(text, regions), []).append(text)
    findings = {}
    for running, own in together.items():
        table = FactTable(scorer, [regions[index] for index in running])
        gathered = evidence.gather(table, [*map(Query, own)], landmarks.among(regions, find))
        for text, found in zip(own, gathered, strict=True):
            chances = np.zeros(len(regions))
            chances[list(running)] = found.chances(table.profile.listener)
            findings[text] = _Finding(chances, *_verdict(table, text, found))
    return [findings[text] for text in texts]


def _parts(text: str, regions: Sequence[Region]) -> Sequence[plurals.Part]:
    """Among people, "the blue jeans" and "the glasses" are one person."""
    parts = plurals.read(text)
    worn = len(parts) == 1 and nouns.is_worn(head := head_of(parts[0].text))
    return () if worn and not any(nouns.named_by(head, own.name) for own in regions) else parts


def _of_several(
    scorer: ImageScorer,
    text: str,
    parts: Sequence[plurals.Part],
    regions: Sequence[Region],
    find: Finder,
) -> _Finding:
    """The probabilities are those of its first part, said of one object."""
    if scorer.survey:
        running = sorted({index for own in parts for index in _running(own.text, regions)})
        table = FactTable(scorer, [regions[index] for index in running])
        chosen = {running[index] for index in several.by_survey(table, text)}
        chances = np.array([float(n in chosen or not chosen) for n in range(len(regions))])
        verdict, failed = (Verdict.FOUND, None) if chosen else (Verdict.ABSENT, text)
        return _Finding(chances / chances.sum(), verdict, failed, tuple(sorted(chosen)))
    chosen, singly = set(), _singly(scorer, [own.text for own in parts], regions, find)
    for part, one in zip(parts, singly, strict=True):
        if one.verdict is Verdict.ABSENT:
            own = set()
        elif part.number == 1:
            own = {int(one.chances.argmax())}
        else:
            running = list(_running(part.text, regions))
            table, around = (
                FactTable(scorer, [regions[n] for n in running]),
                landmarks.among(regions, find),
            )
            own = {running[index] for index in several.matches(table, part, around)}
        chosen = chosen - own if part.left_out else chosen | own
    if not chosen:
        return _Finding(singly[0].chances, Verdict.ABSENT, singly[0].failed or text)
    chances = np.where(np.isin(range(len(regions)), [*chosen]), singly[0].chances + 1e-9, 0)
    return _Finding(chances / chances.sum(), Verdict.FOUND, None, tuple(sorted(chosen)))


def _verdict(table: FactTable, text: str, found: Evidence) -> tuple[Verdict, str | None]:
    best, *others = np.argsort(-found.chances(table.profile.listener), kind="stable").tolist()
    if not (failed := failing(table, text, best)):
        return Verdict.FOUND if singles_out(table, found, best) else Verdict.AMBIGUOUS, None
    # Too little shows of a small box for it to fail, but it does not make a text present.
    seen = [index for index in others if is_visible(table.regions[index])][:_OTHERS]
    if any(weakest(table, text, index).chance > _LIKELY for index in seen):
        return Verdict.AMBIGUOUS, None
    return Verdict.ABSENT, failed


def _running(text: str, regions: Sequence[Region]) -> tuple[int, ...]:
    """Labels rule a box out only when the text names another box's class and not its own."""
    head = head_of(text)
    named = [nouns.named_by(head, region.name) for region in regions]
    return tuple(
        index
        for index, region in enumerate(regions)
        if named[index] or not any(named) or not nouns.spoken(region.name)
    )


def _by_the_paper(
    scorer: ImageScorer, texts: Sequence[str], regions: Sequence[Region], ranking: Ranking
) -> Floats:
    """Probabilities, of shape (texts, regions)."""
    boxes = [region.box for region in regions]
    if ranking.method == "detector":
        if any(region.score is None for region in regions):
            raise InputError(
                "`method='detector'` ranks the detector's own boxes; leave `boxes` out"
            )
        scores = np.log([[region.score or 0 for region in regions]] * len(texts))
    elif len(regions) == 1:
        scores = np.zeros((len(texts), 1))
    elif ranking.method == "overlay":
        scores = paper.outlined(scorer, texts, boxes)
    else:
        scores = paper.contrast(scorer, texts, boxes, ranking.equation, ranking.alpha)
    return softmax(scores)
