"""Totals and samples of a run's results."""

import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import Self

from deixis.core.files import Json
from deixis.core.words import counted
from deixis.results.listener import Soundness

SAMPLES = 12


@dataclass(frozen=True)
class LabelSummary:
    images: int
    objects: int
    described: int
    """Objects with at least one expression."""
    expressions: int
    by_aspect: dict[str, int]
    samples: list[Json] = field(repr=False)
    """Described objects, drawn evenly from the whole run."""
    sets: int = 0
    negatives: int = 0

    @classmethod
    def of(cls, lines: Iterable[Json], sets: Iterable[Json] = ()) -> Self:
        images, aspects, samples, draw = set(), Counter[str](), list[Json](), random.Random(0)
        objects = described = expressions = 0
        for line in lines:
            images.add(line["image"])
            objects += 1
            if not line["expressions"]:
                continue
            described += 1
            expressions += len(line["expressions"])
            aspects.update(name for own in line["expressions"] for name in own.get("aspects", ()))
            # Reservoir sampling, which keeps the order of the file.
            if len(samples) < SAMPLES:
                samples.append(line)
            elif (slot := draw.randrange(described)) < SAMPLES:
                del samples[slot]
                samples.append(line)
        by_aspect = dict(aspects.most_common())
        others = Counter(bool(line["object_ids"]) for line in sets)
        counts = len(images), objects, described, expressions
        return cls(*counts, by_aspect, samples, others[True], others[False])

    def __str__(self) -> str:
        aspects = ", ".join(f"{aspect} {count:,}" for aspect, count in self.by_aspect.items())
        return (
            f"{counted(self.expressions, 'expression')} for {self.described:,} of "
            f"{counted(self.objects, 'object')} in {counted(self.images, 'image')}"
            + (f" ({aspects})" if aspects else "")
            + f", {counted(self.sets, 'set')}" * bool(self.sets)
            + f", {counted(self.negatives, 'negative')}" * bool(self.negatives)
        )


@dataclass(frozen=True)
class AuditSummary:
    images: int
    expressions: int
    by_verdict: dict[str, int]

    @classmethod
    def of(cls, lines: Iterable[Json], sets: Iterable[Json] = ()) -> Self:
        images, verdicts = set(), Counter[str]()
        for line in chain(lines, sets):
            images.add(line["image"])
            verdicts[line["verdict"]] += 1
        return cls(len(images), verdicts.total(), {str(own): verdicts[own] for own in Soundness})

    def __str__(self) -> str:
        totals = ", ".join(f"{count:,} {verdict}" for verdict, count in self.by_verdict.items())
        return f"{counted(self.expressions, 'expression')}: {totals}"
