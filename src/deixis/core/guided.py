"""What `ask`, `score` and `ground` return."""

from dataclasses import asdict, dataclass
from typing import Any

from deixis.core.boxes import Box
from deixis.core.masks import Area, box_of
from deixis.core.options import Asking, Scoring


@dataclass(frozen=True)
class Phrase:
    """A noun phrase, and the regions that it rests on: several for a plural, none if not found."""

    text: str
    span: tuple[int, int]
    """Its characters in the result's text, with an exclusive end."""
    boxes: tuple[Box, ...]
    details: str = ""
    """The words right after it that tell which one it is, such as " in blue"."""
    searched: bool = True
    """False when no detector at hand can look for such a thing."""
    evidence: float | None = None
    """From `score`: by how many nats the blackout makes it and its details less likely."""

    @property
    def box(self) -> Box | None:
        return self.boxes[0] if self.boxes else None

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "span": list(self.span),
            "details": self.details.strip(),
            "box": self.box and self.box.to_list(),
            "boxes": [box.to_list() for box in self.boxes],
            "searched": self.searched,
            **({} if self.evidence is None else {"evidence": round(self.evidence, 4)}),
        }


@dataclass(frozen=True)
class Grounding:
    text: str
    phrases: tuple[Phrase, ...]

    def to_dict(self) -> dict[str, Any]:
        return {"text": self.text, "phrases": [phrase.to_dict() for phrase in self.phrases]}


@dataclass(frozen=True)
class Answer:
    question: str
    text: str
    complete: bool
    """False when `max_tokens` ended it."""
    guided: bool
    """False when it is the plain model's, because alpha is 0 or no region was found."""
    regions: tuple[Area, ...]
    phrases: tuple[Phrase, ...]
    """Those of the question, where they gave the regions."""
    settings: Asking
    """With the method that "auto" chose."""

    def __str__(self) -> str:
        return self.text

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": self.question,
            "answer": self.text,
            "complete": self.complete,
            "guided": self.guided,
            "regions": _boxes(self.regions),
            "phrases": [phrase.to_dict() for phrase in self.phrases],
            **asdict(self.settings),
        }


@dataclass(frozen=True)
class Token:
    """Log-probabilities given what is shown, given what is blacked out, and under guidance."""

    text: str
    plain: float
    masked: float
    guided: float


@dataclass(frozen=True)
class Fit:
    """How well one text fits."""

    text: str
    score: float
    unguided: float
    """The score that the pictures shown give without the contrast."""
    yes: float | None
    """The log-odds of "Yes" against "No", where they are part of the score."""
    tokens: tuple[Token, ...]
    phrases: tuple[Phrase, ...]
    note: str | None = None
    """Says so when no region was found for the text."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "score": self.score,
            "unguided": self.unguided,
            "yes": self.yes,
            "note": self.note,
            "tokens": [asdict(token) for token in self.tokens],
            "phrases": [phrase.to_dict() for phrase in self.phrases],
        }


@dataclass(frozen=True)
class Scores:
    """Texts that were scored on the same views, in the order given. Higher is better."""

    texts: tuple[Fit, ...]
    regions: tuple[Area, ...]
    settings: Scoring
    """With the method, alpha and basis that "auto" chose."""

    @property
    def scores(self) -> list[float]:
        return [fit.score for fit in self.texts]

    def to_dict(self) -> dict[str, Any]:
        return {
            "scores": self.scores,
            "regions": _boxes(self.regions),
            **asdict(self.settings),
            "texts": [fit.to_dict() for fit in self.texts],
        }


def _boxes(areas: tuple[Area, ...]) -> list[list[float]]:
    return [box_of(area).to_list() for area in areas]
