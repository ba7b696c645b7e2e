"""What the listener returns."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from deixis.core.boxes import Box
from deixis.imaging.drawing import FAINT, PALETTE, Mark
from deixis.imaging.figures import Drawable, Word, words


class Verdict(StrEnum):
    """Whether a text leads to one box, to several alike, or to none."""

    FOUND = "found"
    AMBIGUOUS = "ambiguous"
    ABSENT = "absent"


@dataclass(frozen=True)
class Candidate:
    """A box that a text may refer to, with the chance that it does."""

    box: Box
    probability: float
    label: str | None = None

    def to_dict(self) -> dict[str, Any]:
        chance = round(self.probability, 6)
        return {"box": self.box.to_list(), "probability": chance, "label": self.label}


@dataclass(frozen=True)
class Located(Drawable):
    """The listener's answer. `candidates` keep the order in which they were given or detected."""

    text: str
    verdict: Verdict
    candidates: tuple[Candidate, ...]
    failed: str | None = None
    """With `absent`, the text's fact that the best candidate does not show."""
    several: tuple[int, ...] | None = field(default=None, repr=False)
    """The matches of a plural."""

    @property
    def indices(self) -> tuple[int, ...]:
        """Every candidate that the text refers to: several for a plural, and none if `absent`."""
        if self.verdict is Verdict.ABSENT or self.index is None:
            return ()
        return self.several or (self.index,)

    @property
    def index(self) -> int | None:
        """The best candidate, whatever the verdict. None only when there are no candidates."""
        indices = range(len(self.candidates))
        return max(indices, key=lambda index: self.candidates[index].probability, default=None)

    @property
    def box(self) -> Box | None:
        return None if self.index is None else self.candidates[self.index].box

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "index": self.index,
            "indices": [*self.indices],
            "box": self.box and self.box.to_list(),
            "verdict": self.verdict.value,
            "failed": self.failed,
            "candidates": [candidate.to_dict() for candidate in self.candidates],
        }

    def marks(self) -> list[Mark]:
        ranked = sorted(self.candidates, key=lambda candidate: candidate.probability)
        lit = [self.candidates[index].box for index in self.indices]
        return [
            Mark(own.box, f"{own.probability:.2f}", PALETTE[1] if own.box in lit else FAINT)
            for own in ranked
        ]

    def notes(self) -> list[list[Word]]:
        return [words(f"{self.text}: {self.verdict}")]


class Soundness(StrEnum):
    """An audit's verdict on a text and the box that it was written for."""

    OK = "ok"
    AMBIGUOUS = "ambiguous"
    WRONG_BOX = "wrong-box"
    NO_MATCH = "no-match"


@dataclass(frozen=True)
class Audited(Drawable):
    """The listener's opinion of a text that is said to be about box number `target`."""

    text: str
    target: int
    verdict: Soundness
    suspicion: float
    """From 0 to 1; higher is worse."""
    rival: int | None
    """The other box that fits best, when the text is ambiguous or on the wrong box."""
    boxes: tuple[Box, ...] = ()
    failed: str | None = None
    """The text's fact that its box does not show, if there is one."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "target": self.target,
            "verdict": self.verdict.value,
            "suspicion": round(self.suspicion, 9),
            "rival": self.rival,
            "failed": self.failed,
        }

    def marks(self) -> list[Mark]:
        roles = ((self.target, "its box", PALETTE[2]), (self.rival, "rival", PALETTE[0]))
        return [Mark(self.boxes[n], *style) for n, *style in roles if self.boxes and n is not None]

    def notes(self) -> list[list[Word]]:
        return [words(f"{self.text}: {self.verdict}, suspicion {self.suspicion:.2f}")]
