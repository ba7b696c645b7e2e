"""Bounds on one request, and the checks that run before any model is loaded."""

import operator
import unicodedata
from collections.abc import Iterable
from typing import SupportsIndex

from deixis.core.errors import InputError

MAX_TEXT = 1000
"""Characters in an expression."""
MAX_CAPTION = 4000
"""Characters in a text to score or ground."""
MAX_QUESTION = 20_000
"""Characters in a question."""
MAX_ANSWER = 8192
"""Tokens in an answer."""
MAX_TEXTS = 1000
"""Texts to score on one image."""
MAX_LABEL = 200
"""Characters in the name of a class."""
MAX_PIXELS = 178_956_970
"""Pixels in an image. Pillow refuses more."""
MAX_BOXES = 1000
"""Boxes in one image."""


def check_text(text: str, limit: int = MAX_TEXT) -> str:
    """The text with its white space folded, and without invisible characters."""
    return " ".join(_visible(text, limit).split())


def check_question(text: str) -> str:
    """Like `check_text`, but lines stay lines, as in a multiple choice."""
    lines = _visible(text, MAX_QUESTION).strip().splitlines()
    return "\n".join(" ".join(line.split()) for line in lines)


def check_captions(texts: str | Iterable[str]) -> list[str]:
    captions = [texts] if isinstance(texts, str) else list(texts)
    if not 0 < len(captions) <= MAX_TEXTS:
        raise InputError(f"{len(captions)} texts to score; give from 1 to {MAX_TEXTS}")
    return [check_text(text, MAX_CAPTION) for text in captions]


def _visible(text: str, limit: int) -> str:
    if not isinstance(text, str) or not any(char.isalnum() for char in text):
        raise InputError("the text is empty; give at least one word")
    if len(text) > limit:
        raise InputError(f"the text has {len(text)} characters; shorten it to {limit}")
    if text.isascii() and text.isprintable():
        return text
    if any("\ud800" <= char <= "\udfff" for char in text):
        raise InputError("the text holds bytes that are not valid Unicode; write it as UTF-8")
    return unicodedata.normalize("NFC", "".join(c for c in text if c.isprintable() or c.isspace()))


def check_label(label: object) -> str | None:
    """The name of a class as text. None stays None."""
    if label is not None and (length := len(str(label))) > MAX_LABEL:
        raise InputError(f"a class name has {length} characters; shorten it to {MAX_LABEL}")
    return None if label is None else str(label)


def check_count(count: int) -> None:
    if count > MAX_BOXES:
        raise InputError(f"{count} boxes in one image; give at most {MAX_BOXES}")


def check_target(target: SupportsIndex, count: int) -> int:
    if not isinstance(target, SupportsIndex) or not 0 <= operator.index(target) < count:
        raise InputError(f"target {target!r:.40} is none of the {count} boxes; count them from 0")
    return operator.index(target)
