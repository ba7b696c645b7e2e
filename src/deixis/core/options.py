"""Defaults and choices that the library and the command line share."""

import math
from dataclasses import dataclass
from typing import Any, Literal, get_args

from deixis.core.errors import InputError
from deixis.core.limits import MAX_ANSWER

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM-500M-Instruct"
DEFAULT_SEGMENTER = "facebook/sam-vit-base"
CARD = "deixis.json"
"""The file in which a checkpoint that Deixis trained says what it is."""
MAX_ALPHA = 1000
# A small model's predictions for a blackout are noisy. docs/quality.md says how this was chosen.
CLOSE_UP_ALPHA = 0.2

Method = Literal["combined", "crg", "overlay", "detector"]
"""Ways to rank boxes. The last two are the baselines of the CRG paper's Table 4."""

Variant = Literal[
    "auto", "crop", "zoom", "crg", "single", "enclosing", "segments", "everything",
    "overlay-boxes", "overlay-masks", "set-of-mark",
]  # fmt: skip
"""Ways to show regions to a model. From "crg" on, they are those of the CRG paper's Table 5."""

Reduce = Literal["mean", "sum"]
Basis = Literal["caption", "yes", "both"]


@dataclass(frozen=True)
class Ranking:
    """How the listener ranks: by all its evidence, or by one of the CRG paper's methods."""

    method: Method = "combined"
    equation: int = 2
    alpha: float = 1.0

    def __post_init__(self) -> None:
        _choose("method", self.method, get_args(Method))
        _choose("equation", self.equation, (2, 3))
        if not 0 < self.alpha < math.inf:
            raise InputError(f"alpha {self.alpha} cannot tell boxes apart; give a number above 0")
        if self.method != "crg" and (self.equation, self.alpha) != (2, 1.0):
            raise InputError("equation and alpha belong to CRG alone; add --method crg")


def refuse_beside_grounder(ranking: Ranking, noun: str | None) -> None:
    if noun or ranking != Ranking():
        raise InputError("a grounder chooses by itself; leave --method and --noun out")


@dataclass(frozen=True)
class Asking:
    method: Variant = "auto"
    alpha: float = 1.0
    cutoff: float = 0.1
    max_tokens: int = 256
    temperature: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        _choose("method", self.method, get_args(Variant))
        _bound("alpha", self.alpha, 0, MAX_ALPHA)
        _bound("cutoff", self.cutoff, 0, 1)
        _bound("max tokens", self.max_tokens, 1, MAX_ANSWER)
        _bound("seed", self.seed, 0, 2**32)
        if self.temperature:
            _bound("temperature", self.temperature, 0.01, 100)


@dataclass(frozen=True)
class Scoring:
    method: Variant = "auto"
    alpha: float | None = None
    """None is 1, as in the paper, except for "crop" and "zoom"."""
    equation: int = 2
    reduce: Reduce = "mean"
    by: Basis | None = None

    def __post_init__(self) -> None:
        _choose("method", self.method, get_args(Variant))
        _bound("alpha", self.strength, 0, MAX_ALPHA)
        _choose("equation", self.equation, (2, 3))
        _choose("reduction", self.reduce, get_args(Reduce))
        _choose("basis", self.basis, get_args(Basis))

    @property
    def strength(self) -> float:
        default = CLOSE_UP_ALPHA if self.method in ("crop", "zoom") else 1.0
        return default if self.alpha is None else self.alpha

    @property
    def basis(self) -> Basis:
        """`by`, which defaults to the paper's forced caption when a method is named."""
        return self.by or ("both" if self.method == "auto" else "caption")


def _choose(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        *most, last = map(str, choices)
        raise InputError(f"unknown {name} {value!r}; choose {', '.join(most)} or {last}")


def _bound(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{name} {value} cannot be used; give a number from {low} to {high}")
