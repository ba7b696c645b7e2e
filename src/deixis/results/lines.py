"""The lines of a run's folder, as a `Run` gives them."""

import json
from dataclasses import dataclass, field
from typing import Self

from deixis.core.boxes import Box
from deixis.core.files import Json
from deixis.core.regions import ObjectId
from deixis.results.listener import Soundness
from deixis.results.speaker import Change, Declined, Expression, SetExpression, UsedFact


@dataclass(frozen=True, kw_only=True)
class _Line:
    image: str
    object_id: ObjectId
    label: str | None
    box: Box
    image_id: ObjectId | None = field(repr=False)
    split: str | None = field(repr=False)
    _json: str = field(repr=False)

    def to_dict(self) -> Json:
        """The line as it is in the folder."""
        return dict(json.loads(self._json))


@dataclass(frozen=True, kw_only=True)
class LabelledObject(_Line):
    """A line of `expressions.jsonl`: an object and its expressions, the most confident first."""

    expressions: tuple[Expression, ...]
    declined: tuple[Declined, ...] = field(repr=False)
    crowd: bool = field(repr=False)
    width: int | None = field(repr=False)
    height: int | None = field(repr=False)

    @classmethod
    def of(cls, line: Json) -> Self:
        return cls(
            **_shared(line),
            expressions=tuple(Expression(**_said(own)) for own in line["expressions"]),
            declined=tuple(
                Declined(tuple(own["aspects"]), own["reason"]) for own in line.get("declined", ())
            ),
            crowd=bool(line.get("crowd")),
            width=line.get("width"),
            height=line.get("height"),
        )


@dataclass(frozen=True, kw_only=True)
class AuditedExpression(_Line):
    """A line of `audit.jsonl`: an expression, its box, and what the listener makes of it."""

    text: str
    verdict: Soundness
    suspicion: float
    """From 0 to 1; higher is worse."""
    rival_id: ObjectId | None
    rival_box: Box | None = field(repr=False)
    failed: str | None
    """The text's fact that its box does not show, if there is one."""

    @classmethod
    def of(cls, line: Json) -> Self:
        return cls(
            **_shared(line),
            text=line["text"],
            verdict=Soundness(line["verdict"]),
            suspicion=line["suspicion"],
            failed=line.get("failed"),
            rival_id=line.get("rival_id"),
            rival_box=Box(*line["rival_box"]) if line.get("rival_box") else None,
        )


def _shared(line: Json) -> Json:
    fields = {name: line.get(name) for name in ("label", "image_id", "split")}
    fields |= {"image": line["image"], "object_id": line["object_id"], "box": Box(*line["box"])}
    return {**fields, "_json": json.dumps(line)}


@dataclass(frozen=True, kw_only=True)
class SetLine(SetExpression):
    """A line of `sets.jsonl`: an expression for several objects, or for none."""

    image: str
    verdict: Soundness | None = None
    """In an audit, whose `confidence` is one less the suspicion."""
    found_ids: tuple[ObjectId, ...] | None = None
    """In an audit, the objects that the listener takes it for."""
    _json: str = field(repr=False)

    @classmethod
    def of(cls, line: Json) -> Self:
        return cls(
            **_said(line),
            image=line["image"],
            object_ids=tuple(line["object_ids"]),
            changed=Change(**line["changed"]) if line.get("changed") else None,
            verdict=Soundness(line["verdict"]) if line.get("verdict") else None,
            found_ids=tuple(line["found_ids"]) if "found_ids" in line else None,
            _json=json.dumps(line),
        )

    def to_dict(self) -> Json:
        """The line as it is in the folder."""
        return dict(json.loads(self._json))


def _said(own: Json) -> Json:
    facts = (UsedFact(f["text"], f["kind"], f["probability"]) for f in own.get("facts", ()))
    fields = {"aspects": tuple(own.get("aspects", ())), "confidence": own.get("confidence", 1.0)}
    return {"text": own["text"], **fields, "facts": tuple(facts)}
