"""What `describe` returns."""

from dataclasses import dataclass, field
from typing import Any

from deixis.core.aspects import Aspects
from deixis.core.boxes import Box
from deixis.core.regions import ObjectId, Region
from deixis.imaging.drawing import FAINT, PALETTE, Mark
from deixis.imaging.figures import Drawable, Word, as_png, words


@dataclass(frozen=True)
class UsedFact:
    """One of the facts of an expression, with the chance that it is true of the object."""

    text: str
    kind: str
    probability: float


@dataclass(frozen=True)
class Expression:
    """`confidence` is the estimated chance that the text is true of its object and of no other.

    An expression from release 0.1.0 has no `facts`, and its `confidence` only ranks.
    """

    text: str
    aspects: Aspects
    confidence: float
    facts: tuple[UsedFact, ...] = ()


@dataclass(frozen=True)
class Change:
    """The one fact in which a negative differs from what is true of an object."""

    kind: str
    """Of the false fact. It is "noun" for the easy negatives, which name an absent class."""
    true: str
    false: str
    object_id: ObjectId


@dataclass(frozen=True)
class SetExpression:
    """An expression for several objects, or a negative, which fits none.

    `confidence` is the estimated chance that it fits just those objects.
    """

    text: str
    object_ids: tuple[ObjectId, ...]
    confidence: float
    aspects: Aspects = ()
    facts: tuple[UsedFact, ...] = ()
    changed: Change | None = None

    def to_dict(self) -> dict[str, Any]:
        changed = {"changed": vars(self.changed)} if self.changed else {}
        return {**_said(self), "object_ids": [*self.object_ids], **changed}


def _said(own: Expression | SetExpression) -> dict[str, Any]:
    return {
        "text": own.text,
        "aspects": [*map(str, own.aspects)],
        "confidence": round(own.confidence, 3),
        "facts": [vars(f) | {"probability": round(float(f.probability), 3)} for f in own.facts],
    }


@dataclass(frozen=True)
class Declined:
    """Why an object got no expression by some aspects."""

    aspects: Aspects
    reason: str


@dataclass(frozen=True)
class Description(Drawable):
    """The speaker's answer for one object, with the most confident expression first."""

    object_id: ObjectId
    label: str | None
    box: Box
    expressions: tuple[Expression, ...]
    declined: tuple[Declined, ...]
    unboxed_rivals: tuple[Region, ...] = field(default=(), repr=False)
    """Objects that its noun could name, which a search found beside the given boxes."""

    def to_dict(self) -> dict[str, Any]:
        unboxed = [{"id": own.id, "box": own.box.to_list()} for own in self.unboxed_rivals]
        return {
            "object_id": self.object_id,
            "label": self.label,
            "box": self.box.to_list(),
            "expressions": [*map(_said, self.expressions)],
            "declined": [
                {"aspects": [*map(str, d.aspects)], "reason": d.reason} for d in self.declined
            ],
            **({"unboxed_rivals": unboxed} if unboxed else {}),
        }

    def marks(self) -> list[Mark]:
        if not self.expressions:
            return [Mark(self.box, str(self.object_id), FAINT)]
        color = PALETTE[sum(str(self.object_id).encode(errors="replace")) % len(PALETTE)]
        return [Mark(self.box, f"{self.object_id}: {self.expressions[0].text}", color)]

    def notes(self) -> list[list[Word]]:
        said = "; ".join(f"{e.text} ({e.confidence:.2f})" for e in self.expressions)
        why = next((declined.reason for declined in self.declined), "it has no expression")
        return [words(f"{self.object_id}: {said or why}")]


class Descriptions(list[Description]):
    """A list that a notebook draws as one picture."""

    def _repr_png_(self) -> bytes | None:
        return as_png(self)
