"""The files that `--batch` takes: one JSON request a line."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from deixis.core.errors import InputError
from deixis.data.fields import explain, parse_json


class LocateRequest(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    id: Any
    image: str = Field(min_length=1)
    text: str
    boxes: list[Any] | None = None
    labels: list[str | None] | None = None


@dataclass(frozen=True)
class BadRequest:
    id: Any
    """None when the line does not give one."""
    error: str


def read_requests(path: Path) -> list[LocateRequest | BadRequest]:
    """An entry for each line that is not blank. `image` comes back resolved against the file."""
    try:
        # Bytes that are not UTF-8 spoil their own line, and no other.
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as lines:
            entries = [
                _entry(line, n, path.parent) for n, line in enumerate(lines, 1) if line.strip()
            ]
    except OSError as error:
        raise InputError(f"batch file {str(path)!r}: {error.strerror}; check the path") from None
    if all(isinstance(entry, BadRequest) and entry.id is None for entry in entries):
        cause = (
            entries[0].error if entries and isinstance(entries[0], BadRequest) else "it is empty"
        )
        raise InputError(f"{path} is not one JSON object a line with id, image and text: {cause}")
    return entries


def _entry(line: str, number: int, folder: Path) -> LocateRequest | BadRequest:
    try:
        raw = parse_json(line, f"line {number}")
    except InputError as error:
        return BadRequest(None, str(error))
    try:
        request = LocateRequest.model_validate(raw)
    except ValidationError as error:
        name = raw.get("id") if isinstance(raw, dict) else None
        return BadRequest(name, f"line {number}: {explain(error)}; correct the line")
    return request.model_copy(update={"image": str(folder / request.image.replace("\\", "/"))})
