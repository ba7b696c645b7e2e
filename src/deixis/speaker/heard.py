"""Whole phrases that a model wrote, kept if they lead the listener back to their object."""

import math
from collections.abc import Mapping, Sequence

from deixis.core.aspects import Aspect, Aspects
from deixis.core.errors import Refusal
from deixis.core.regions import Region
from deixis.facts import confidence
from deixis.language import clauses, positions, statements
from deixis.language.statements import Kind
from deixis.language.tagger import aspects_of
from deixis.listener import absence, evidence, landmarks, locate
from deixis.listener.evidence import Evidence, Query
from deixis.results.speaker import Declined, Expression, UsedFact
from deixis.speaker import places
from deixis.speaker.group import Group, listed

Said = Sequence[tuple[Aspects, str | Refusal]]
"""The aspects that were asked for, each with a phrase or the reason why there is none."""
Outcome = tuple[list[Expression], list[Declined]]


def check(group: Group, said: Mapping[Region, Said], least: float) -> dict[Region, Outcome]:
    """An expression goes under the aspects that its words turn out to use."""
    outcomes: dict[Region, Outcome] = {target: ([], []) for target in said}
    texts: dict[Query, Aspects] = {}
    for target, own in said.items():
        for asked, text in own:
            if isinstance(text, Refusal):
                outcomes[target][1].append(Declined(asked, text.reason))
            else:
                texts.setdefault(Query(text, group.members.index(target)), asked)
    gathered = evidence.gather(group.table, list(texts), landmarks.among(group.scene))
    for ((text, index), asked), found in zip(texts.items(), gathered, strict=True):
        assert index is not None
        kept, declined = outcomes[group.members[index]]
        if isinstance(judged := _judged(group, text, index, found, least), Refusal):
            declined.append(Declined(asked, judged.reason))
        else:
            kept.append(judged)
    return outcomes


def _judged(
    group: Group, text: str, index: int, found: Evidence, least: float
) -> Expression | Refusal:
    table, aspects, target = group.table, aspects_of(text), group.members[index]
    if Aspect.COLOR in aspects and group.colorless:
        return Refusal("the picture has no colors")
    if absence.failing(table, text, index):
        return Refusal(f'the speaker says "{text}", which the box does not show')
    chances = found.chances(table.profile.listener)
    chance, chances[index] = float(chances[index]), -1
    if not locate.singles_out(table, found, index):
        rival = listed([group.members[chances.argmax()]])
        return Refusal(f'the listener could take "{text}" for {rival}')
    reading = positions.read(text)
    if len(group.members) == 1 and not {*reading.cues} <= _sides(group, target):
        return Refusal(f'the speaker says "{text}", which is not clearly its place')
    facts = [own for own in absence.facts_about(text, target) if own.kind in table.profile.facts]
    # Boxes have judged its places, and its landmark if that set it apart from rivals.
    rest = reading.subject if found.signals["relation"].any() else reading.rest
    if clauses.unread(rest, facts, group.noun):
        facts.append(statements.as_written(group.subject, rest))
    used = [UsedFact(own.text, str(own.kind), table.chance(own, index)) for own in facts]
    used = [UsedFact(group.noun, str(Kind.CLASS), 1), *used]
    chance *= math.prod(own.probability for own in used)
    about = confidence.signals(chance, [own.kind for own in used], target.box)
    if (sure := confidence.of(table.profile, about)) < least:
        return Refusal(f'the speaker says "{text}", which is not sure enough')
    return Expression(text, aspects, sure, tuple(used))


def _sides(group: Group, target: Region) -> set[positions.Cue]:
    """Where an object without rivals is."""
    own = places.places(target, [], group.scorer.image.size, grounded=False, counting=False)
    return {cue for fact in own for cue in positions.read(f"thing {fact.text}").cues}
