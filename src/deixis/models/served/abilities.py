"""Finding out what a server and its model can do, on a picture that Deixis draws."""

import re
from contextlib import suppress
from dataclasses import replace

from PIL import Image, ImageDraw
from pydantic import BaseModel

from deixis.core.boxes import Box
from deixis.core.errors import ModelError, RejectedError
from deixis.imaging.numbered import numbered
from deixis.models.served import verdicts
from deixis.models.served.chat import Chat, Picture, Request
from deixis.models.served.replies import Reply
from deixis.models.served.verdicts import Entry

# Fields that a request can do without, those that fewest servers take first.
_OPTIONAL = "chat_template_kwargs", "logprobs", "response_format", "temperature", "max_tokens"
_FEW_ALTERNATIVES = 5
_SHAPES = ("red", "round"), ("blue", "square"), ("green", "round"), ("red", "square")
_ENTRIES = Entry("a red shape", (1, 2, 3, 4)), Entry("a square shape", (1, 2, 3, 4))
_TRUTH = [[True, False, False, True], [False, True, False, True]]


class Abilities(BaseModel):
    refused: list[str]
    most_alternatives: int
    thinks: bool
    probabilities: bool
    """It gives `top_logprobs`."""
    reads_numbers: bool
    """It answers rightly, in JSON, about numbered boxes."""


def kept(chat: Chat) -> Abilities | None:
    """From an earlier run."""
    found = chat.answers.get(chat.key("abilities"))
    return Abilities.model_validate_json(found) if found else None


def find(chat: Chat) -> Abilities:
    """And make the chat keep to them."""
    if found := kept(chat):
        chat.refused, chat.most_alternatives = {*found.refused}, found.most_alternatives
        chat.thinks = found.thinks
        return found
    reply, right = probe(chat), False
    with suppress(ValueError):
        right = [[nats > 0 for nats in row] for row in verdicts.read(_ENTRIES, reply)] == _TRUTH
    found = Abilities(
        refused=sorted(chat.refused),
        most_alternatives=chat.most_alternatives,
        thinks=chat.thinks,
        probabilities=bool(reply.alternatives),
        reads_numbers=right and not reply.fault,
    )
    chat.answers.put(chat.key("abilities"), found.model_dump_json())
    return found


def probe(chat: Chat) -> Reply:
    """A reply with some text, after leaving out each field that the server objects to."""
    request, faults = _request(), 0
    while True:
        try:
            reply = chat.send(request)
        except RejectedError as error:
            if not _leave_out(chat, str(error)):
                raise ModelError(f"{error}; check that `model` can see pictures") from None
            continue
        if reply.text:
            return reply
        if (faults := faults + 1) == 3:
            raise ModelError(
                f"{chat.client.host} gives no usable chat completion: its replies are "
                f"{reply.fault}; check `endpoint` and `model`"
            )


def gives_likelihoods(chat: Chat) -> bool:
    """Whether it tells how likely a given answer is, as vLLM does."""
    if (found := chat.answers.get(key := chat.key("likelihoods"))) is None:
        given = "There are four shapes."
        try:
            tokens = chat.send(Request(_request().picture, "Describe it.", 1, given=given)).given
        except RejectedError:
            tokens = []
        chat.answers.put(key, found := str("".join(own for own, _ in tokens).endswith(given)))
    return found == "True"


def _leave_out(chat: Chat, objection: str) -> bool:
    left = [name for name in _OPTIONAL if name not in chat.refused]
    named = [name for name in left if name in objection]
    if not named and re.search(r"\b(image|vision|multimodal|mmproj)", objection, re.I):
        return False
    if named == ["logprobs"] and chat.most_alternatives > _FEW_ALTERNATIVES:
        chat.most_alternatives = _FEW_ALTERNATIVES
    else:
        chat.refused.update(named or left[:1])
    return bool(left)


def _request() -> Request:
    image = Image.new("RGB", (800, 200), "white")
    boxes = [Box(30 + 195 * n, 40, 160 + 195 * n, 170) for n in range(len(_SHAPES))]
    for (color, form), box in zip(_SHAPES, boxes, strict=True):
        inner = box.x1 + 10, box.y1 + 10, box.x2 - 10, box.y2 - 10
        ImageDraw.Draw(image).rounded_rectangle(inner, 55 * (form == "round"), color)
    request = verdicts.request(Picture.of(numbered(image, dict(enumerate(boxes, 1)))), _ENTRIES)
    return replace(request, alternatives=20)
