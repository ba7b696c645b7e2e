"""What the speaker is asked for."""

import json
import math
import random
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

from deixis.core.aspects import Aspects, CustomAspect, names_with, parse_aspects
from deixis.core.errors import InputError
from deixis.core.options import check_choice
from deixis.core.words import names_in

TARGETS = "one", "several", "none"
"""How many objects an expression may be about."""
MIN_CONFIDENCE = 0.8
MAX_BEAMS = 16
MAX_WEIGHT = 1e6


@dataclass(frozen=True)
class SpeakerOptions:
    """By default an expression has the fewest facts, of any kind, that single its object out."""

    by: Aspects | None = None
    """Aspects that every expression uses together."""
    custom: tuple[CustomAspect, ...] = ()
    sample: int | None = None
    """How many aspect sets to draw for each object."""
    weights: tuple[tuple[str, float], ...] = ()
    """For the draws. An aspect that is not named has weight 1."""
    seed: int = 0
    beams: int | None = None
    """Use no aspects, but this many beams of one plain prompt."""
    class_names: bool = False
    """Never call a person a man, woman, boy or girl."""
    speaker: str | None = None
    """A model that proposes the phrases from the aspect paper's red box and prompt."""
    min_confidence: float | None = None
    targets: tuple[str, ...] = TARGETS[:1]

    def __post_init__(self) -> None:
        if self.targets != TARGETS[:1] and (self.speaker or self.beams):
            raise InputError("`speaker` and `beams` describe one object; leave `targets` out")
        if not 0 < self.least <= 1:
            raise InputError(
                f"`min_confidence` {self.least} is no chance; give one above 0, up to 1"
            )
        if sum(mode is not None for mode in (self.by, self.sample, self.beams)) > 1:
            raise InputError("`by`, `sample` and `beams` each choose what is said; give only one")
        if self.speaker and (self.custom or self.class_names):
            raise InputError(
                "`speaker` chooses its own words; leave `aspects` and `class_names` out"
            )
        if self.sample is None and (self.weights or self.seed):
            raise InputError("`weights` and `seed` belong to random aspects; add `sample`")
        if self.beams is not None and not 1 <= self.beams <= MAX_BEAMS:
            raise InputError(f"{self.beams} beams cannot be used; give from 1 to {MAX_BEAMS}")
        if self.sample is not None and not 1 <= self.sample <= (sets := len(self._chances())):
            raise InputError(f"these aspects and weights allow {sets} sets; lower `sample`")

    @property
    def least(self) -> float:
        """The confidence that an expression needs."""
        return self._usual if self.min_confidence is None else self.min_confidence

    @property
    def _usual(self) -> float:
        """A small model is seldom sure of a whole free phrase, and beams are there to compare."""
        return 1 / 2 if self.beams else MIN_CONFIDENCE

    @property
    def aspects(self) -> Aspects:
        return names_with(self.custom)

    def settings(self) -> dict[str, Any]:
        """For a run's record, as JSON reads it back. What is left at its default is None."""
        settings = json.loads(json.dumps(asdict(self))) | {"by": ",".join(self.by or ())}
        settings["min_confidence"] = self.least != self._usual and self.least
        settings["targets"] = self.targets != TARGETS[:1] and ",".join(self.targets)
        return {name: value or None for name, value in settings.items()}

    def draw(self, key: str) -> list[Aspects]:
        """`sample` different sets, which depend on the seed and `key` alone."""
        draws, chances = random.Random(f"{self.seed} {key}"), self._chances()
        # Sorting by an exponential draw at each weight's rate samples them without replacement.
        return sorted(chances, key=lambda aspects: draws.expovariate(chances[aspects]))[
            : self.sample
        ]

    def _chances(self) -> dict[Aspects, float]:
        """A set is as likely as the product of its aspects' shares, so short sets prevail."""
        weights = dict.fromkeys(self.aspects, 1.0) | dict(self.weights)
        total = sum(weights.values()) or 1
        sets = (s for size in range(len(weights)) for s in combinations(weights, size + 1))
        chances = {s: math.prod(weights[aspect] / total for aspect in s) for s in sets}
        return {aspects: chance for aspects, chance in chances.items() if chance}


def parse_targets(given: str | Iterable[str] | None) -> tuple[str, ...]:
    names = [name.lower() for name in names_in(given) if name]
    for name in names:
        check_choice("`targets`", name, TARGETS)
    return tuple(name for name in TARGETS if name in names) or TARGETS[:1]


def parse_weights(
    given: str | Mapping[str, float], known: Aspects
) -> tuple[tuple[str, float], ...]:
    """From "color=2,shape=0", or the same as a mapping."""
    text = given if isinstance(given, str) else ",".join(f"{k}={v}" for k, v in given.items())
    weights: dict[str, float] = {}
    for part in filter(str.strip, re.split(r"[,;]", text)):
        name, _, number = part.replace(":", "=").partition("=")
        try:
            weight = float(number)
        except ValueError:
            weight = math.nan
        if not 0 <= weight <= MAX_WEIGHT:
            raise InputError(f"{part.strip()!r:.60} is no weight; write them as color=2,shape=0.5")
        weights |= dict.fromkeys(parse_aspects(name, known), weight)
    return tuple((name, weights[name]) for name in known if name in weights)
