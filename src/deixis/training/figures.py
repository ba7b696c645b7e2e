"""What a trained model achieves on the photographs that were held out, beside simple baselines."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from deixis.core.aspects import Aspect
from deixis.core.boxes import Box
from deixis.evaluation import grounder as judging
from deixis.evaluation.cider import cider
from deixis.evaluation.statistics import Mean, Sample
from deixis.evaluation.task import Metrics
from deixis.language.tagger import aspects_of
from deixis.models.trained.grounders import Grounder
from deixis.models.trained.speakers import Speaker
from deixis.speaker.prompted import plainly, say
from deixis.training.examples import Photograph

TARGETS = 500
"""No further photograph is taken once there are this many."""


def of_speaker(speaker: Speaker, held_out: Sequence[Photograph]) -> dict[str, Any]:
    """CIDEr-D for the plain prompt, and how often each aspect is there when it is asked for."""
    asked = [(), *((aspect,) for aspect in Aspect)]
    said, plain, references, images = list[list[str]](), list[str](), list[list[str]](), list[int]()
    for photo, targets in _targets(held_out):
        regions = [*map(photo.region_at, targets)]
        said += say(speaker, photo.scene.open().image, regions, [asked] * len(targets))
        plain += [plainly(region, photo.size) for region in regions]
        references += targets.values()
        images += [photo.number] * len(targets)
    if not images:
        return {}
    metrics: Metrics = {
        "CIDEr-D": Mean(cider([own[0] for own in said], references)),
        "CIDEr-D of class name and side": Mean(cider(plain, references)),
    }
    for number, aspect in enumerate(Aspect, 1):
        there = [aspect in aspects_of(own[number]) for own in said]
        metrics[f"{aspect} there when asked for"] = Mean(there)
    return _summary("targets", images, metrics)


def of_grounder(grounder: Grounder, held_out: Sequence[Photograph]) -> dict[str, Any]:
    trained, largest, images = [], [], []
    for photo, _ in _targets(held_out):
        image = photo.scene.open().image
        for _, box, text, _ in photo.examples:
            trial = judging.Trial(photo.regions, photo.region_at(box), text)
            trained.append(judging.by_grounder(grounder, image, trial))
            largest.append(judging.by_size(trial))
            images.append(photo.number)
    if not images:
        return {}
    metrics = {f"right {name}": own for name, own in judging.accuracies(trained).items()}
    metrics |= {f"the largest {name}": own for name, own in judging.accuracies(largest).items()}
    return _summary("expressions", images, metrics)


def _targets(held_out: Sequence[Photograph]) -> Iterator[tuple[Photograph, dict[Box, list[str]]]]:
    count = 0
    for photo in held_out:
        targets: dict[Box, list[str]] = {}
        for example in photo.examples:
            targets.setdefault(example.box, []).append(example.text)
        yield photo, targets
        if (count := count + len(targets)) >= TARGETS:
            return


def _summary(unit: str, images: Sequence[int], metrics: Metrics) -> dict[str, Any]:
    sample = Sample(images)
    estimates = {name: asdict(e) for name, m in metrics.items() if (e := sample.estimate(m))}
    return {unit: len(images), "images": len(set(images)), "metrics": estimates}
