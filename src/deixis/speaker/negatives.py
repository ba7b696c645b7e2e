"""Expressions that fit nothing in the picture, each one fact away from a true one.

A negative keeps the form of its true expression, so that its wording does not give it away.
"""

import random
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice, permutations
from typing import NamedTuple

import numpy as np

from deixis.core.aspects import Aspect
from deixis.core.boxes import Box
from deixis.core.regions import Region
from deixis.core.speaker_options import SpeakerOptions
from deixis.facts import confidence
from deixis.facts.rivals import named_by
from deixis.facts.scorer import ImageScorer
from deixis.facts.table import FactTable
from deixis.facts.visibility import is_visible
from deixis.language import clauses, nouns, statements
from deixis.language.statements import Fact, Kind, Slot
from deixis.results.speaker import Change, SetExpression
from deixis.speaker import places, propose, relations, suggest, verify
from deixis.speaker.group import Group
from deixis.speaker.truths import Truth, fitting
from deixis.speaker.variety import go_together

MOST = 4
"""Hard ones for one picture. It gets at most half as many about an absent class, on average."""
_TRIED = 24
# A small model tests a false fact on the few members that are likeliest to have it, and only in
# groups that are small enough for no member to have it.
_ASKED, _SMALL_GROUP = 5, 16
# A fact that nobody has said counts as true of an object from this chance.
_LIKELY = 0.6
# About how often people name each color, in percent. A rare one would mark a text as a negative.
_COLORS = {"white": 21, "black": 18, "blue": 16, "red": 14, "green": 8, "brown": 6, "yellow": 5}
_COLORS |= {"gray": 4, "orange": 3, "pink": 3, "purple": 2}
# Colors that one object may be called by.
_CLOSE = (
    {"white", "gray", "silver", "tan"},
    {"black", "gray", "brown", "blue"},
    {"red", "orange", "pink", "brown"},
    {"yellow", "orange", "tan"},
    {"pink", "purple"},
    {"purple", "blue"},
)
_OTHER_SEX = {"man": "woman", "woman": "man", "boy": "woman", "girl": "man"}
_OPPOSITE = {"left": "right", "right": "left", "top": "bottom", "bottom": "top"}
_OPPOSITE |= {"above": "below", "below": "above"}

Absent = Callable[[str], bool]
"""Whether a search of the picture finds no object that a noun names."""


class _Candidate(NamedTuple):
    truth: Truth
    true: Fact
    false: Fact

    @property
    def changed(self) -> Truth:
        facts = [own for own in self.truth.facts if own != self.true]
        return self.truth._replace(facts=(*facts, self.false))


