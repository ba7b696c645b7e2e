"""Which of a picture's numbered objects fit which descriptions, in one request."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel

from deixis.models.served import structured
from deixis.models.served.chat import Picture, Request
from deixis.models.served.replies import Reply

OTHER = "other"
"""In place of a number: the objects that have no outline."""
SURE = 5.0
"""The nats of a plain "yes", and the most that a probability counts for."""

_INSTRUCTIONS = f"""{structured.MARKS}

Each entry below has a description and the objects to judge. Look at each of those objects on its \
own, and say whether it fits the description. It may fit one of them, several, or none.
- "yes": all of the description is plainly true of the object.
- "no": a viewer would not take the description for this object, since it is false of it or \
nothing of it shows.
- "maybe": it is partly true, or the object is close enough that a viewer might think it is meant.
"{OTHER}" stands for the objects of that kind that have no outline: answer "yes" if one fits.

Reply with JSON alone, with every entry and every one of its objects, in this form:
{{"answers": [{{"entry": 1, "fits": "2 no, 5 yes, {OTHER} maybe"}}]}}"""
_VERDICT = re.compile(rf"\b(\d+|{OTHER})[\s:=-]+(yes|no|maybe)(?=\s*(?:[,;.]|$))", re.I)
_NATS = {"yes": SURE, "no": -SURE, "maybe": 0.0}


class Entry(NamedTuple):
    description: str
    objects: Sequence[int | str]


class _Answer(BaseModel):
    entry: int
    fits: str


class _Answers(BaseModel):
    answers: list[_Answer]


_SCHEMA = structured.schema_of(_Answers)


def request(picture: Picture, entries: Sequence[Entry]) -> Request:
    data = [{"entry": n, **own._asdict()} for n, own in enumerate(entries, 1)]
    tokens = 100 + sum(30 + 8 * len(own.objects) for own in entries)
    return Request(picture, structured.prompt(_INSTRUCTIONS, data), tokens, 5, _SCHEMA)


def read(entries: Sequence[Entry], reply: Reply) -> list[list[float]]:
    """For each object of each entry, the log-odds that it fits. Raises ValueError."""
    found: dict[tuple[int, str], float] = {}
    at = 0
    for answer in structured.parsed(_Answers, reply.text).answers:
        start = reply.text.find(f'"{answer.fits}"', at)
        at = at if start < 0 else start + len(answer.fits) + 2
        for own in _VERDICT.finditer(answer.fits):
            nats = _nats(reply, -1 if start < 0 else start + 1 + own.start(2), own[2].lower())
            if found.setdefault((answer.entry, own[1].lower()), nats) != nats:
                raise ValueError("two answers for one object")
    try:
        return [[found[n, str(o)] for o in own.objects] for n, own in enumerate(entries, 1)]
    except KeyError:
        raise ValueError("no answer for an object") from None


def _nats(reply: Reply, offset: int, word: str) -> float:
    yes, no, maybe = (reply.chance(offset, own.__eq__) for own in _NATS)
    if yes is None or no is None or maybe is None:
        return _NATS[word]
    return min(max(math.log((yes + maybe / 2) / (no + maybe / 2)), -SURE), SURE)
