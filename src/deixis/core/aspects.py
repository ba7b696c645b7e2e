"""The ways in which an expression can single an object out: the paper's four, and a user's."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from deixis.core.errors import InputError


class Aspect(StrEnum):
    """A way to tell an object from its rivals."""

    COLOR = "color"
    LOCATION = "location"
    ACTION = "action"
    SHAPE = "shape"


Aspects = tuple[str, ...]
"""A combination of aspects: members of `Aspect` in their order, and then a user's by name."""


@dataclass(frozen=True)
class CustomAspect:
    """A question about each object's crop. "{noun}" in a text stands for the object's noun."""

    name: str
    question: str
    answer: str
    """How the answer begins."""
    choices: tuple[tuple[str, str], ...]
    """Each answer, and its words in a phrase (none for one not to say). Empty for free answers."""
    phrase: str
    requires: str | None
    """A question to which the model must first say "Yes"."""
    classes: tuple[str, ...]
    """The classes that it applies to. Empty for all."""


def names_with(custom: Sequence[CustomAspect]) -> Aspects:
    return (*Aspect, *(aspect.name for aspect in custom))


def parse_aspects(value: str | Iterable[str], known: Aspects = tuple(Aspect)) -> Aspects:
    """One combination, from `"color,action"` or `["color", "action"]`."""
    text = value if isinstance(value, str) else ",".join(map(str, value))
    names = re.findall(r"[^\s,+;]+", re.sub(r"(?<![\w-])colour(?![\w-])", "color", text.lower()))
    unknown = [name for name in names if name not in known]
    if unknown or not names:
        cause = f"unknown aspect {unknown[0]!r}" if unknown else "no aspect is named"
        raise InputError(f"{cause}; choose from {', '.join(known)}")
    return tuple(aspect for aspect in known if aspect in names)
