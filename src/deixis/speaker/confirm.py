"""With a model that surveys the picture: what rests on boxes, or on its own words, is read back.

Boxes can be wrong about "the leftmost bear", as when three of them are on parts of one. Such a
model can tell, in the request in which it verifies the facts.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from deixis.core.regions import Region
from deixis.facts import confidence
from deixis.language import statements
from deixis.language.statements import BY_BOXES, Fact, Kind
from deixis.results.speaker import Expression, UsedFact
from deixis.speaker.choose import Chooser
from deixis.speaker.group import Group
from deixis.speaker.verify import NOTICED


def by_boxes_alone(group: Group, target: Region, least: float) -> list[Fact]:
    """The phrases to read back that are known before any fact is verified."""
    chooser = Chooser(group, target, [], least)
    return [*filter(None, (_to_read(group, chooser.facts[own.text]) for own in chooser.fewest()))]


def expect(group: Group, phrases: Iterable[Sequence[Fact]]) -> None:
    group.table.expect(filter(None, (_to_read(group, own) for own in phrases)))


def confirmed(
    group: Group, target: Region, said: Iterable[tuple[Expression, Sequence[Fact]]], least: float
) -> list[Expression]:
    """A place that was not read back is left out, since asking would take a request of its own."""
    kept = []
    for expression, facts in said:
        whole = _to_read(group, facts)
        if not whole:
            kept.append(expression)
        elif group.table.has_asked(whole):
            sure = min(expression.confidence, _confidence(group, target, whole))
            kept += [replace(expression, confidence=sure)] * (sure >= least)
    return kept


def last_resort(
    group: Group, target: Region, whole: Fact, kept: Sequence[Expression], least: float
) -> list[Expression]:
    """The model's own phrase, where facts gave nothing, or nothing without a place."""
    placed = all("location" in own.aspects for own in kept)
    needed = not kept or (placed and "location" not in whole.aspects)
    if not needed or (sure := _confidence(group, target, whole)) < least:
        return []
    chance = group.table.chance(whole, group.members.index(target))
    used = (UsedFact(whole.text, str(whole.kind), chance),)
    return [Expression(f"the {whole.text}", whole.aspects, sure, used)]


def _to_read(group: Group, facts: Sequence[Fact]) -> Fact | None:
    """Without "man" or "woman", which is verified apart."""
    if not any(own.kind in BY_BOXES for own in facts):
        return None
    rest = [own for own in facts if own.kind is not Kind.PERSON]
    return statements.as_written(group.noun, statements.phrase(group.noun, rest))


def _confidence(group: Group, target: Region, whole: Fact) -> float:
    index = group.members.index(target)
    areas = np.array([np.inf if own.crowd else own.box.area for own in group.members])
    fits = group.table.chances(whole) * np.minimum(areas / target.box.area / NOTICED, 1)
    chance = group.table.chances(whole)[index] * np.prod(1 - np.delete(fits, index))
    kinds = [Kind.PHRASE] * (whole.kind is Kind.PHRASE)
    return confidence.of(group.table.profile, confidence.signals(float(chance), kinds, target.box))
