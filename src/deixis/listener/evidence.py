"""What speaks for each candidate box, and how the listener weighs it.

Boxes, pixels and the dual encoder speak first. CRG's contrast and the model are asked only
where they leave doubt.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from deixis.core.boxes import Box, Size
from deixis.core.profile import Stages, weighed
from deixis.facts import geometry
from deixis.facts.geometry import Floats
from deixis.facts.scorer import softmax
from deixis.facts.table import FactTable
from deixis.language import clauses, nouns, positions, statements
from deixis.language.statements import Test
from deixis.listener import absence, landmarks
from deixis.listener.landmarks import Finder, nothing

BY_BOXES = "lean", "order", "relation", "size"
QUICK = "likeness", "context", "shows", "pixels", "fits", *BY_BOXES
FULL = "contrast", "wording", "yes"

_CONTENDERS = 3
# A box that fits within this many nats of the best is counted in full by "the leftmost".
_COUNTED_WITHIN = 2.0
# Words that ask for the very first in line, however small it is.
_LITERAL = re.compile(r"(left|right|top|bottom)[ -]?most|smallest|tiniest|background")


class Query(NamedTuple):
    text: str
    target: int | None = None
    """The box that the text is said to be about, when it is checked and not searched for."""


@dataclass(frozen=True)
class Evidence:
    signals: dict[str, Floats]
    """Each has a value for every box."""
    asked: Sequence[int] = ()
    """The boxes that the model has judged."""

    def chances(
        self, weights: Stages, prior: Floats | float = 0, without: Collection[str] = ()
    ) -> Floats:
        """The model shares out anew what the quick evidence gives the boxes that it has judged."""
        signals = {name: own for name, own in self.signals.items() if name not in without}
        chances = softmax(weighed(weights.quick, signals) + prior)
        if asked := list(self.asked):
            full = weighed(weights.full, signals) + prior
            chances[asked] = chances[asked].sum() * softmax(full[asked])
        return chances

    def contenders(self, weights: Stages, share: float, target: int | None = None) -> list[int]:
        """The boxes between which the quick evidence leaves doubt, if it leaves any."""
        chances = replace(self, asked=()).chances(weights)
        best = np.argsort(-chances, kind="stable")[:_CONTENDERS].tolist()
        close = {index for index in best if chances[index] >= share * chances.max()}
        close |= set() if target is None else {target}
        return sorted(close) if len(close) > 1 else []


def gather(
    table: FactTable, queries: Sequence[Query], find: Finder = nothing, thorough: bool = False
) -> list[Evidence]:
    """For each text, among the table's regions. `thorough` asks the model about every box."""
    weights, everyone = table.profile.listener, list(range(len(table.regions)))
    found, tests = [], {}
    if survey := table.scorer.survey:
        said = (absence.all_about(query.text, table.regions) for query in queries)
        survey.fill([(table.regions, everyone, [f.test for own in said for f in own if f.test])])
    for number, query in enumerate(queries):
        evidence, test = _quick(table, query, find)
        if test:
            tests[number] = test
            close = evidence.contenders(weights, table.profile.contender, query.target)
            evidence = replace(evidence, asked=everyone if thorough else close)
        found.append(evidence)
    together: dict[tuple[int, ...], list[int]] = {}
    for index in sorted({index for evidence in found for index in evidence.asked}):
        together.setdefault(tuple(n for n in tests if index in found[n].asked), []).append(index)
    for numbers, indices in together.items():
        answers = table.signals.full([tests[number] for number in numbers], indices)
        for number, signals in zip(numbers, answers, strict=True):
            signals["contrast"] = table.signals.contrast(tests[number].caption, indices)
            for name, values in signals.items():
                found[number].signals[name][indices] = np.nan_to_num(values)
    return found


def at_a_glance(table: FactTable, text: str, find: Finder) -> Floats:
    """Each region's chance by the quick evidence alone."""
    return _quick(table, Query(text), find)[0].chances(table.profile.listener)


def class_of(table: FactTable) -> str:
    """What the candidates are called, if their labels agree."""
    names = {nouns.spoken(region.name) for region in table.regions}
    return (names.pop() if len(names) == 1 else None) or "thing"


def _quick(table: FactTable, query: Query, find: Finder) -> tuple[Evidence, Test | None]:
    """And how to put the text to the model, unless the boxes tell all that it says."""
    regions, reading = table.regions, positions.read(query.text)
    signals = {name: np.zeros(len(regions)) for name in (*QUICK, *FULL)}
    if len(regions) == 1:
        return Evidence(signals), None
    everyone, labels, test = range(len(regions)), [region.name for region in regions], None
    if (fit := landmarks.fit(table.scorer, reading, regions, find)) is not None:
        signals["relation"] = fit
    # A landmark that has no box is left to the models.
    phrase = reading.rest if fit is None else reading.subject
    if table.scorer.survey:  # Such a model is given the whole text, with its words of place.
        whole = absence.as_a_whole(query.text).test
        signals["fits"] = table.signals.quick(whole, everyone)["fits"] if whole else signals["fits"]
    elif nouns.says_more(phrase, labels):
        name = class_of(table)
        subject = reading.subject if nouns.says_more(reading.subject, labels) else phrase
        test = statements.whole(name, subject, phrase, clauses.colors_in(subject))
        signals |= {k: v for k, v in table.signals.quick(test, everyone).items() if k in QUICK}
        [context] = table.signals.fit([nouns.without_article(phrase)], everyone)
        signals["context"] = context - signals["shows"]
    boxes = [region.box for region in regions]
    signals |= _places(signals["likeness"], query, boxes, table.scorer.image.size)
    return Evidence(signals), test


def _places(fit: Floats, query: Query, boxes: Sequence[Box], size: Size) -> dict[str, Floats]:
    """People overlook what is far smaller than the thing they speak of.

    So a search favours the larger boxes. A check discounts those smaller than its target, and does
    not hold the target's own size against it.
    """
    areas = np.array([box.area for box in boxes])
    usual = areas.max() if query.target is None else areas[query.target]
    shares = np.minimum(areas / usual, 1)
    size_weight = 0.25 if _LITERAL.search(query.text.lower()) else 1
    counts = np.exp(np.minimum(fit - fit.max() + _COUNTED_WITHIN, 0) / 2)
    counts *= (shares / (shares + 1 / 8) * 9 / 8) ** size_weight
    cues, none = positions.read(query.text).cues, np.zeros(len(boxes))
    return {
        "size": size_weight * np.log(shares / (shares + 1 / 4)),
        "lean": sum((geometry.lean(boxes, size, cue) for cue in cues), none),
        "order": sum((geometry.in_order(boxes, size, cue, counts) for cue in cues), none),
    }
