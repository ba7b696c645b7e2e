"""The table of facts: for each fact and each of some rivals, the chance that it is true."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from scipy.special import expit

from deixis.core.profile import weighed
from deixis.core.regions import Region
from deixis.facts.geometry import Floats
from deixis.facts.scorer import ImageScorer
from deixis.facts.signals import Signals
from deixis.facts.visibility import is_blank, is_legible, is_visible
from deixis.language.statements import Fact, Kind

Cell = tuple[Fact, int]
"""A fact, and the index of a region."""

# A fact fits a crowd if it fits any of about this many members.
_MEMBERS = 3


class FactTable:
    """Boxes, pixels and the dual encoder fill a row at little cost. The model settles cells."""

    def __init__(self, scorer: ImageScorer, regions: Sequence[Region]) -> None:
        self.scorer, self.regions = scorer, regions
        self.signals = Signals(scorer, regions)
        self.profile = scorer.models.profile()
        self._rows: dict[Fact, Floats] = {}
        self._settled: set[Cell] = set()

    def chances(self, fact: Fact) -> Floats:
        """For each region, by all that is known so far."""
        if fact not in self._rows:
            self._rows[fact] = self.quickly(fact)
        return self._rows[fact]

    def expect(self, facts: Iterable[Fact]) -> None:
        """A model that surveys the picture is asked about all of these at once."""
        if survey := self.scorer.survey:
            survey.fill([(self.regions, self.shown, [own.test for own in facts if own.test])])

    def has_asked(self, fact: Fact) -> bool:
        """Whether such a model has answered for it already."""
        survey = self.scorer.survey
        return bool(survey and fact.test and survey.knows(fact.test, self.regions, self.shown))

    def settle(self, cells: Iterable[Cell]) -> None:
        """Ask the model about those of the cells that are in doubt and that it can see."""
        if self.scorer.survey:  # It fills whole rows, and has no more to say.
            return self.expect(fact for fact, _ in cells)
        least, most = self.profile.doubt
        asked: dict[int, list[Fact]] = {}
        for fact, index in dict.fromkeys(cells):
            chance, new = self.chances(fact)[index], (fact, index) not in self._settled
            by_model_alone = fact.kind in (Kind.CHOICE, Kind.ANSWER, Kind.TEXT) and chance > 0
            if (
                new
                and (least < chance < most or by_model_alone)
                and is_visible(self.regions[index])
            ):
                asked.setdefault(index, []).append(fact)
        together: dict[tuple[Fact, ...], list[int]] = {}
        for index, own in asked.items():
            together.setdefault(tuple(own), []).append(index)
        for facts, indices in together.items():
            tests = [fact.test for fact in facts if fact.test]
            for fact, test, full in zip(
                facts, tests, self.signals.full(tests, indices), strict=True
            ):
                signals = self.signals.quick(test, indices) | full
                nats = weighed(self.profile.facts[fact.kind].full, signals)
                # Where the model gave no answer, the fact is neither true nor ruled out.
                self._rows[fact][indices] = expit(np.nan_to_num(nats))
                self._settled.update((fact, index) for index in indices)
        return None

    def chance(self, fact: Fact, index: int) -> float:
        """Whether one fact is true of one region."""
        self.settle([(fact, index)])
        return float(self.chances(fact)[index])

    def signals_of(self, fact: Fact, index: int) -> dict[str, float]:
        """All that can be measured of one cell, to fit a profile to."""
        assert fact.test
        found = self.signals.quick(fact.test, [index])
        if is_visible(self.regions[index]):
            found |= self.signals.full([fact.test], [index])[0]
        return {
            name: round(float(own[0]), 3) for name, own in found.items() if not np.isnan(own[0])
        }

    @cached_property
    def shown(self) -> list[int]:
        """The regions on which anything can be seen."""
        image, regions = self.scorer.image, list(enumerate(self.regions))
        return [n for n, r in regions if is_legible(r) and not is_blank(image, r.box)]

    def quickly(self, fact: Fact) -> Floats:
        """Like `chances`, before the model is asked."""
        row = np.zeros(len(self.regions))
        if fact.test and fact.kind in self.profile.facts and self.shown:
            signals = self.signals.quick(fact.test, self.shown)
            row[self.shown] = expit(weighed(self.profile.facts[fact.kind].quick, signals))
        if self.scorer.survey:  # It is asked whether any member of a crowd has the fact.
            return row
        crowds = np.array([region.crowd for region in self.regions])
        any_member = 1 if fact.kind is Kind.PERSON else 1 - (1 - row) ** _MEMBERS
        return np.where(crowds, any_member, row)
