"""A large file of JSON, whose parts stay text until they are needed."""

import json
import re
import reprlib
from pathlib import Path
from typing import Any

import msgspec
import regex

from deixis.core.errors import InputError, first_line
from deixis.formats.files.fields import read_bytes, read_json

# Python writes these for floats, though JSON has no such words. Those within strings are skipped.
_NOT_FINITE = regex.compile(rb'"(?:[^"\\]++|\\.)*+"(*SKIP)(*FAIL)|NaN|-?Infinity')
# It writes half a surrogate pair for a name that is not UTF-8, which must spoil only that name.
_HALF = regex.compile(rb"(?i)\\(?:(?:\\|ud[89ab]..\\ud[c-f])(*SKIP)(*FAIL)|ud[89a-f]..)")


def members(path: Path) -> dict[str, msgspec.Raw]:
    """Those of the file's object. Any other value has none."""
    content = read_bytes(path)
    try:
        if (encoding := json.detect_encoding(content)) != "utf-8":
            content = content.decode(encoding).encode()
        if b"NaN" in content or b"Infinity" in content:
            content = _NOT_FINITE.sub(rb'"\g<0>"', content)
        return msgspec.json.decode(_HALF.sub(rb"\\ufffd", content), type=dict[str, msgspec.Raw])
    except (ValueError, RecursionError) as error:
        if not isinstance(read_json(path), dict):  # It names a fault's line and column.
            return {}
        raise InputError(
            f"{path} is not valid JSON ({first_line(error):.160}); correct or export it again"
        ) from None


def explain(error: Exception, fields: dict[str, Any]) -> str:
    """What msgspec found wrong with a record that has these fields, in one line."""
    fault, _, place = first_line(error).partition(" - at `$.")
    if (name := re.split(r"\W", place)[0]) in fields:
        return f"{name!r} holds {reprlib.repr(fields[name]):.60} ({fault.lower().replace('`', '')})"
    if missing := re.search(r"missing required field `(\w+)`", fault):
        return f"{missing[1]!r} is missing"
    return "it is not a JSON object in UTF-8"
