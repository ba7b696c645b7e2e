"""The four ways in which an expression can single an object out."""

import re
from collections.abc import Iterable
from enum import StrEnum

from deixis.core.errors import InputError


class Aspect(StrEnum):
    COLOR = "color"
    LOCATION = "location"
    ACTION = "action"
    SHAPE = "shape"


Aspects = tuple[Aspect, ...]
"""A combination of aspects, in the order of `Aspect`."""


def parse_aspects(value: str | Iterable[str]) -> Aspects:
    """One combination, from `"color,action"` or `["color", "action"]`."""
    text = value if isinstance(value, str) else ",".join(map(str, value))
    names = re.findall(r"[^\s,+;]+", text.lower().replace("colour", "color"))
    unknown = [name for name in names if name not in list(Aspect)]
    if unknown or not names:
        cause = f"unknown aspect {unknown[0]!r}" if unknown else "no aspect is named"
        raise InputError(f"{cause}; choose from {', '.join(Aspect)}")
    return tuple(aspect for aspect in Aspect if aspect in names)
