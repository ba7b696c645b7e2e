"""The listener's weights, fitted to the boxes that people meant."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from deixis.core.files import Json
from deixis.core.profile import Stages, Weights
from deixis.facts.geometry import Floats
from deixis.listener.evidence import FULL, QUICK, Evidence

SIGNALS = (*QUICK, *FULL)
# Keeps the weights finite, and near those that they start from, where there are few texts.
_PULL = 0.5


class Example(NamedTuple):
    """With the model's judgement of every box."""

    evidence: Evidence
    target: int

    @classmethod
    def of(cls, stored: Json) -> "Example":
        signals = {name: np.array(own) for name, own in stored["evidence"].items()}
        return cls(Evidence(signals, stored["asked"]), stored["target"])

    def to_dict(self) -> Json:
        signals = {name: own.round(4).tolist() for name, own in self.evidence.signals.items()}
        return {"evidence": signals, "asked": [*self.evidence.asked], "target": self.target}

    def chances(self, weights: Stages, contender: float) -> Floats:
        """As if the model had been asked only where the quick evidence leaves doubt."""
        close = self.evidence.contenders(weights, contender) if self.evidence.asked else []
        return Evidence(self.evidence.signals, close).chances(weights)


def fit(examples: Sequence[Example], start: Stages, used: Sequence[str] = SIGNALS) -> Stages:
    """Signals that are not `used` get no weight."""
    quick = _fit(examples, [name for name in used if name in QUICK], start.quick)
    return Stages(quick=quick, full=_fit(examples, used, start.full))


def _fit(examples: Sequence[Example], names: Sequence[str], start: Weights) -> Weights:
    origin = np.array([start.get(name, 0) for name in names], dtype=float)
    if not examples or not names:
        return dict(zip(names, origin.tolist(), strict=True))
    tables = [np.stack([own.evidence.signals[name] for name in names], 1) for own in examples]
    rows = np.concatenate(tables)
    owner = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    starts = np.searchsorted(owner, np.arange(len(tables)))
    true = sum(table[own.target] for table, own in zip(tables, examples, strict=True))
    pull = _PULL if start else _PULL / 10

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores, moved = rows @ weights, weights - origin
        totals = np.logaddexp.reduceat(scores, starts)
        expected = np.exp(scores - totals[owner]) @ rows
        value = totals.sum() - true @ weights + pull * moved @ moved / 2
        return float(value), expected - true + pull * moved

    return dict(zip(names, minimize(loss, origin, jac=True).x.round(3).tolist(), strict=True))
