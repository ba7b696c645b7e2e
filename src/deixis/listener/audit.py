"""Whether existing expressions lead to the boxes that they are filed under."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from deixis.core.options import Ranking
from deixis.core.regions import Region
from deixis.facts.scorer import ImageScorer
from deixis.facts.table import FactTable
from deixis.language import nouns
from deixis.listener import absence, evidence, landmarks, locate
from deixis.listener.evidence import Evidence, Query
from deixis.listener.landmarks import Finder, nothing
from deixis.results.listener import Audited, Soundness

# Nats against a box whose class the text does not name, when it names another box's. They rule
# nothing out, since people call a man "the red umbrella" and a cup "the glass".
_OTHER_CLASS = 2.0
# A fact that fails is often one that was misread or cannot be seen. So that such texts do not fill
# the top of the list, it leaves a box at least this share of its probability.
_MISJUDGED = 0.1


def audit(
    scorer: ImageScorer,
    said: Sequence[tuple[str, int]],
    regions: Sequence[Region],
    find: Finder = nothing,
) -> list[Audited]:
    """Check each text against the index of its box among all the image's `regions`."""
    by_rivals: dict[tuple[int, ...], list[int]] = {}
    for number, (text, target) in enumerate(said):
        by_rivals.setdefault(_candidates(text, target, regions), []).append(number)
    results: dict[int, Audited] = {}
    for indices, numbers in by_rivals.items():
        queries = [Query(said[n][0], indices.index(said[n][1])) for n in numbers]
        table = FactTable(scorer, [regions[index] for index in indices])
        gathered = evidence.gather(table, queries, landmarks.among(regions, find))
        for number, found in zip(numbers, gathered, strict=True):
            results[number] = _judged(table, *said[number], found, indices, regions)
    return [results[number] for number in range(len(said))]


class AuditedSet(NamedTuple):
    verdict: Soundness
    suspicion: float
    found: tuple[int, ...]


def audit_set(
    scorer: ImageScorer, text: str, targets: Collection[int], regions: Sequence[Region]
) -> AuditedSet:
    """Check a text that is said to be about several of the image's `regions`, or about none."""
    kept = [n for n, own in enumerate(regions) if n in targets or not own.crowd]
    located = locate.locate(scorer, text, [regions[index] for index in kept], Ranking())
    found = tuple(kept[index] for index in located.indices)
    if {*found} == {*targets}:
        return AuditedSet(Soundness.OK, 0, found)
    if not targets:  # It is the more suspect, the surer its best box has all its facts.
        best = FactTable(scorer, [regions[found[0]]])
        return AuditedSet(Soundness.WRONG_BOX, absence.weakest(best, text, 0).chance, found)
    shared = 2 * len({*found} & {*targets}) / (len(found) + len(targets))
    return AuditedSet(Soundness.WRONG_BOX if found else Soundness.NO_MATCH, 1 - shared, found)


def _candidates(text: str, target: int, regions: Sequence[Region]) -> tuple[int, ...]:
    own, head = nouns.spoken(regions[target].name), absence.head_of(text)

    def rival(region: Region) -> bool:
        if own is None or nouns.spoken(region.name) is None:
            return True
        return nouns.could_name(own, region) or nouns.named_by(head, region.name)

    return tuple(
        index
        for index, region in enumerate(regions)
        if index == target or (not region.crowd and rival(region))
    )


def _judged(
    table: FactTable,
    text: str,
    target: int,
    found: Evidence,
    indices: Sequence[int],
    regions: Sequence[Region],
) -> Audited:
    own, head, profile = indices.index(target), absence.head_of(text), table.profile
    names = [region.name for region in table.regions]
    named = np.array([nouns.named_by(head, name) or not nouns.spoken(name) for name in names])
    chances = found.chances(profile.listener, prior=_OTHER_CLASS * named)
    best = own if chances[own] >= chances.max() else int(chances.argmax())
    weakest = absence.weakest(table, text, own)
    failed = weakest.words if weakest.chance < profile.absent else None
    if failed:
        finding = Soundness.NO_MATCH if absence.failing(table, text, best) else Soundness.WRONG_BOX
    elif locate.leads(chances, own) and (not named.all() or locate.singles_out(table, found, own)):
        finding = Soundness.OK
    elif chances[best] >= locate.CLEAR_LEAD * chances[own]:
        finding = Soundness.WRONG_BOX
    else:
        finding = Soundness.AMBIGUOUS
    shown = float(np.clip(weakest.chance / (2 * profile.absent or 1e-9), _MISJUDGED, 1))
    rival = None
    if len(indices) > 1 and finding in (Soundness.WRONG_BOX, Soundness.AMBIGUOUS):
        rival = indices[max((i for i in range(len(indices)) if i != own), key=chances.__getitem__)]
    boxes = tuple(region.box for region in regions)
    return Audited(text, target, finding, 1 - float(chances[own]) * shown, rival, boxes, failed)
