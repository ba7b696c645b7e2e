"""Propose phrases for each object, and keep those that lead the listener back to it."""

from collections.abc import Sequence

import numpy as np

from deixis.core.aspects import Aspect, Aspects
from deixis.core.records import Declined, Description, Expression, Region
from deixis.methods import listener
from deixis.methods.gallery import Gallery
from deixis.methods.geometry import Floats
from deixis.methods.speaker.claims import listed
from deixis.methods.speaker.group import Group, groups, is_visible, with_nouns
from deixis.methods.speaker.proposer import Proposal, Proposer

KEPT = 2
"""Expressions kept for each combination of aspects."""
_PAIRS = (
    (Aspect.COLOR, Aspect.LOCATION),
    (Aspect.LOCATION, Aspect.ACTION),
    (Aspect.COLOR, Aspect.ACTION),
    (Aspect.COLOR, Aspect.SHAPE),
)

Plan = dict[Aspects, list[Proposal] | str]
Outcome = tuple[list[Expression], list[Declined]]


def describe(
    gallery: Gallery,
    regions: Sequence[Region],
    by: Aspects | None = None,
    count: int | None = None,
) -> list[Description]:
    """Describe the first `count` regions (by default all), each against all the others.

    Every expression uses all aspects of `by`. By default each aspect is tried alone, and in a pair
    where it is true but not enough.
    """
    scene = with_nouns(gallery, regions)
    outcomes: dict[Region, Outcome] = {}
    for group in groups(gallery, scene, [r for r in scene[:count] if is_visible(r)]):
        proposer = Proposer(group)
        plans = {target: _plan(proposer, target, by) for target in group.targets}
        chances = _listen(group, list(plans.values()))
        outcomes |= {t: _outcome(group, t, plan, chances) for t, plan in plans.items()}

    descriptions = []
    for given, region in zip(regions[:count], scene, strict=False):
        reason = "it is a crowd, not one object" if region.crowd else "it is too small to describe"
        kept, declined = outcomes.get(region, ([], [Declined(by or tuple(Aspect), reason)]))
        kept.sort(key=lambda expression: -expression.confidence)
        label = given.label or region.label
        descriptions.append(Description(given.id, label, given.box, tuple(kept), tuple(declined)))
    return descriptions


def _plan(proposer: Proposer, target: Region, by: Aspects | None) -> Plan:
    if by is not None:
        return {by: proposer.propose(target, by)}
    plan: Plan = {(aspect,): proposer.propose(target, (aspect,)) for aspect in Aspect}
    for pair in _PAIRS:
        # Location can rescue a claim that fits rivals too. Other pairs must need each other.
        if all(isinstance(plan[aspect,], str) for aspect in pair if aspect is not Aspect.LOCATION):
            found = proposer.propose(target, pair)
            plan |= {} if isinstance(found, str) else {pair: found[:1]}
    return plan


def _listen(group: Group, plans: Sequence[Plan]) -> dict[str, Floats]:
    """The listener's probabilities over the visible members, for all the group's texts at once."""
    lists = [found for plan in plans for found in plan.values() if not isinstance(found, str)]
    texts = list(dict.fromkeys(proposal.text for found in lists for proposal in found))
    return dict(zip(texts, listener.rank(group.gallery, texts, group.visible), strict=True))


def _outcome(group: Group, target: Region, plan: Plan, chances: dict[str, Floats]) -> Outcome:
    index = group.visible.index(target)
    kept, declined = [], []
    for aspects, found in plan.items():
        if isinstance(found, str):
            declined.append(Declined(aspects, found))
        elif passed := [p for p in found if listener.leads(chances[p.text], index)]:
            kept += [
                Expression(p.text, aspects, p.belief * float(chances[p.text][index]))
                for p in passed[:KEPT]
            ]
        else:
            others = np.delete(chances[found[0].text], index)
            rival = [r for r in group.visible if r != target][int(others.argmax())]
            reason = f'the listener could take "{found[0].text}" for {listed([rival])}'
            declined.append(Declined(aspects, reason))
    return kept, declined
