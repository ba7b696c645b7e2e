"""`deixis.json`, in which a checkpoint that Deixis trained says what it is and how to use it."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from transformers.utils.hub import cached_file

from deixis.core.errors import ModelError, first_line
from deixis.core.options import METADATA_FILE
from deixis.imaging.red_box import RedBox
from deixis.models.revisions import name_and_revision

FORMAT_VERSION = 2
"""Version 1 differs only in that no grounder answers "none", and no speaker has a hint."""


def metadata(kind: str, style: RedBox | None = None) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, "kind": kind, "style": style and asdict(style)}


def read_metadata(name: str, kind: str) -> dict[str, Any] | None:
    """None for a checkpoint that was made elsewhere."""
    model, revision = name_and_revision(name)
    path = cached_file(
        model,
        METADATA_FILE,
        revision=revision,
        _raise_exceptions_for_missing_entries=False,
        _raise_exceptions_for_connection_errors=False,
    )
    if path is None:
        return None
    content = json.loads(Path(path).read_bytes())
    if content["format_version"] not in (1, FORMAT_VERSION):
        raise ModelError(f"{name} was trained by a newer Deixis; upgrade to use it")
    if content["kind"] != kind:
        raise ModelError(
            f"{name} was made by `train {content['kind']}`; name one of `train {kind}`"
        )
    return dict(content)


def read_style(name: str) -> RedBox | None:
    if (content := read_metadata(name, "speaker")) is None:
        return None
    try:
        return TypeAdapter(RedBox).validate_python(content["style"])
    except ValidationError as error:
        raise ModelError(
            f"{METADATA_FILE} of {name} is damaged ({first_line(error)}); restore it"
        ) from None
