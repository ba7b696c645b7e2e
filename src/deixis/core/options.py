"""Defaults and choices that the library and the command line share."""

import math
from dataclasses import dataclass
from enum import StrEnum
from numbers import Integral, Real
from typing import Any, Literal, TypeVar, get_args

from deixis.core.errors import InputError
from deixis.core.limits import MAX_ANSWER

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM-500M-Instruct"
DEFAULT_ENCODER = "google/siglip2-base-patch16-224"
DEFAULT_SEGMENTER = "facebook/sam-vit-base"
METADATA_FILE = "deixis.json"
"""The file in which a checkpoint that Deixis trained says what it is."""
MAX_ALPHA = 1000
# A small model's predictions for a blackout are noisy. docs/quality.md says how this was chosen.
CLOSE_UP_ALPHA = 0.4

Method = Literal["combined", "crg", "overlay", "detector"]
"""Ways to rank boxes. The last two are the baselines of the CRG paper's Table 4."""

Variant = Literal[
    "auto", "crop", "zoom", "crg", "single", "enclosing", "segments", "everything",
    "overlay-boxes", "overlay-masks", "set-of-mark",
]  # fmt: skip
"""Ways to show regions to a model. From "crg" on, they are those of the CRG paper's Table 5."""

OVERLAYS = "overlay-boxes", "overlay-masks", "set-of-mark"
"""The variants that draw regions in, and contrast nothing."""

ChoiceT = TypeVar("ChoiceT", bound=StrEnum)
Reduce = Literal["mean", "sum"]
Basis = Literal["caption", "yes", "both", "facts", "rating"]
"""What a score is made of. "facts" is VQ², and a "rating" is a served model's own number."""


@dataclass(frozen=True)
class Ranking:
    """How the listener ranks: by all its evidence, or by one of the CRG paper's methods."""

    method: Method = "combined"
    equation: int = 2
    alpha: float = 1.0

    def __post_init__(self) -> None:
        check_choice("method", self.method, get_args(Method))
        check_choice("equation", self.equation, (2, 3))
        if not 0 < self.alpha < math.inf:
            raise InputError(f"alpha {self.alpha} cannot tell boxes apart; give a number above 0")
        if self.method != "crg" and (self.equation, self.alpha) != (2, 1.0):
            raise InputError("equation and alpha belong to CRG alone; add `method='crg'`")


def refuse_beside_grounder(ranking: Ranking, noun: str | None) -> None:
    if noun or ranking != Ranking():
        raise InputError("a grounder chooses by itself; leave `method` and `noun` out")


@dataclass(frozen=True)
class Asking:
    method: Variant = "auto"
    alpha: float = 1.0
    cutoff: float = 0.1
    max_tokens: int = 256
    temperature: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("method", self.method, get_args(Variant))
        check_between("alpha", self.alpha, 0, MAX_ALPHA)
        check_between("cutoff", self.cutoff, 0, 1)
        check_between("max tokens", self.max_tokens, 1, MAX_ANSWER)
        check_between("seed", self.seed, 0, 2**32)
        if self.temperature:
            check_between("temperature", self.temperature, 0.01, 100)


@dataclass(frozen=True)
class Scoring:
    method: Variant = "auto"
    alpha: float | None = None
    """None is 1, as in the paper, except for "crop" and "zoom"."""
    equation: int = 2
    reduce: Reduce = "mean"
    by: Basis | None = None

    def __post_init__(self) -> None:
        check_choice("method", self.method, get_args(Variant))
        check_between("alpha", self.strength, 0, MAX_ALPHA)
        check_choice("equation", self.equation, (2, 3))
        check_choice("reduction", self.reduce, get_args(Reduce))
        check_choice("basis", self.basis, get_args(Basis))
        if self.by == "facts" and (self.alpha or self.method != "auto"):
            raise InputError("`by='facts'` is not guided; leave `method` and `alpha` out")

    @property
    def strength(self) -> float:
        default = CLOSE_UP_ALPHA if self.method in ("crop", "zoom") else 1.0
        return (default * (self.by != "facts")) if self.alpha is None else self.alpha

    @property
    def basis(self) -> Basis:
        """`by`, which defaults to the paper's forced caption when a method is named."""
        return self.by or ("both" if self.method == "auto" else "caption")


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        *most, last = map(str, choices)
        raise InputError(f"unknown {name} {value!r}; choose {', '.join(most)} or {last}")


def check_between(name: str, value: float, low: float, high: float) -> None:
    if not isinstance(value, Real) or not low <= value <= high:
        raise InputError(f"{name} {value} cannot be used; give a number from {low} to {high}")


def check_at_least(name: str, value: float | None, least: int) -> None:
    """A `least` of 1 asks for a whole number. None passes."""
    if value is not None and not (
        isinstance(value, Integral if least else Real) and value >= least
    ):
        raise InputError(f"`{name}` is {value!r}; give a number from {least} up")


def member_of(choices: type[ChoiceT], name: str, value: str) -> ChoiceT:
    check_choice(name, value, tuple(choices))
    return choices(value)
