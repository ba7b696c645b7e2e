"""What the rest of Deixis asks of a vision-language model, be it local or served."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from PIL import Image


@dataclass(frozen=True)
class Turn:
    """A prompt about a picture, and an answer that begins with `stem` and goes on with `text`.

    Only `text` is scored. Generation continues after `stem`.
    """

    prompt: str
    stem: str = ""
    text: str = ""


@dataclass(frozen=True)
class Decoding:
    max_tokens: int = 32
    temperature: float = 0.0
    """0 is greedy."""
    cutoff: float = 0.0
    """The plausibility cut-off of guidance."""
    seed: int = 0
    stop: str = ""
    """Characters that end an answer, and are left out of it."""


class View(Protocol):
    """A picture as one model's `encode` has prepared it."""

    @property
    def key(self) -> int: ...

    @property
    def nbytes(self) -> int: ...


@dataclass(frozen=True)
class Contrast:
    """`view`, pushed away from what the model says about `against` with strength `alpha`.

    Each is a view, or a tuple of views whose logits are averaged.
    """

    view: Any
    against: Any
    alpha: float = 1.0


class VisionModel(Protocol):
    """A source is a view that this model has encoded, or a `Contrast` of such views."""

    @property
    def view_bytes(self) -> int:
        """How much of one image's views may be kept."""

    def encode(
        self, images: Sequence[Image.Image], detail: bool = False, side: int | None = None
    ) -> Sequence[View]:
        """`side` is a number of pixels that would be enough. A model may look at more."""

    def generate(self, requests: Sequence[tuple[Any, Turn]], decoding: Decoding) -> list[str]:
        """What the model says after each turn's stem."""

    def answer(
        self,
        source: Any,
        turn: Turn,
        decoding: Decoding,
        on_text: Callable[[str], object] | None = None,
    ) -> tuple[str, bool]:
        """One answer, and whether the model ended it."""

    def beams(
        self, view: Any, turn: Turn, width: int, decoding: Decoding
    ) -> list[tuple[str, float]]: ...

    def score(self, sources: Sequence[Any], turns: Sequence[Turn]) -> list[list[list[float]]]:
        """The log-probability of each token of each turn's text, indexed [source][turn][token]."""

    def pieces(self, turn: Turn) -> list[str]:
        """The text of each token that `score` gave a value for."""
