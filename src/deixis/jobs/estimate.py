"""What labelling a dataset through an endpoint would take, from its boxes alone."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from deixis.core.boxes import Size
from deixis.core.errors import InputError
from deixis.core.regions import Region, with_nouns_of
from deixis.core.words import counted
from deixis.facts.survey import MOST_VERDICTS
from deixis.facts.visibility import is_placeable, is_visible
from deixis.formats.scenes import Scene
from deixis.imaging import numbered, views
from deixis.jobs.labelling import Labelling
from deixis.language import nouns
from deixis.speaker.suggest import MOST_TARGETS

# As Qwen2.5-VL counts a picture. Other models take from a third as many to about as many.
_PIXELS_A_TOKEN = 28 * 28
_USUAL_SIZE = 640, 480
# Averages of the runs in docs/endpoints.md.
_FACTS = 4
_SEARCHES = 2
_INSTRUCTIONS = 350
_REQUESTS_A_BOX = 14


class Cost(NamedTuple):
    requests: int
    tokens_in: int
    tokens_out: int

    def __str__(self) -> str:
        tokens = f"{self.tokens_in:,} tokens in and {self.tokens_out:,} out"
        return f"about {counted(self.requests, 'request')}, {tokens}"


@dataclass(frozen=True)
class Estimate:
    """What `label` would send for a dataset, if none of its answers were kept yet."""

    images: int
    objects: int
    per_picture: Cost
    """For a model that reads numbered boxes."""
    per_box: Cost
    """For a small one."""

    def to_dict(self) -> dict[str, object]:
        costs = {"per_picture": self.per_picture._asdict(), "per_box": self.per_box._asdict()}
        return {"images": self.images, "objects": self.objects, **costs}

    def __str__(self) -> str:
        return (
            f"{counted(self.objects, 'object')} in {counted(self.images, 'image')}.\n"
            f"A model that reads numbered boxes, asked per picture: {self.per_picture}.\n"
            f"A small model, asked per box: {self.per_box}."
        )


def estimate(scenes: Iterable[Scene], labelling: Labelling) -> Estimate:
    if labelling.bare:
        raise InputError("these images have no boxes, so nothing tells what they would take")
    images = objects = crops = 0
    costs = [Cost(0, 0, 0)]
    for scene in scenes:
        size, regions = scene.size or _USUAL_SIZE, scene.regions
        targets = [
            r for r in with_nouns_of(regions, labelling.nouns) if labelling.objects.has_class(r)
        ]
        # Boxes that are shares of a picture have no size in pixels until it is opened.
        targets = [r for r in targets if not r.crowd and (scene.fractions or is_placeable(r))]
        counts = Counter(_noun(own) for own in targets)
        if not labelling.options.by and not labelling.options.sample:
            counts = Counter({noun: n for noun, n in counts.items() if n > 1 or noun == "person"})
        if labelling.options.by == ("location",):
            counts.clear()
        images, objects = images + 1, objects + len(targets)
        crops += sum(_noun(r) in counts and (scene.fractions or is_visible(r)) for r in targets)
        if targets and labelling.detect:
            costs.append(_cost(1, size, 0, 20 * len(targets), 20 * len({*map(_noun, targets)})))
        costs += (asked := _per_picture(size, list(counts.values())))
        if targets and "none" in labelling.options.targets:  # To verify them, and to search again.
            costs += [*asked[1:], _cost(_SEARCHES, size, 0, 20, 20)]
    requests = crops * _REQUESTS_A_BOX
    per_box = Cost(requests, requests * (views.CROP_SIDE**2 // _PIXELS_A_TOKEN + 30), requests * 5)
    return Estimate(images, objects, Cost(*map(sum, zip(*costs, strict=True))), per_box)


def _noun(region: Region) -> str | None:
    return nouns.of(region) or region.label


def _per_picture(size: Size, groups: list[int]) -> list[Cost]:
    """Proposing facts, and verifying them."""
    if not groups:
        return []
    asked = [min(count, MOST_TARGETS) for count in groups]
    facts = round(_FACTS * sum(asked))
    verdicts = round(_FACTS * sum(own * count for own, count in zip(asked, groups, strict=True)))
    proposing, verifying = (math.ceil(sum(own) / numbered.MOST) for own in (asked, groups))
    requests = max(verifying, math.ceil(verdicts / MOST_VERDICTS))
    return [
        _cost(proposing, size, sum(asked) // proposing, 12 * sum(asked), 25 * facts),
        _cost(
            requests,
            size,
            sum(groups) // verifying,
            22 * facts * verifying + 3 * verdicts,
            12 * facts * verifying + 4 * verdicts,
        ),
    ]


def _cost(requests: int, size: Size, close_ups: int, data: int, tokens_out: int) -> Cost:
    picture = math.prod(numbered.size_of(size, close_ups)) // _PIXELS_A_TOKEN
    return Cost(requests, requests * (picture + _INSTRUCTIONS) + data, tokens_out)
