"""Totals and samples of a run's results."""

import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from deixis.runs.folder import Line

SAMPLES = 12


@dataclass
class Summary:
    images: int = 0
    objects: int = 0
    described: int = 0
    """Objects with at least one expression."""
    expressions: int = 0
    by_aspect: dict[str, int] = field(default_factory=dict)
    samples: list[Line] = field(default_factory=list)
    """Described objects, drawn evenly from the whole run."""


def summarize(lines: Iterable[Line]) -> Summary:
    summary, images, aspects = Summary(), set(), Counter[str]()
    draw = random.Random(0)
    for line in lines:
        images.add(line["image"])
        summary.objects += 1
        if not line["expressions"]:
            continue
        summary.described += 1
        summary.expressions += len(line["expressions"])
        aspects.update(aspect for found in line["expressions"] for aspect in found["aspects"])
        # Reservoir sampling, which keeps the order of the file.
        if len(summary.samples) < SAMPLES:
            summary.samples.append(line)
        elif (slot := draw.randrange(summary.described)) < SAMPLES:
            del summary.samples[slot]
            summary.samples.append(line)
    summary.images, summary.by_aspect = len(images), dict(aspects.most_common())
    return summary
