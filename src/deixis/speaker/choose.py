"""The fewest facts that are true of an object and of none of its rivals."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from deixis.core.aspects import Aspect, Aspects
from deixis.core.regions import Region
from deixis.facts import confidence
from deixis.facts.geometry import Floats
from deixis.facts.look_alikes import shows_gaps
from deixis.facts.visibility import is_visible
from deixis.language import nouns
from deixis.language.statements import BY_BOXES, Fact, Kind, Slot, phrase
from deixis.results.speaker import Expression, UsedFact
from deixis.speaker import places, relations, sizes
from deixis.speaker.group import Group
from deixis.speaker.variety import alike, clash, go_together

MOST = 4
"""Expressions for an object, of which at most two rest on a place."""
MOST_BY_ASPECTS = 2
_PLACED = 2
# A place must rule out the rivals that the other facts fit with this chance,
_LEFT = 0.2
# and is tried on those that they fit with this one. Of more than a few it rules out all.
_FAINTLY, _FEW = 0.02, 8
# A rival with less than this share of the area is as likely to be noticed as its share is large.
_SPECK = 0.1
# A fact is idle if the phrase is this share as likely to fit nobody else without it.
_IDLE = 0.7
# People say "the man" and not "the person", which is worth this much confidence.
_NATURAL = 0.05


class Claim(NamedTuple):
    """A fact as the table has it."""

    fact: Fact
    chance: float
    """That it is true of the target."""
    fits: Floats
    """That it is true of each of the target's rivals."""


class Phrase(NamedTuple):
    claims: tuple[Claim, ...]
    confidence: float

    @property
    def telling(self) -> list[Fact]:
        """Its facts besides the noun."""
        return [claim.fact for claim in self.claims if claim.fact.kind is not Kind.PERSON]


