"""Expressions for several objects. Their ids are all that fit, so one doubt silences them."""

import math
import random
from collections.abc import Collection, Iterator, Sequence
from itertools import permutations

import numpy as np

from deixis.core.regions import Region
from deixis.facts import confidence
from deixis.facts.geometry import MARGIN, span_of
from deixis.facts.look_alikes import shows_gaps
from deixis.facts.visibility import is_visible
from deixis.language import nouns, statements
from deixis.language.statements import Fact, Kind, Slot, by_boxes
from deixis.results.speaker import SetExpression
from deixis.speaker import places, propose, verify
from deixis.speaker.group import Group
from deixis.speaker.truths import Truth, fitting

MOST = 4
"""For one noun in one picture."""
# The model is asked about a fact on every member, so only in groups this small, and for the few
# facts that the dual encoder finds likeliest to divide them.
_SMALL_GROUP, _TRIED = 8, 2
_MOST_COUNTED = 5
# The members of a row differ in height by at most this share of their own.
_LEVEL = 0.5
_WITHIN = 0.9


class Sets:
    """Of one group. `boxed` are the objects that an expression may be filed under."""

    def __init__(self, group: Group, boxed: Collection[Region], least: float) -> None:
        # Doubtful sets are less often right than their confidence says, so the bar is higher.
        self._group, self._least = group, least + (1 - least) / 4
        self._boxed = [own for own in group.members if own in boxed and not own.crowd]
        self._draws = random.Random(str([own.box for own in group.members]))
        self.truths: list[Truth] = []

    def expressions(self, facts: Sequence[Fact], said: Sequence[Truth]) -> list[SetExpression]:
        """`facts` are to be tried, and `said` are the expressions of single members."""
        if len(self._boxed) < 2 or self._is_boxed_twice():
            return []
        by_looks, everyone = list(self._by_looks(facts)), list(self._all())
        found = [*by_looks[:2], *[*self._by_place()][:2], *everyone]
        sure = [(truth, chances) for truth, chances in found if truth.confidence >= self._least]
        # "The two leftmost" is the likeliest to be wrong, so it is said only for want of others.
        kept = [own for own in sure if not any(f.kind is Kind.RANK for f in own[0].facts)] or sure[
            :1
        ]
        self.truths = [truth for truth, _ in kept][:MOST]
        worded = [
            SetExpression(t.text, _ids(t.regions), t.confidence, t.aspects, t.used(chances))
            for t, chances in kept
        ]
        return [*worded, *(self._all_but(everyone[0][0], said) if everyone else ())][:MOST]

    def _is_boxed_twice(self) -> bool:
        """People stand before each other, but a thing within another's box is often that thing."""
        pairs = permutations((own.box for own in self._boxed), 2)
        return self._group.noun != "person" and any(
            one.overlap(other) > _WITHIN * one.area for one, other in pairs
        )

    def _truth(
        self, regions: Sequence[Region], facts: Sequence[Fact], chance: float, counted: bool = False
    ) -> Truth:
        countable = len(regions) <= _MOST_COUNTED and all(map(is_visible, regions))
        about = confidence.of_a_set(chance, [own.kind for own in facts], [r.box for r in regions])
        sure = confidence.of(self._group.table.profile, about)
        counted = counted or (countable and self._draws.random() < 1 / 2)
        return Truth(self._group, tuple(regions), tuple(facts), sure, counted)

    def _all(self) -> Iterator[tuple[Truth, list[float]]]:
        if len(self._boxed) == len(self._group.members):
            yield self._truth(self._boxed, (), 1), []

    def _all_but(self, everyone: Truth, said: Sequence[Truth]) -> Iterator[SetExpression]:
        """ "Everyone but the man in blue", if no other expression has those objects."""
        taken = [{*own.regions} for own in self.truths]
        # By its looks before its place, and without a landmark, which "but" might seem to reach.
        plain = (own for own in said if not any(f.fills(Slot.RELATION) for f in own.facts))
        for one in sorted(plain, key=lambda own: ("location" in own.aspects, -own.confidence)):
            rest = [region for region in everyone.regions if region not in one.regions]
            sure = everyone.confidence * one.confidence
            if len(rest) > 1 and {*rest} not in taken and sure >= self._least:
                noun, table = self._group.noun, self._group.table
                lead = "everyone" if noun == "person" else f"all the {self._group.plural}"
                index = self._group.members.index(one.regions[0])
                used = one.used([table.chances(f)[index] if f.test else 1 for f in one.facts])
                yield SetExpression(f"{lead} but {one.text}", _ids(rest), sure, one.aspects, used)
                return

    def _by_looks(self, facts: Sequence[Fact]) -> Iterator[tuple[Truth, list[float]]]:
        group, table = self._group, self._group.table
        area = min(own.box.area for own in self._boxed)

        def divided(fact: Fact) -> tuple[list[Region], float, float]:
            """Those that it fits, and the chances that it fits them all, and just them."""
            likely = table.chances(fact) >= 1 / 2
            regions = [own for own, fits in zip(group.members, likely, strict=True) if fits]
            # Of all the members, "the red cups" would say no more than "the cups".
            if not (1 < len(regions) < len(group.members) and {*regions} <= {*self._boxed}):
                return [], 0, 0
            row = fitting(group, fact, min((own.box.area for own in regions), default=area))
            return regions, float(row[likely].prod()), float(np.maximum(row, 1 - row).prod())

        hopeful = [own for own in dict.fromkeys(facts) if divided(own)[0]]
        hopeful.sort(key=lambda own: -divided(own)[2])
        if not group.scorer.survey:
            hopeful = hopeful[:_TRIED]
            if len(table.shown) <= _SMALL_GROUP:
                table.settle((fact, index) for fact in hopeful for index in table.shown)
        seen: list[list[Region]] = []
        for fact in hopeful:
            regions, true, exact = divided(fact)
            if regions and regions not in seen:
                seen.append(regions)
                yield self._truth(regions, [fact], exact), [true]

    def _by_place(self) -> Iterator[tuple[Truth, list[float]]]:
        group, size = self._group, self._group.scorer.image.size
        grounded, found = nouns.can_act(group.noun), list[tuple[list[Region], Fact]]()
        near = [own for own in self._boxed if places.is_near(own.box, size)]
        if (rest := _others(group, near)) and all(
            places.is_far_behind(far, own.box, size) for own in near for far in rest
        ):
            found.append((near, by_boxes(Kind.DEPTH, Slot.PLACE, "in the foreground")))
        for side in ("left", "right") if grounded else ("left", "right", "top", "bottom"):
            found += self._at(side)
        self._draws.shuffle(found)
        seen: list[set[Region]] = []
        for regions, fact in sorted(found, key=lambda own: own[1].kind is Kind.RANK):
            if len(regions) > 1 and {*regions} not in seen:
                seen.append({*regions})
                ordered = [own for own in self._boxed if own in regions]
                yield self._truth(ordered, [fact], 1, counted=fact.fills(Slot.ORDER)), [1]

    def _at(self, side: str) -> Iterator[tuple[list[Region], Fact]]:
        group = self._group
        spans = {own: span_of(own, group.scorer.image.size, side) for own in group.members}
        ordered = sorted(self._boxed, key=lambda own: spans[own].centre)
        complete = not any(map(shows_gaps, group.members))

        def lead(some: Sequence[Region]) -> float:
            """By how much they are all beyond all the others."""
            rest = _others(group, some)
            if not rest or not all(spans[some[-1]].precedes(spans[own]) for own in rest):
                return -math.inf
            return min(spans[own].centre for own in rest) - spans[some[-1]].centre

        half = [own for own in ordered if spans[own].centre < places.ELSEWHERE - MARGIN]
        if len(half) > 1 and lead(half) >= 3 * MARGIN and complete:
            beyond = all(spans[own].centre >= places.ELSEWHERE for own in _others(group, half))
            spread = spans[half[-1]].centre - spans[half[0]].centre
            level = spread <= _LEVEL * min(spans[own].length for own in half)
            if side in ("top", "bottom") and level and len(_others(group, half)) > 1:
                yield half, by_boxes(Kind.SIDE, Slot.PLACE, f"in the {side} row")
            elif beyond:
                yield half, places.at_side(side)
        pair = ordered[:2]
        if lead(pair) >= MARGIN and complete and all(map(is_visible, pair)):
            word = "lowest" if side == "bottom" else f"{side}most"
            if side in ("left", "right") or lead(pair) >= 2 * MARGIN:
                yield pair, by_boxes(Kind.RANK, Slot.ORDER, word)


def facts_to_try(group: Group, proposed: Sequence[Fact], class_names: bool) -> list[Fact]:
    """Those that were proposed for its members, and the stock that a small model is good at."""
    facts = list(proposed)
    if not group.scorer.survey:
        facts += propose.colors(group.subject)
        if group.noun == "person" and not class_names:
            facts += map(statements.person, ("man", "woman"))
    return [own for own in facts if own.test and not verify.is_barred(group, own)]


def _others(group: Group, some: Sequence[Region]) -> list[Region]:
    taken = {*some}
    return [own for own in group.members if own not in taken]


def _ids(regions: Sequence[Region]) -> tuple[int | str, ...]:
    return tuple(own.id for own in regions)
