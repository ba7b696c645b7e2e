"""Files of one JSON record a line, in which a bad line spoils only itself."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from deixis.core.errors import InputError
from deixis.formats.files.fields import Record, explain, parse_json
from deixis.formats.files.finding import is_file

# Even a line that is cut short or has a stray comma usually shows its id.
_ID = re.compile(r'"(id|question_id)"\s*:\s*("[^"\\\0-\x1f]*"|(?:0|-?[1-9][0-9]{0,30})(?=\s*[,}]))')


@dataclass(frozen=True)
class BadLine:
    fields: dict[str, Any]
    """As much of the line as can be read."""
    error: str


def each_line(path: Path, model: type[Record]) -> Iterator[Record | BadLine]:
    """An entry for each line that is not blank."""
    try:
        # Bytes that are not UTF-8 spoil their own line, and no other.
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as lines:
            yield from (_entry(line, n, model) for n, line in enumerate(lines, 1) if line.strip())
    except OSError as error:
        raise InputError(f"file {str(path)!r}: {error.strerror}; check the path") from None


def read_lines(path: Path, model: type[Record]) -> list[Record | BadLine]:
    """Like `each_line`, but refuses a file without one JSON object."""
    entries = list(each_line(path, model))
    empty = [entry for entry in entries if isinstance(entry, BadLine) and not entry.fields]
    if len(empty) == len(entries):
        needed = ", ".join(name for name, f in model.model_fields.items() if f.is_required())
        cause = empty[0].error if empty else "it is empty"
        raise InputError(f"{path} is not one JSON object a line with {needed}: {cause}")
    return entries


def read_records(
    path: Path, model: type[Record], problems: list[str], optional: bool = False
) -> list[Record]:
    """The good lines. The faults of the others are added to `problems`.

    An `optional` file may be empty, or not be there.
    """
    if optional and not is_file(path):
        return []
    entries = list(each_line(path, model)) if optional else read_lines(path, model)
    problems += [f"{path.name}: {entry.error}" for entry in entries if isinstance(entry, BadLine)]
    return [entry for entry in entries if not isinstance(entry, BadLine)]


def _entry(line: str, number: int, model: type[Record]) -> Record | BadLine:
    with suppress(ValidationError):  # What follows finds out what is wrong with the line.
        return model.model_validate_json(line)
    try:
        raw = parse_json(line, f"line {number}")
    except InputError as error:
        ids = _ID.findall(line) if line.lstrip().startswith("{") else []
        return BadLine({name: json.loads(value) for name, value in ids[:1]}, str(error))
    try:
        return model.model_validate(raw)
    except ValidationError as error:
        fields = raw if isinstance(raw, dict) else {}
        return BadLine(fields, f"line {number}: {explain(error)}; correct the line")
