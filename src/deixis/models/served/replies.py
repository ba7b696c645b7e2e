"""A chat completion, reduced to what Deixis reads of it."""

import math
import re
from collections.abc import Callable
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError

from deixis.core.files import Json

Fault = Literal["empty", "cut off", "refused", "malformed", "still thinking"]
VERDICTS = "yes", "no", "maybe"

_THINKS = re.compile(r"<think\w*>|\[THINK\]|◁think▷|<\|channel\|>analysis")
_THOUGHT = re.compile(r"</think\w*>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>")
_WRAPPERS = re.compile(r"<\|(begin|end)_of_box\|>|</?answer>")


class _Token(BaseModel):
    token: str
    logprob: float | None = None
    top_logprobs: "list[_Token] | None" = None


class _Logprobs(BaseModel):
    content: list[_Token] | None = None


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: Any = None
    reasoning: Any = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Given(BaseModel):
    logprob: float
    decoded_token: str


class Reply(BaseModel):
    text: str = ""
    """Without the model's thinking."""
    fault: Fault | None = None
    thought: bool = False
    alternatives: dict[int, dict[str, float]] = {}
    """At the text's first word and at each verdict, by offset: the chance of each word there."""
    given: list[tuple[str, float]] = []
    """The last tokens of the request itself, with their log-probabilities."""

    @classmethod
    def of(cls, completion: Json, given: int = 0) -> Self:
        """`given` is how many of the request's last tokens to keep."""
        try:
            choice = _Choice.model_validate(completion["choices"][0])
            # With `prompt_logprobs: 0`, vLLM lists at each place the one token that stood there.
            places = (completion.get("prompt_logprobs") or [])[-given:] if given else []
            last = [_Given.model_validate([*own.values()][0]) for own in places if own]  # noqa: RUF015
        except (LookupError, TypeError, AttributeError, ValidationError):
            return cls(fault="malformed")
        message, cut = choice.message, choice.finish_reason in ("length", "max_tokens")
        content = message.content or ""
        content = content if isinstance(content, str) else "".join(own.text for own in content)
        *thoughts, text = _THOUGHT.split(content)
        text = _WRAPPERS.sub("", text).strip()
        fault: Fault | None = None
        if message.refusal or choice.finish_reason == "content_filter":
            text, fault = "", "refused"
        elif _THINKS.search(text) or (cut and not text):
            text, fault = "", "still thinking"
        elif not text:
            fault = "empty"
        elif cut or choice.finish_reason in ("abort", "error"):
            fault = "cut off"
        tokens = choice.logprobs.content if choice.logprobs else None
        return cls(
            text=text,
            fault=fault,
            thought=bool(thoughts or message.reasoning or message.reasoning_content),
            alternatives=_alternatives(text, tokens or []),
            given=[(own.decoded_token, own.logprob) for own in last],
        )

    def chance(self, offset: int, matches: Callable[[str], bool]) -> float | None:
        """Of the words that match, in the place of the one at `offset`. None if it is not known.

        A word that is not among the likeliest is given the chance of the last that is.
        """
        if not (words := self.alternatives.get(offset)):
            return None
        return sum(own for word, own in words.items() if word and matches(word)) or words[""]

    def first_word(self) -> tuple[int, str]:
        """Its offset, and the word in lower case."""
        found = re.search(r"[^\W_]+", self.text)
        return (found.start(), found[0].lower()) if found else (0, "")


def _alternatives(text: str, tokens: list[_Token]) -> dict[int, dict[str, float]]:
    """ "Yes", " Yes" and "yes" count as one word. The empty word holds the least chance listed."""
    if not text or (start := "".join(own.token for own in tokens).rfind(text)) < 0:
        return {}
    found: dict[int, dict[str, float]] = {}
    offset, first = -start, True
    for own in tokens:
        letter, here = re.search(r"[^\W_]", own.token), offset
        offset += len(own.token)
        if not letter or here + letter.start() < 0:
            continue
        listed = [o for o in own.top_logprobs or () if o.logprob is not None and o.logprob < 1e-3]
        # A list of one says nothing about the other answers.
        if len(listed) > 1 and (first or _word(own.token) in VERDICTS):
            chances = [(_word(o.token), math.exp(max(o.logprob or 0, -30))) for o in listed]
            words = found[here + letter.start()] = {"": min(chance for _, chance in chances)}
            for word, chance in chances:
                words[word] = words.get(word, 0) + chance * bool(word)
        first = False
    return found


def _word(token: str) -> str:
    return re.sub(r"^[\W_]+|[\W_]+$", "", token).lower()
