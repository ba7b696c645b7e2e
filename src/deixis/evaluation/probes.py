"""Faulty versions of a dataset's expressions, whose faults are known. They need no model."""

import random
from collections import defaultdict
from dataclasses import dataclass

from deixis.core.regions import ObjectId
from deixis.facts.rivals import same_class
from deixis.formats.benchmarks.items import Benchmark
from deixis.formats.referring import Reference
from deixis.language import nouns, positions
from deixis.listener import absence


@dataclass(frozen=True)
class Probe(Reference):
    """An expression with its faulty versions. Each is None where the data offers none."""

    rival: ObjectId | None = None
    """A box of the target's class, drawn at random."""
    described_rival: ObjectId | None = None
    """One of those that have expressions of their own, and so are as prominent."""
    shared: str | None = None
    """The expression without its words of place, if people began a rival's with the same words."""
    foreign: str | None = None
    """An expression from another image that names a class which this image has no box of."""


def probed(data: Benchmark[Reference]) -> Benchmark[Probe]:
    by_image: dict[str, list[Reference]] = defaultdict(list)
    by_class: dict[str, list[str]] = defaultdict(list)
    for item in data.items:
        by_image[item.scene.name].append(item)
        label = nouns.spoken(same_class(item.scene.regions, item.target)[0].label)
        if label and nouns.named_by(absence.head_of(item.texts[0]), label):
            by_class[label].append(item.texts[0])
    probes = [probe for own in by_image.values() for probe in _of_one_image(own, by_class)]
    return Benchmark(probes, data.problems, data.notes)


def _of_one_image(items: list[Reference], by_class: dict[str, list[str]]) -> list[Probe]:
    regions, draws = items[0].scene.regions, random.Random(items[0].scene.name)
    lacking = [c for c in sorted(by_class) if not any(nouns.named_by(c, r.label) for r in regions)]
    foreign = draws.choice(by_class[draws.choice(lacking)]) if lacking else None
    subjects: dict[ObjectId | None, set[str]] = defaultdict(set)
    for item in items:
        subjects[item.target].add(_subject(item))

    def probe(item: Reference) -> Probe:
        rivals = [r.id for r in same_class(regions, item.target) if r.id != item.target]
        described = [rival for rival in rivals if rival in subjects]
        shared = _subject(item) and any(_subject(item) in subjects[rival] for rival in described)
        return Probe(
            **vars(item),
            rival=draws.choice(rivals) if rivals else None,
            described_rival=draws.choice(described) if described else None,
            shared=_subject(item) if shared else None,
            foreign=foreign,
        )

    return [probe(item) for item in items]


def _subject(item: Reference) -> str:
    return nouns.without_article(positions.read(item.texts[0]).subject)
