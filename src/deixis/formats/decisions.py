"""What a reviewer made of a run's expressions: `review.jsonl`, in which the last word counts."""

import hashlib
import json
import os
from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, Field, model_validator

from deixis.core.boxes import Box
from deixis.core.errors import InputError
from deixis.core.files import Json
from deixis.core.limits import check_text
from deixis.core.regions import ObjectId
from deixis.formats.files.fields import Id
from deixis.formats.files.lines import BadLine, each_line
from deixis.formats.outputs import REVIEW

FORMAT_VERSION = 2
"""Version 1 knew only single objects, and one decision for all equal texts of an object."""

Corners = tuple[float, float, float, float]


class Subject(NamedTuple):
    """A decision lapses when any part of it changes."""

    image: str
    objects: tuple[tuple[ObjectId, Box], ...]
    text: str
    occurrence: int | None = 0
    """Among equal texts for the same objects. None stands for them all."""

    @property
    def key(self) -> str:
        objects = [(str(own), [round(float(side), 2) for side in box]) for own, box in self.objects]
        content = json.dumps([self.image, objects, self.text, self.occurrence])
        return hashlib.sha256(content.encode()).hexdigest()[:16]


class Decision(BaseModel):
    """About one object, or else about the `objects` of a set or a negative."""

    image: str
    object_id: Id | None = None
    box: Corners | None = None
    objects: list[tuple[Id, Corners]] | None = None
    text: str
    occurrence: int | None = Field(None, ge=0)
    decision: Literal["accept", "reject", "edit"] | None
    """None takes an earlier one back."""
    edited: str | None = None
    """The reviewer's wording. Beside another decision than "edit", it is only kept."""
    queue: Literal["doubtful", "sample"] | None = None
    """Where it was made. Only the random sample tells how good a run is."""
    format_version: int = FORMAT_VERSION

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.objects is None and (self.object_id is None or self.box is None):
            raise ValueError("a decision needs an object_id and a box, or objects")
        needed = self.decision == "edit" or (self.decision == "reject" and self.edited)
        self.edited = check_text(self.edited or "") if needed else None
        return self

    @property
    def subject(self) -> Subject:
        own = [(self.object_id, self.box)] if self.objects is None else self.objects
        objects = tuple((n, Box(*box)) for n, box in own if n is not None and box)
        return Subject(self.image, objects, self.text, self.occurrence)

    @staticmethod
    def fields_of(subject: Subject) -> Json:
        about: Json = {"image": subject.image, "text": subject.text}
        if len(subject.objects) != 1:
            return {**about, "objects": subject.objects, "occurrence": subject.occurrence}
        [(object_id, box)] = subject.objects
        return {**about, "object_id": object_id, "box": box, "occurrence": subject.occurrence}


class Decisions:
    """The last word on each subject."""

    def __init__(self) -> None:
        self._latest: dict[Subject, tuple[int, Decision]] = {}
        self._count = 0

    def __bool__(self) -> bool:
        return bool(self._latest)

    def add(self, decision: Decision) -> None:
        self._count += 1
        self._latest[decision.subject] = self._count, decision

    def get(self, subject: Subject) -> Decision | None:
        keys = subject, subject._replace(occurrence=None)
        found = max(filter(None, map(self._latest.get, keys)), key=lambda own: own[0], default=None)
        return found[1] if found and found[1].decision else None


def read_decisions(folder: Path, problems: list[str]) -> Decisions:
    decisions = Decisions()
    for line in each_line(folder / REVIEW, Decision) if (folder / REVIEW).exists() else ():
        fields = line.fields if isinstance(line, BadLine) else dict(line)
        if fields.get("format_version", FORMAT_VERSION) not in (1, FORMAT_VERSION):
            raise InputError(f"{folder / REVIEW} was written by a newer Deixis; upgrade to read it")
        if isinstance(line, BadLine):
            problems.append(f"{REVIEW}: {line.error}")
        else:
            decisions.add(line)
    return decisions


def add_decision(folder: Path, decision: Decision) -> None:
    """Returns once it is on the disk."""
    unused = {"objects"} if decision.objects is None else {"object_id", "box"}
    fields = decision.model_dump(exclude=unused) | {"format_version": FORMAT_VERSION}
    line = json.dumps(fields).encode() + b"\n"
    try:
        with (folder / REVIEW).open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            # An editor, or a full disk, may have left the last line open.
            file.write(line if file.read(1) in (b"", b"\n") else b"\n" + line)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise InputError(
            f"cannot write to {folder} ({error.strerror}); nothing was saved"
        ) from None
