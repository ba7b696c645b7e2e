"""From what the table says of an expression to the chance that it is true and unique."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import expit, logit

from deixis.core.boxes import Box
from deixis.core.profile import Profile, weighed
from deixis.facts.visibility import smallness
from deixis.language.statements import Kind

# Even what the boxes prove can be false, since an object may lack its box or have a wrong one.
_PROVEN = 0.98


def signals(chance: float, kinds: Iterable[str], box: Box) -> dict[str, float]:
    """`chance` is that every fact holds of the object, and that each rival fails at least one."""
    found = {"table": float(logit(np.clip(_PROVEN * chance, 1e-6, 1))), "small": smallness(box)}
    return found | {str(kind): 1.0 for kind in kinds if kind != Kind.CLASS}


def of_a_set(chance: float, kinds: Iterable[str], boxes: Sequence[Box]) -> dict[str, float]:
    """The more members a set has, and the smaller they are, the likelier one lacks its box."""
    smallest = min(boxes, key=lambda own: own.area)
    return signals(chance, kinds, smallest) | {"several": math.log2(len(boxes))}


def of_a_negative(chance: float, kind: str, box: Box) -> dict[str, float]:
    """`chance` is that nothing fits it, and `kind` that of its false fact."""
    return signals(chance, (), box) | {"none": 1.0, f"false {kind}": 1.0}


def of(profile: Profile, about: dict[str, float]) -> float:
    return float(expit(weighed(profile.confidence, about)))
