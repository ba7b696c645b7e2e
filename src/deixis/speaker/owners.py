"""An object told by the person who wears or holds it: "the helmet of the man in the red jacket"."""

from collections.abc import Callable, Iterator

import numpy as np

from deixis.core.regions import Region
from deixis.facts.visibility import is_visible
from deixis.language import nouns, statements
from deixis.language.statements import Fact, Kind, Slot
from deixis.results.speaker import Expression
from deixis.speaker.choose import Claim
from deixis.speaker.group import Group
from deixis.speaker.relations import may_have

Introduce = Callable[[Region], Expression | None]
"""The shortest expression for a person, if there is one."""


def claims(group: Group, target: Region, people: Group, introduce: Introduce) -> Iterator[Claim]:
    """A rival fits too if it so much as touches that person's box."""
    holders = [n for n, own in enumerate(people.members) if may_have(own, target)]
    if len(holders) != 1 or not is_visible(owner := people.members[holders[0]]):
        return
    fits = np.array([float(rival.box.overlap(owner.box) > 0) for rival in group.rivals(target)])
    if fits.all():
        return
    part = nouns.is_body_part(group.noun)
    chance = 1 if part else people.table.chance(statements.having(group.noun), holders[0])
    if chance >= 1 / 2 and (said := introduce(owner)):
        lead = "of" if part or nouns.is_worn(group.noun) else "held by"
        fact = Fact(Kind.OWNER, ((Slot.RELATION, f"{lead} {said.text}"),), said.aspects)
        yield Claim(fact, chance * said.confidence, fits)
