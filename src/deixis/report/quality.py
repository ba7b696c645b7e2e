"""How many of a run's expressions are right, by a reviewer's decisions on a random sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from deixis.core.files import Json
from deixis.formats.readers.run import RunText

LEVEL = 0.95


class Judged(NamedTuple):
    said: RunText
    right: bool


@dataclass(frozen=True)
class Share:
    """So many were `right` of those `reviewed`, with Clopper and Pearson's 95% interval."""

    right: int
    reviewed: int
    low: float
    high: float

    @property
    def value(self) -> float:
        return self.right / self.reviewed

    @classmethod
    def of(cls, judged: Sequence[Judged], whole: bool) -> Self:
        """If they are the `whole` of what there is, nothing is left to estimate."""
        from scipy.special import betaincinv

        right, count, tail = sum(own.right for own in judged), len(judged), (1 - LEVEL) / 2
        if whole:
            return cls(right, count, right / count, right / count)
        low = float(betaincinv(right, count - right + 1, tail)) if right else 0.0
        high = float(betaincinv(right + 1, count - right, 1 - tail)) if right < count else 1.0
        return cls(right, count, low, high)

    def __str__(self) -> str:
        interval = f", 95% interval {self.low:.0%} to {self.high:.0%}" * (self.low < self.high)
        return f"{self.value:.0%} ({self.right:,} of {self.reviewed:,}{interval})"

    def to_dict(self) -> Json:
        return {**vars(self), "value": self.value, "text": str(self)}


@dataclass(frozen=True)
class Quality:
    """The share of a run's expressions that are right, as they were written."""

    overall: Share
    by_kind: dict[str, Share]
    """Of those that rest on each kind of fact, and of the "sets" and the "negatives"."""

    @classmethod
    def of(cls, sample: Sequence[Judged], total: int) -> Self | None:
        if not sample:
            return None
        groups: dict[str, list[Judged]] = {}
        for own in sample:
            for kind in _kinds(own.said):
                groups.setdefault(kind, []).append(own)
        whole, largest = len(sample) == total, sorted(groups, key=lambda k: (-len(groups[k]), k))
        return cls(
            Share.of(sample, whole), {kind: Share.of(groups[kind], whole) for kind in largest}
        )

    def __str__(self) -> str:
        return f"Right in a random sample: {self.overall}"

    def to_dict(self) -> Json:
        by_kind = {kind: own.to_dict() for kind, own in self.by_kind.items()}
        return {"overall": self.overall.to_dict(), "by_kind": by_kind}


def _kinds(said: RunText) -> set[str]:
    if len(said.regions) != 1:
        return {"sets" if said.regions else "negatives"}
    return {*said.kinds} - {"class"} or {*said.kinds}
