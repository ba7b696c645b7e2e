"""JSON, and the field types that its readers share."""

import json
import re
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationError

from deixis.core.errors import InputError, first_line


def _whole_number(value: Any) -> Any:
    """Makes "7", 7.0 and 7 the same id. "007" stays text."""
    if isinstance(value, str) and re.fullmatch(r"0|-?[1-9]\d{0,30}", value.strip()):
        return int(value)
    return value


Id = Annotated[int | str, BeforeValidator(_whole_number)]


def parse_json(
    content: bytes | str, what: str, hook: Callable[[dict[str, Any]], Any] | None = None
) -> Any:
    try:
        return json.loads(content, object_hook=hook)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{what} is not valid UTF-8 JSON ({first_line(error):.160}); correct or export it again"
        ) from None


def explain(error: ValidationError) -> str:
    """The first fault of a record, in one line."""
    fault = error.errors()[0]
    if not fault["loc"]:
        return f"{fault['input']!r:.60} is not a JSON object"
    name = fault["loc"][0]
    if fault["type"] == "missing" and len(fault["loc"]) == 1:
        return f"{name!r} is missing"
    return f"{name!r} holds {fault['input']!r:.60} ({fault['msg'].lower()})"
