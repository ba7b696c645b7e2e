"""Weights that turn signals into probabilities, fitted to what is known to be true or false."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from deixis.core.profile import Stages, Weights
from deixis.facts.geometry import Floats
from deixis.facts.signals import FULL

# Few examples move a weight little from where it starts. A signal spans several nats and the bias
# does not, so the bias moves more easily.
_PULL, _PULL_OF_BIAS = 40.0, 1.0


class Example(NamedTuple):
    signals: Mapping[str, float]
    truth: float
    """1 or 0, or a half for a borderline case."""
    weight: float = 1.0


def logistic(
    examples: Sequence[Example], start: Weights, freely: Iterable[str] = (), pull: float = _PULL
) -> Weights:
    """The signals named by `freely` move as easily as the bias."""
    names = list(dict.fromkeys(["bias", *start, *(n for own in examples for n in own.signals)]))
    rows = np.array([[1, *(own.signals.get(n, 0) for n in names[1:])] for own in examples])
    rows = rows.reshape(len(examples), len(names))
    truth, weight = (np.array([own[field] for own in examples], dtype=float) for field in (1, 2))
    origin = np.array([start.get(name, 0) for name in names], dtype=float)
    pulls = np.where(np.isin(names, ["bias", *freely]), _PULL_OF_BIAS, pull)

    def loss(weights: Floats) -> tuple[float, Floats]:
        nats, moved = rows @ weights, weights - origin
        value = weight @ (np.logaddexp(0, nats) - truth * nats) + pulls @ moved**2 / 2
        return float(value), (weight * (expit(nats) - truth)) @ rows + pulls * moved

    return dict(zip(names, minimize(loss, origin, jac=True).x.round(3).tolist(), strict=True))


def stages(examples: Sequence[Example], start: Stages, freely: Sequence[str] = ()) -> Stages:
    """For one kind of fact. The examples that the model has not seen count for the quick stage."""
    quick = [
        own._replace(signals={k: v for k, v in own.signals.items() if k not in FULL})
        for own in examples
    ]
    seen = [own for own in examples if own.signals.keys() & FULL]
    return Stages(
        quick=logistic(quick, start.quick, freely), full=logistic(seen, start.full, freely)
    )
