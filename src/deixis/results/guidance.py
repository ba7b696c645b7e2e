"""What `ask`, `score` and `ground` return."""

from bisect import bisect
from collections.abc import Callable
from dataclasses import asdict, dataclass
from itertools import accumulate, cycle
from typing import Any

from deixis.core.boxes import Box
from deixis.core.options import Asking, Scoring
from deixis.imaging.drawing import PALETTE, Mark
from deixis.imaging.figures import Drawable, Word, words
from deixis.imaging.masks import Area, box_of
from deixis.results import comparison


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
    """From `score`: by how many nats the blackout makes it and its details less likely.
    With `by="facts"`, the log-odds that its region shows it."""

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
class Grounding(Drawable):
    """A caption, and the boxes of its noun phrases."""

    text: str
    phrases: tuple[Phrase, ...]

    def to_dict(self) -> dict[str, Any]:
        return {"text": self.text, "phrases": [phrase.to_dict() for phrase in self.phrases]}

    def marks(self) -> list[Mark]:
        colored = zip(self.phrases, cycle(PALETTE))
        return [Mark(box, phrase.text, color) for phrase, color in colored for box in phrase.boxes]

    def notes(self) -> list[list[Word]]:
        return [words(self.text)]


@dataclass(frozen=True)
class Answer(Drawable):
    """A model's answer to a question, with the regions that it was pointed at."""

    question: str
    text: str
    complete: bool
    """False when `max_tokens` ended it."""
    guided: bool
    """False when it is the plain model's, as when alpha is 0 or no region was found."""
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

    def marks(self) -> list[Mark]:
        return [Mark(box_of(area)) for area in self.regions]

    def notes(self) -> list[list[Word]]:
        return [words(self.question), words(self.text)]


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
class Scores(Drawable):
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
            "texts": [
                fit.to_dict() | {"words": [{"text": t, "weight": round(w, 4)} for t, w in own]}
                for fit, own in zip(self.texts, self.words(), strict=True)
            ],
        }

    def marks(self) -> list[Mark]:
        return [Mark(box_of(area), color=PALETTE[2]) for area in self.regions]

    def words(self) -> list[list[tuple[str, float]]]:
        """Each text's words, with the nats by which they make it lose against the best text.

        The best is compared with the second. A text on its own gets a weight only for the words
        that its regions speak against.
        """
        scored = [self._scored(fit, lambda token: token.guided) for fit in self.texts]
        if len(scored) == 1:
            alone = self._scored(self.texts[0], lambda token: token.plain - token.masked)
            return [[(word, min(own, 0)) for word, own in zip(*alone[:2], strict=True)]]
        best, second, *_ = sorted(scored, key=lambda own: -own.score)
        found = (comparison.weights(own, second if own is best else best) for own in scored)
        return [[*zip(own.words, row, strict=True)] for own, row in zip(scored, found, strict=True)]

    def _scored(self, fit: Fit, value: Callable[[Token], float]) -> comparison.Scored:
        own, nats = fit.text.split(), [0.0] * len(fit.text.split())
        ends, at = list(accumulate(map(len, own))), 0
        # With "yes" or a rating, the tokens are not the text's.
        for token in fit.tokens if self.settings.basis in ("caption", "both") else ():
            nats[min(bisect(ends, at), len(own) - 1)] += value(token)
            at += len("".join(token.text.split()))
        return comparison.Scored(own, nats, fit.score)

    def notes(self) -> list[list[Word]]:
        return [
            [Word(f"{fit.score:.2f} "), *(Word(f" {text}", weight) for text, weight in own)]
            for fit, own in zip(self.texts, self.words(), strict=True)
        ]


def _boxes(areas: tuple[Area, ...]) -> list[list[float]]:
    return [box_of(area).to_list() for area in areas]
