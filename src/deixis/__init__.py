"""Deixis connects words and image regions in both directions."""

from importlib.metadata import version
from typing import TYPE_CHECKING

from deixis.core.aspects import Aspect
from deixis.core.boxes import Box
from deixis.core.errors import DeixisError, InputError, ModelError
from deixis.core.guided import Answer, Grounding, Phrase, Scores
from deixis.core.records import (
    Audited,
    Candidate,
    Declined,
    Description,
    Expression,
    Located,
    Soundness,
    Verdict,
)

if TYPE_CHECKING:
    from deixis.api import Deixis, Photo

__version__ = version("deixis")
__all__ = [
    "Answer",
    "Aspect",
    "Audited",
    "Box",
    "Candidate",
    "Declined",
    "Deixis",
    "DeixisError",
    "Description",
    "Expression",
    "Grounding",
    "InputError",
    "Located",
    "ModelError",
    "Photo",
    "Phrase",
    "Scores",
    "Soundness",
    "Verdict",
]


def __getattr__(name: str) -> type:
    # These two bring in torch, which takes seconds that `deixis --help` should not pay.
    if name in ("Deixis", "Photo"):
        from deixis import api

        return {"Deixis": api.Deixis, "Photo": api.Photo}[name]
    raise AttributeError(f"module 'deixis' has no attribute {name!r}")