class Chooser:
    """For one target. `claims` are its facts that do not follow from boxes."""

    def __init__(self, group: Group, target: Region, claims: Sequence[Claim], least: float) -> None:
        self._group, self._target, self._least = group, target, least
        self._rivals = group.rivals(target)
        self._nouns = [(), *((c,) for c in claims if c.fact.kind is Kind.PERSON)]
        self._claims = [claim for claim in claims if claim.fact.kind is not Kind.PERSON]
        self._by_boxes = cache(self._find_by_boxes)
        self.facts: dict[str, tuple[Fact, ...]] = {}
        """Of each text that it has worded."""

    def fewest(self) -> list[Expression]:
        """Phrases without an idle word, which differ from each other."""
        if not self._rivals:
            return self._different(self._nouns, MOST)
        pairs = ((a, b) for a, b in combinations(self._claims, 2) if go_together(a.fact, b.fact))
        found = [noun + own for noun, own in product(self._nouns, [(), *pairs])]
        for noun, own in product(self._nouns, [(), *((claim,) for claim in self._claims)]):
            found += [noun + own] * len(own)
            for aspect in (Aspect.LOCATION, Aspect.SHAPE):
                found += self._completed(noun + own, aspect)
        return self._different([own for own in found if not self._has_idle_fact(own)], MOST)

    def using(self, aspects: Aspects) -> list[Expression]:
        """Phrases with one fact of each aspect, whether it is needed or not."""
        found = self._with_looks(aspects)
        if Aspect.SHAPE in aspects:  # An outline, or else a size.
            sized = [one for own in found for one in self._completed(own, Aspect.SHAPE)]
            found = [*self._with_looks(aspects, Aspect.SHAPE), *sized]
        if Aspect.LOCATION in aspects:
            found = [placed for own in found for placed in self._completed(own, Aspect.LOCATION)]
        return self._different(found, MOST_BY_ASPECTS, apart=False)

    def unsettled(self, aspects: Aspects) -> list[Region] | None:
        """The rivals that these aspects leave at best. None if one of them has no true fact."""
        if not (found := self._with_looks(aspects)):
            return None
        fits = min(map(self._fits, found), key=lambda own: float(own.sum()))
        return [rival for rival, fit in zip(self._rivals, fits, strict=True) if fit >= _LEFT]

    def _with_looks(self, aspects: Aspects, *more: str) -> list[tuple[Claim, ...]]:
        """A fact for each aspect that boxes cannot tell, and for each of `more`."""
        looks = [own for own in aspects if own not in (Aspect.LOCATION, Aspect.SHAPE)]
        options = ([c for c in self._claims if c.fact.aspects == (a,)] for a in (*looks, *more))
        return [noun + own for own in product(*options) for noun in self._nouns]

    def _completed(self, claims: tuple[Claim, ...], aspect: str) -> Iterator[tuple[Claim, ...]]:
        """The claims with each place, or each size, that rules out the rivals whom they leave."""
        fits, everyone = self._fits(claims), tuple(range(len(self._rivals)))
        left = tuple(np.flatnonzero(fits >= _LEFT).tolist())
        named = any(claim.fact.kind is Kind.PERSON for claim in claims)
        # "The second red cup" would count red cups only, and which are red is less sure.
        sure = self._by_boxes(aspect, everyone, not claims)
        for fact in sure:
            # "The leftmost woman" needs another woman.
            if left or not (named and fact.fills(Slot.ORDER, Slot.SIZE)):
                yield *claims, Claim(fact, 1, np.zeros_like(fits))
        if aspect == Aspect.LOCATION and not sure and len(claims) == named:
            yield from ((*claims, own) for own in self._among_the_noticed())
        if not 0 < len(left) <= min(_FEW, len(everyone) - 1):
            return
        faint = [n for n in np.argsort(-fits)[len(left) :][:_FEW].tolist() if fits[n] >= _FAINTLY]
        # In "the leftmost man kicking a ball", a reader takes "leftmost" of all men.
        late = any(claim.fact.fills(Slot.ACTIVITY, Slot.RELATION) for claim in claims)
        for fact in self._by_boxes(aspect, left, False):
            if fact not in sure and not (late and fact.fills(Slot.ORDER, Slot.SIZE, Slot.RELATION)):
                also = [n for n in faint if fact in self._by_boxes(aspect, (*left, n), False)]
                remaining = np.ones_like(fits)
                remaining[[*left, *also]] = 0
                yield *claims, Claim(fact, 1, remaining)

    def _among_the_noticed(self) -> list[Claim]:
        """ "On the left" means the large one there, and not a speck beside it."""
        shares = np.array([r.box.area / self._target.box.area for r in self._rivals])
        noticed = (shares >= _SPECK) | np.array([rival.crowd for rival in self._rivals], bool)
        rivals = [rival for rival, seen in zip(self._rivals, noticed, strict=True) if seen]
        if noticed.all() or any(map(shows_gaps, self._rivals)):
            return []
        side_of = partial(places.side_of, self._target, size=self._group.scorer.image.size)
        return [
            Claim(fact, 1, shares * [fact not in side_of([rival]) for rival in self._rivals])
            for fact in side_of(rivals)
        ]

    def _find_by_boxes(self, aspect: str, among: tuple[int, ...], counting: bool) -> list[Fact]:
        group, target, rivals = self._group, self._target, [self._rivals[n] for n in among]
        if aspect == Aspect.SHAPE:
            return sizes.sizes(group, target, rivals) if is_visible(target) else []
        size, grounded = group.scorer.image.size, nouns.can_act(group.noun)
        counting &= is_visible(target)  # Among small things, some always lack a box.
        own = places.places(target, rivals, size, grounded=grounded, counting=counting)
        if any(map(shows_gaps, group.members)):
            own = [fact for fact in own if fact.kind not in (Kind.RANK, Kind.COUNT)]
        beside = relations.to_landmarks(target, rivals, group.landmarks, size)
        return [*own[:1], *beside[:1], *own[1:]]

    def _fits(self, claims: Sequence[Claim]) -> Floats:
        return math.prod((claim.fits for claim in claims), start=np.ones(len(self._rivals)))

    def _alone(self, claims: Sequence[Claim]) -> float:
        """The chance that each rival fails at least one of the claims."""
        return float(np.prod(1 - self._fits(claims)))

    def _has_idle_fact(self, claims: tuple[Claim, ...]) -> bool:
        return any(
            self._alone(claims[:n] + claims[n + 1 :]) >= _IDLE * self._alone(claims)
            for n, claim in enumerate(claims)
            if claim.fact.kind is not Kind.PERSON
        )

    def _rated(self, claims: tuple[Claim, ...]) -> Phrase:
        true = math.prod(claim.chance for claim in claims)
        kinds = [claim.fact.kind for claim in claims]
        about = confidence.signals(true * self._alone(claims), kinds, self._target.box)
        return Phrase(claims, confidence.of(self._group.table.profile, about))

    def _different(
        self, found: Sequence[tuple[Claim, ...]], most: int, apart: bool = True
    ) -> list[Expression]:
        """The shortest and surest. With `apart`, no two share a telling word but one of place."""

        def order(own: Phrase) -> tuple[int, float]:
            natural = _NATURAL * (len(own.claims) > len(own.telling))
            return len(own.telling), -own.confidence - natural

        kept: list[Phrase] = []
        for new in sorted(map(self._rated, found), key=order):
            placed = [own for own in (*kept, new) if _has_place(own)]
            others = [(new.telling, own.telling) for own in kept]
            repeats = any(clash(*pair) or (apart and alike(*pair)) for pair in others)
            if new.confidence >= self._least and not repeats and len(placed) <= _PLACED:
                kept.append(new)
        return [*map(self._worded, kept[:most])]

    def _worded(self, own: Phrase) -> Expression:
        facts, noun = [claim.fact for claim in own.claims], self._group.noun
        used = [UsedFact(c.fact.text, str(c.fact.kind), c.chance) for c in own.claims]
        if len(own.telling) == len(facts):
            used.insert(0, UsedFact(noun, str(Kind.CLASS), 1))
        named = dict.fromkeys(aspect for fact in facts for aspect in fact.aspects)
        aspects = *(a for a in Aspect if a in named), *(a for a in named if a not in [*Aspect])
        said = Expression(phrase(noun, facts), aspects, own.confidence, tuple(used))
        self.facts[said.text] = tuple(facts)
        return said


def _has_place(own: Phrase) -> bool:
    return any(fact.kind in BY_BOXES and Aspect.LOCATION in fact.aspects for fact in own.telling)
