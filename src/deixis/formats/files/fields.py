"""Files of text and JSON, and the field types that their readers share."""

import json
import re
import reprlib
from pathlib import Path
from typing import Annotated, Any, TypeVar

from charset_normalizer import from_bytes
from pydantic import BaseModel, BeforeValidator, Field, FiniteFloat, StrictInt, ValidationError

from deixis.core.errors import InputError, first_line

Record = TypeVar("Record", bound=BaseModel)

# Read as Windows-1252, a Cyrillic or Asian word has no plain letter, unlike any Western one.
_NOT_WESTERN = re.compile(r"[^\0-\x7f]{4}|(?<![^\W\d_])[^\0-\x7f]{2,}(?![^\W\d_])")


def whole_number(value: Any) -> Any:
    """Makes "7", 7.0 and 7 the same id. "007" stays text."""
    if isinstance(value, str) and re.fullmatch(r"0|-?[1-9]\d{0,30}", value.strip()):
        return int(value)
    return value


Id = Annotated[
    StrictInt | Annotated[int | str, BeforeValidator(whole_number)],
    Field(union_mode="left_to_right"),  # So that a plain number costs no call into Python.
]
FourNumbers = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


def parse_json(content: bytes | str, what: str) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{what} is not valid UTF-8 JSON ({first_line(error):.160}); correct or export it again"
        ) from None


def explain(error: ValidationError) -> str:
    """The first fault of a record, in one line."""
    fault = error.errors()[0]
    if not fault["loc"]:
        return f"{reprlib.repr(fault['input']):.60} is not a JSON object"
    name = fault["loc"][0]
    if fault["type"] == "missing" and len(fault["loc"]) == 1:
        return f"{name!r} is missing"
    return f"{name!r} holds {reprlib.repr(fault['input']):.60} ({fault['msg'].lower()})"


def read_json(path: Path) -> Any:
    return parse_json(read_bytes(path), str(path))


def read_text(path: Path) -> str:
    """As editors and Excel save it. Guessing among more code pages would garble short files."""
    match = from_bytes(read_bytes(path), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None or (match.encoding == "cp1252" and _NOT_WESTERN.search(str(match))):
        raise InputError(f"{path} is not UTF-8, UTF-16 or Windows-1252; save it again as UTF-8")
    return str(match)


def checked(model: type[Record], raw: Any) -> Record:
    try:
        return model.model_validate(raw)
    except ValidationError as error:
        raise InputError(f"{explain(error)}; correct or remove it") from None


def valid(
    records: Any, model: type[Record], path: Path, problems: list[str]
) -> list[tuple[str, Record]]:
    """The good records of a list or an object, each with its number or key.

    The faults of the others are added to `problems`.
    """
    if not isinstance(records, dict | list):
        raise InputError(f"{path} does not hold records with {', '.join(model.model_fields)}")
    found = []
    for key, raw in records.items() if isinstance(records, dict) else enumerate(records, 1):
        try:
            found.append((str(key), checked(model, raw)))
        except InputError as error:
            problems.append(f"{path.name}: record {key}: {error}")
    return found


def truth(value: Any) -> bool:
    """Yes or no, as people and spreadsheets write it."""
    if re.fullmatch(
        r"(1|0)([.,]0+)?(e\+0+)?|yes|no|true|false", word := str(value).strip().lower()
    ):
        return word[0] in "1yt"
    raise ValueError("write 1 or 0, yes or no")


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"file {str(path)!r}: {error.strerror}; check the path") from None