class Negatives:
    """Of one picture. `instead` has a false twin for some of the facts that a model proposed."""

    def __init__(
        self,
        scorer: ImageScorer,
        groups: Sequence[Group],
        truths: Sequence[Truth],
        options: SpeakerOptions,
        instead: Mapping[Fact, Fact],
    ) -> None:
        self._scorer, self._groups, self._options, self._instead = scorer, groups, options, instead
        self._draws = random.Random(str([own.box for group in groups for own in group.targets]))
        self._truths = self._draws.sample(truths, len(truths))

    def expressions(self, classes: Mapping[str, int], absent: Absent) -> list[SetExpression]:
        """`classes` are the dataset's nouns, each with the number of its objects."""
        wanted = min(2 + len(self._truths) // 8, MOST)
        candidates = list(islice(self._candidates(), _TRIED * (2 if self._scorer.survey else 1)))
        if survey := self._scorer.survey:
            asked = ((own.truth.group, (own.true.test, own.false.test)) for own in candidates)
            survey.fill((g.members, g.table.shown, [*filter(None, own)]) for g, own in asked)
        found: dict[Kind, SetExpression] = {}
        for own in candidates:  # Several of one kind would make that kind a mark of negatives.
            if len(found) < wanted and own.false.kind not in found and (said := self._checked(own)):
                found[own.false.kind] = said
        easy = int(len(found) / 2 + self._draws.random())
        return [*found.values(), *islice(self._of_absent_classes(classes, absent), easy)]

    def _candidates(self) -> Iterator[_Candidate]:
        """By turns from each way, so that no way prevails. The last resort costs the most."""
        ways = [self._elsewhere()]
        if by_looks := self._options.by != (Aspect.LOCATION,):
            ways += [self._altered(), self._borrowed(), self._of_the_other_sex()]
        self._draws.shuffle(ways)
        while ways:
            if own := next(way := ways.pop(0), None):
                yield own
                ways.append(way)
        yield from self._recolored() if by_looks else ()

    def _elsewhere(self) -> Iterator[_Candidate]:
        """Only of an object without rivals, since "the left one" of two may be anywhere."""
        size = self._scorer.image.size
        for truth in (own for own in self._truths if len(own.group.members) == 1):
            group, [region] = truth.group, truth.regions
            grounded = nouns.can_act(group.noun)
            facts = places.places(region, [], size, grounded=False, counting=False)[:1]
            facts = [own for own in facts if not (grounded and own.text.startswith("at "))]
            beside = relations.to_landmarks(region, [], group.landmarks, size)
            for fact in [*facts, *beside][:1]:
                [(slot, words)] = fact.words
                other = re.sub("|".join(_OPPOSITE), lambda own: _OPPOSITE[own[0]], words, count=1)
                if other != words:
                    false = statements.by_boxes(fact.kind, slot, other)
                    yield _Candidate(truth._replace(facts=(*truth.facts, fact)), fact, false)

    def _altered(self) -> Iterator[_Candidate]:
        for truth in self._truths:
            for fact in truth.facts:
                twins = [self._instead[fact]] if fact in self._instead else []
                for false in twins or islice(self._in_other_colors(truth.group, fact), 2):
                    yield _Candidate(truth, fact, false)

    def _borrowed(self) -> Iterator[_Candidate]:
        """ "The man in red holding a bottle", where the man in blue holds it."""
        for group in self._groups:
            told = [
                (truth, fact)
                for truth in self._truths
                for fact in truth.facts
                if truth.group is group and len(truth.regions) == 1
                if fact.test and fact.kind is not Kind.PERSON
            ]
            pairs = permutations(told[:_TRIED], 2)
            for (truth, kept), (lender, false) in pairs:
                slot = false.words[0][0]
                own = (f for t, f in told if t.regions == truth.regions and f.fills(slot))
                true = next(own, None)
                if true and lender.regions != truth.regions and go_together(kept, false):
                    yield _Candidate(truth._replace(facts=(kept, true)), true, false)
                    break

    def _of_the_other_sex(self) -> Iterator[_Candidate]:
        for truth in () if self._options.class_names else self._truths:
            group, index = truth.group, truth.group.members.index(truth.regions[0])
            if group.noun != "person" or not self._can_be_tested(group):
                continue
            true = next((own for own in truth.facts if own.kind is Kind.PERSON), None)
            if not true and not self._scorer.survey:
                people = [*map(statements.person, _OTHER_SEX)]
                true = propose.best_of(group.table, people, [index])[index]
            if true and true.text in _OTHER_SEX and len(truth.regions) == 1:
                yield _Candidate(truth, true, statements.person(_OTHER_SEX[true.text]))
                return

    def _recolored(self) -> Iterator[_Candidate]:
        """From the color of an object, which no expression of it had to name."""
        testable = filter(self._can_be_tested, self._groups)
        for group in sorted(testable, key=lambda own: (len(own.members), -_largest(own).box.area)):
            index = group.members.index(region := _largest(group))
            colors = [c for c in propose.colors(group.subject) if not verify.is_barred(group, c)]
            if colors and is_visible(region) and index in group.table.shown:
                group.table.expect(colors)
                true = propose.best_of(group.table, colors, [index])[index]
                truth = Truth(group, (region,), (true,), 0)
                for false in islice(self._in_other_colors(group, true), 5):
                    yield _Candidate(truth, true, false)

    def _in_other_colors(self, group: Group, fact: Fact) -> Iterator[Fact]:
        if not fact.test or len(fact.test.colors) != 1 or fact.kind is Kind.OWNER:
            return
        [color] = fact.test.colors
        close = {color}.union(*(own for own in _CLOSE if color in own))
        others = [own for own in _COLORS if own not in close]
        # Sorting by an exponential draw at each weight's rate samples without replacement.
        for other in sorted(others, key=lambda own: self._draws.expovariate(_COLORS[own])):
            words = re.sub(rf"\b(an? )?((dark|light) )?{color}\b", _with(other), fact.text)
            if self._scorer.survey:
                kind = Kind.CLOTHING if fact.kind is Kind.CLOTHING_COLOR else fact.kind
                found = [suggest.as_fact(group.noun, kind, words)]
            elif fact.kind is Kind.COLOR:
                found = [statements.color(group.subject, other)]
            else:
                found = [*clauses.facts_in(words, group.subject)]
            for false in filter(None, found[:1]):
                unlikely = self._scorer.survey or group.table.chances(false).max() < 1 / 4
                if words != fact.text and unlikely and not verify.is_barred(group, false):
                    yield false

    def _can_be_tested(self, group: Group) -> bool:
        return bool(self._scorer.survey) or len(group.table.shown) <= _SMALL_GROUP

    def _checked(self, own: _Candidate) -> SetExpression | None:
        """No member may have all the facts of its looks, wherever that member is."""
        said, group, region = own.changed, own.truth.group, own.truth.regions[0]
        table, index, chance = group.table, group.members.index(region), 1.0
        if own.false.test:
            if not self._can_be_tested(group) or verify.is_barred(group, own.false):
                return None
            likeliest = np.argsort(-table.chances(own.false), kind="stable")[:_ASKED].tolist()
            table.settle((own.false, member) for member in likeliest)
            rows = [fitting(group, fact, region.box.area) for fact in said.facts if fact.test]
            chance = float((1 - np.prod(rows, axis=0)).prod())
        expression = self._worded(own, chance)
        if not expression or (own.true.test and table.chance(own.true, index) < _LIKELY):
            return None
        return expression

    def _worded(self, own: _Candidate, chance: float) -> SetExpression | None:
        said, region = own.changed, own.truth.regions[0]
        table, index = said.group.table, said.group.members.index(region)
        about = confidence.of_a_negative(chance, own.false.kind, region.box)
        if (sure := confidence.of(table.profile, about)) < self._options.least:
            return None
        chances = [table.chances(f)[index] if f.test else float(f != own.false) for f in said.facts]
        change = Change(str(own.false.kind), own.true.text, own.false.text, region.id)
        return SetExpression(said.text, (), sure, said.aspects, said.used(chances), change)

    def _of_absent_classes(
        self, classes: Mapping[str, int], absent: Absent
    ) -> Iterator[SetExpression]:
        """Of the forms that no other way can make false: a bare noun, a rank or a count."""
        plain = [
            t for t in self._truths if not any(f.test or f.fills(Slot.RELATION) for f in t.facts)
        ]
        scene, scorer = plain[0].group.scene if plain else (), self._scorer
        lacking = [noun for noun in classes if not named_by(noun, scene)]
        lacking.sort(key=lambda noun: self._draws.expovariate(classes[noun]))
        whole = FactTable(scorer, [Region("picture", Box(0, 0, *scorer.image.size))])
        for truth, noun in zip(plain, filter(absent, lacking[:MOST]), strict=False):
            false, true = statements.noun(noun), statements.noun(truth.group.noun)
            # A search can miss a thing, and a car may pass for a truck.
            trusted = scorer.survey or self._options.by == (Aspect.LOCATION,)
            there = 0 if trusted else max(whole.chance(false, 0), *truth.group.table.chances(false))
            bare = Fact(Kind.NOUN, false.words)
            if said := self._worded(_Candidate(truth, true, bare), 1 - there):
                yield said


def _largest(group: Group) -> Region:
    return max(group.targets, key=lambda own: own.box.area)


def _with(color: str) -> Callable[[re.Match[str]], str]:
    return lambda found: f"{nouns.article(color)} {color}" if found[1] else color
