"""Metrics, and their intervals from resampling images."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

DRAWS = 1000

Weights = NDArray[np.float64]
"""How often each item counts."""
Metric = Callable[[Weights], float]
"""Gives NaN where the items that count cannot define it."""


@dataclass(frozen=True)
class Estimate:
    """In percent, with a 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.1f} ({self.low:.1f} to {self.high:.1f})"


class Sample:
    """Items in clusters, such as images, that are drawn whole. Every metric sees the same draws."""

    def __init__(self, clusters: Sequence[Hashable]) -> None:
        numbers = {cluster: number for number, cluster in enumerate(dict.fromkeys(clusters))}
        self._cluster_of = np.array([numbers[cluster] for cluster in clusters], dtype=int)
        self._count = len(numbers)

    def value(self, metric: Metric) -> float:
        return 100 * metric(np.ones(len(self._cluster_of)))

    def estimate(self, metric: Metric) -> Estimate | None:
        if np.isnan(value := self.value(metric)):
            return None
        low, high = np.nanpercentile([metric(weights) for weights in self._draws()], [2.5, 97.5])
        return Estimate(value, 100 * float(low), 100 * float(high))

    def _draws(self) -> Iterator[Weights]:
        random = np.random.default_rng(0)
        for _ in range(DRAWS):
            drawn = np.bincount(random.integers(self._count, size=self._count), None, self._count)
            yield drawn[self._cluster_of].astype(float)


class Mean:
    """Of one value an item. NaN leaves the item out."""

    def __init__(self, values: ArrayLike) -> None:
        numbers = np.asarray(values, dtype=float)
        self._counted = ~np.isnan(numbers)
        self._values = np.nan_to_num(numbers)

    def __call__(self, weights: Weights) -> float:
        return _ratio(weights @ self._values, weights @ self._counted)


class Auroc:
    def __init__(self, truth: ArrayLike, scores: ArrayLike) -> None:
        self._truth = np.asarray(truth, dtype=bool)
        self._rank = np.unique(np.asarray(scores, dtype=float), return_inverse=True)[1]

    def __call__(self, weights: Weights) -> float:
        # Ranked once for all draws, which makes it far quicker than a library call for each.
        true, false = (np.bincount(self._rank, weights * w) for w in (self._truth, ~self._truth))
        return _ratio(true @ (false.cumsum() - false / 2), true.sum() * false.sum())


class CalibrationError:
    """The mean gap between confidence and accuracy, over ten bins of equal width."""

    def __init__(self, right: ArrayLike, confidence: ArrayLike) -> None:
        sure = np.asarray(confidence, dtype=float)
        self._bin = np.minimum((sure * 10).astype(int), 9)
        self._gap = np.asarray(right, dtype=float) - sure

    def __call__(self, weights: Weights) -> float:
        return _ratio(np.abs(np.bincount(self._bin, weights * self._gap)).sum(), weights.sum())


def f1(truth: ArrayLike, said: ArrayLike, weights: Weights) -> float:
    true, yes = np.asarray(truth, dtype=bool), np.asarray(said, dtype=bool)
    return _ratio(2 * weights @ (true & yes), weights @ true + weights @ yes)


def ratio(above: ArrayLike, below: ArrayLike) -> Metric:
    """Of two sums, to each of which every item adds."""
    return lambda weights: _ratio(weights @ np.asarray(above), weights @ np.asarray(below))


def among(chosen: ArrayLike, metric: Metric) -> Metric:
    """The metric of some of the items."""
    counted = np.asarray(chosen, dtype=bool)
    return lambda weights: metric(weights * counted)


def average(metrics: Sequence[Metric]) -> Metric:
    return lambda weights: float(np.mean([metric(weights) for metric in metrics]))


def difference(first: Metric, second: Metric) -> Metric:
    return lambda weights: first(weights) - second(weights)


def _ratio(above: ArrayLike, below: ArrayLike) -> float:
    return float(np.divide(above, below)) if below else float("nan")
