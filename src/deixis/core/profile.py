"""All that depends on the model: how far it is believed about each kind of fact, and by whom."""

import hashlib
import json
import re
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict, Field

Share = Annotated[float, Field(ge=0, le=1)]
Weights = dict[str, Annotated[float, Field(ge=-1e3, le=1e3)]]
"""Nats for each unit of a signal, by its name. A signal that is not named counts for nothing."""


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", protected_namespaces=())


class Stages(_Strict):
    quick: Weights
    """For boxes, pixels and the dual encoder."""
    full: Weights = {}
    """For those, and the model's answers too."""


class Profile(_Strict):
    format_version: Literal[1]
    model: str | None
    """None for the cautious defaults."""
    fitted_on: str
    requests_per: Literal["box", "picture"] = "box"
    """Whether it weighs answers about crops, or a served model's about a whole picture."""
    crop_side: Annotated[int, Field(ge=64, le=4096)] | None = None
    """The pixels at which the model is shown a crop. None is its own size."""
    facts: dict[str, Stages]
    """By kind. A kind that is not named is never said."""
    listener: Stages
    doubt: tuple[Share, Share]
    """The model is asked about a fact whose quick chance lies between these."""
    least_side: Annotated[int, Field(ge=0)] = 0
    """Unless an aspect is asked for, looks are said only of a box that is as large as a square with
    this side times the confidence that an expression needs."""
    promise: Share = 0
    """The speaker asks the model about an object only if the chance that a quick fact fits it alone
    is at least this share of the confidence that an expression needs."""
    contender: Share
    """The model is asked about the boxes that are at least this share as likely as the best."""
    safe: Share = 0.7
    """From this quick chance up, the model is not asked whether a box fails a fact."""
    absent: Share
    """A box fails a fact whose chance is below this."""
    confidence: Weights
    """From the log-odds that the `table` gives an expression, with a `bias`, to its confidence."""

    def __hash__(self) -> int:
        return hash(self.digest)

    @property
    def digest(self) -> str:
        weights = json.dumps(self.model_dump(exclude={"model", "fitted_on"}), sort_keys=True)
        return hashlib.sha256(weights.encode()).hexdigest()[:16]

    def to_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"


def weighed(weights: Weights, signals: Mapping[str, ArrayLike]) -> NDArray[np.float64]:
    """The sum in nats, in the shape that the signals share."""
    terms = (weights.get(name, 0) * np.asarray(own, float) for name, own in signals.items())
    return np.asarray(sum(terms, np.float64(weights.get("bias", 0))))


def profile_for(model: str) -> Profile:
    """The profile that comes with Deixis for a hub name or a copy's folder, or the cautious one."""
    name, folder = Path(model).name.partition("@")[0], files("deixis") / "profiles"
    name = re.sub(r"(?i)([-.](gguf|q\d\w*|b?f16))+$", "", name)  # As llama.cpp names its copies.
    own = {path.name: path for path in folder.iterdir()}
    return Profile.model_validate_json(own.get(f"{name}.json", own["cautious.json"]).read_bytes())
