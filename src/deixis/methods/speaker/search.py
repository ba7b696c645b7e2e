"""Propose phrases for each object, and keep those that lead the listener back to it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from deixis.core.aspects import Aspect, Aspects
from deixis.core.records import Declined, Description, Expression, Region
from deixis.core.speaking import Speaking
from deixis.core.visibility import A_CROWD, TOO_SMALL, is_placeable
from deixis.methods import evidence, landmarks, listener
from deixis.methods.evidence import Heard
from deixis.methods.gallery import Gallery
from deixis.methods.speaker import beams, prompted
from deixis.methods.speaker.claims import listed
from deixis.methods.speaker.group import Group, groups, with_nouns
from deixis.methods.speaker.proposer import Plan, Proposer
from deixis.models.speakers import Speaker

KEPT = 2
"""Expressions kept for each combination of aspects."""
_JOINED = (
    (Aspect.LOCATION, Aspect.ACTION),
    (Aspect.COLOR, Aspect.ACTION),
    (Aspect.COLOR, Aspect.SHAPE),
)

Outcome = tuple[list[Expression], list[Declined]]
Heeded = dict[tuple[Region, str], float | Region]
"""For a target and a text, the listener's probability, or the rival that it could take instead."""


def describe(
    gallery: Gallery,
    regions: Sequence[Region],
    speaking: Speaking,
    count: int | None = None,
    speaker: Speaker | None = None,
) -> list[Description]:
    """Describe the first `count` regions (by default all), each against all the others.

    `speaker` is the model that `speaking` names, if it names one.
    """
    scene = with_nouns(gallery, regions)
    outcomes: dict[Region, Outcome] = {}
    for group in groups(gallery, scene, [r for r in scene[:count] if is_placeable(r)]):
        if speaker:
            plans = prompted.plans(speaker, group, speaking)
        else:
            proposer = Proposer(group, speaking)
            plans = {t: _plan(proposer, group, t, speaking) for t in (*group.targets, *group.small)}
        heard = listen(group, plans)
        most = speaking.beams or (1 if speaking.sample else KEPT)
        outcomes |= {t: _outcome(t, plan, heard, most) for t, plan in plans.items()}

    uses = Counter(e.text for kept, _ in outcomes.values() for e in kept)
    descriptions = []
    for given, region in zip(regions[:count], scene, strict=False):
        reason = A_CROWD if region.crowd else TOO_SMALL
        kept, declined = outcomes.get(
            region, ([], [Declined(speaking.by or speaking.aspects, reason)])
        )
        shared = [e for e in kept if uses[e.text] > 1]
        declined += [Declined(e.aspects, f'"{e.text}" fits another object too') for e in shared]
        kept = sorted((e for e in kept if e not in shared), key=lambda e: -e.confidence)
        label = given.label or region.label
        descriptions.append(Description(given.id, label, given.box, tuple(kept), tuple(declined)))
    return descriptions


def _plan(proposer: Proposer, group: Group, target: Region, speaking: Speaking) -> Plan:
    if speaking.beams:
        return (
            {(): TOO_SMALL} if target in group.small else beams.plan(group, target, speaking.beams)
        )
    if speaking.by or speaking.sample:
        sets = [speaking.by] if speaking.by else speaking.draw(f"{target.id} {target.box}")
        return {aspects: proposer.propose(target, aspects) for aspects in sets}

    plan: Plan = {(aspect,): proposer.propose(target, (aspect,)) for aspect in speaking.aspects}

    def join(aspects: Aspects) -> None:
        if not isinstance(found := proposer.propose(target, aspects), str):
            plan[aspects] = found[:1]

    join((Aspect.COLOR, Aspect.LOCATION))  # The pair that people use most, needed or not.
    own = [(first, a.name) for a in speaking.custom for first in (Aspect.LOCATION, Aspect.COLOR)]
    for pair in (*_JOINED, *own):
        # Location can rescue a claim that fits rivals too. Other pairs must need each other.
        if all(isinstance(plan[aspect,], str) for aspect in pair if aspect != Aspect.LOCATION):
            join(pair)
    if all(isinstance(found, str) for found in plan.values()):
        join((Aspect.LOCATION, Aspect.SHAPE))
        join((Aspect.COLOR, Aspect.LOCATION, Aspect.ACTION))
    placeless = (found for aspects, found in plan.items() if Aspect.LOCATION not in aspects)
    if all(isinstance(found, str) for found in placeless):
        plan |= {} if isinstance(plain := proposer.plainly(target), str) else {(): plain}
    return plan


def listen(group: Group, plans: dict[Region, Plan]) -> Heeded:
    """All the group's texts at once. Those of small objects are about place, and need no model."""
    heeded: Heeded = {}
    boxed = [member for member in group.members if not member.crowd]
    for targets, members in ((group.targets, group.visible), (group.small, boxed)):
        lists = [(t, found) for t in targets for found in plans[t].values()]
        said = [(t, p.text) for t, found in lists if not isinstance(found, str) for p in found]
        heard = [Heard(text, members.index(target)) for target, text in said]
        # Rivals of another class, such as "man" beside "person", are not told apart by name.
        named = [replace(member, label=group.noun) for member in members]
        tables = evidence.gather(group.gallery, heard, named, landmarks.among(group.scene))
        for (target, text), table in zip(said, tables, strict=True):
            chances, index = evidence.weigh(table), members.index(target)
            if listener.singles_out(table, members, index):
                heeded[target, text] = float(chances[index])
            else:
                chances[index] = -1
                heeded[target, text] = members[int(chances.argmax())]
    return heeded


def _outcome(target: Region, plan: Plan, heard: Heeded, most: int) -> Outcome:
    kept: dict[str, Expression] = {}
    declined = []
    for aspects, found in plan.items():
        if isinstance(found, str):
            declined.append(Declined(aspects, found))
            continue
        passed = [
            Expression(p.text, aspects, p.belief * chance)
            for p in found
            if isinstance(chance := heard[target, p.text], float)
        ]
        kept |= {e.text: e for e in passed[:most] if e.text not in kept}
        if not passed and isinstance(rival := heard[target, found[0].text], Region):
            reason = f'the listener could take "{found[0].text}" for {listed([rival])}'
            declined.append(Declined(aspects, reason))
    return list(kept.values()), declined
