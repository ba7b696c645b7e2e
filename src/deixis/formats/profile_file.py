"""Reading a profile that `deixis calibrate` wrote."""

from pathlib import Path

from pydantic import ValidationError

from deixis.core.errors import InputError
from deixis.core.profile import Profile
from deixis.formats.files.fields import parse_json

MAX_BYTES = 2**20


def read_profile(path: Path) -> Profile:
    remedy = "make one with `deixis calibrate`"
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the profile {path} ({error.strerror}); {remedy}") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is over 1 MB, and so is no profile; {remedy}")
    try:
        return Profile.model_validate(parse_json(content, str(path)))
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format_version",) and isinstance(first["input"], int):
            raise InputError(f"{path} was written by a newer Deixis; upgrade to use it") from None
        where = ".".join(map(str, first["loc"])) or "the file"
        raise InputError(f"{path} is no profile ({where:.60}: {first['msg']}); {remedy}") from None
