"""Defaults and choices that the library and the command line share."""

import math
from dataclasses import dataclass
from typing import Literal

from deixis.core.errors import InputError

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM-500M-Instruct"

Method = Literal["combined", "crg"]


@dataclass(frozen=True)
class Ranking:
    """How the listener ranks: by all its evidence, or by one of the CRG paper's equations."""

    method: Method = "combined"
    equation: int = 2
    alpha: float = 1.0

    def __post_init__(self) -> None:
        if self.method not in ("combined", "crg"):
            raise InputError(f"unknown method {self.method!r}; choose combined or crg")
        if self.equation not in (2, 3):
            raise InputError(f"unknown equation {self.equation!r}; choose 2 or 3")
        if not 0 < self.alpha < math.inf:
            raise InputError(f"alpha {self.alpha} cannot tell boxes apart; give a number above 0")
        if self.method != "crg" and (self.equation, self.alpha) != (2, 1.0):
            raise InputError("equation and alpha belong to CRG alone; add --method crg")
