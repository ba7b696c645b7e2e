"""What the speaker has found to be true, from which sets and negatives are made."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deixis.core.aspects import Aspects
from deixis.core.regions import Region
from deixis.facts.geometry import Floats
from deixis.language import plurals
from deixis.language.statements import Fact, Kind, phrase
from deixis.results.speaker import UsedFact
from deixis.speaker.group import Group
from deixis.speaker.verify import NOTICED


class Truth(NamedTuple):
    """Facts that fit some of a group's members, and no other."""

    group: Group
    regions: tuple[Region, ...]
    facts: tuple[Fact, ...]
    confidence: float
    counted: bool = False

    @property
    def text(self) -> str:
        if len(self.regions) == 1:
            return phrase(self.group.noun, self.facts)
        count = len(self.regions) if self.counted else None
        return plurals.of_several(self.group.plural, self.facts, count)

    @property
    def aspects(self) -> Aspects:
        return tuple(dict.fromkeys(aspect for fact in self.facts for aspect in fact.aspects))

    def used(self, chances: Sequence[float]) -> tuple[UsedFact, ...]:
        own = [UsedFact(f.text, str(f.kind), p) for f, p in zip(self.facts, chances, strict=True)]
        named = any(fact.kind in (Kind.PERSON, Kind.NOUN) for fact in self.facts)
        return tuple(own if named else [UsedFact(self.group.noun, str(Kind.CLASS), 1), *own])


def fitting(group: Group, fact: Fact, area: float) -> Floats:
    """The chance that each member fits, for a reader who looks at objects of that area.

    Nothing is known of a speck, which is as likely to fit as not, if it is noticed.
    """
    table = group.table
    areas = np.array([np.inf if own.crowd else own.box.area for own in group.members])
    unknown = np.minimum(areas / area / NOTICED, 1) / 2
    return np.where(np.isin(np.arange(len(areas)), table.shown), table.chances(fact), unknown)
