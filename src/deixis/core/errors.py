"""Errors whose message is one line that names the cause and the remedy.

A message names an argument as `name` or `name='value'`, which the command line shows as its flag.
"""

from dataclasses import dataclass


class DeixisError(Exception):
    """Base of every error that Deixis raises on purpose."""


class InputError(DeixisError, ValueError):
    """An image, box, text, option or file cannot be used."""


class TooLargeError(InputError):
    """A picture has more pixels than are allowed."""


class StaleError(InputError):
    """What a reviewer saw has changed since."""


class ModelError(DeixisError):
    """A model cannot be fetched, loaded or driven."""


class DetectorError(ModelError):
    """A detector cannot be fetched or loaded. Work on given boxes can go on without it."""


class SegmenterError(ModelError):
    """A segmenter cannot be fetched or loaded. Most work can go on with boxes alone."""


class NotOfferedError(ModelError):
    """An endpoint cannot give what a method needs."""


class BudgetSpentError(ModelError):
    """As many requests have been sent as were allowed."""


class ReplyError(DeixisError):
    """A served model gave no usable reply to one request. It may to the next."""


class RejectedError(ReplyError):
    """The server will not take this request."""


@dataclass(frozen=True)
class Refusal:
    """Why nothing is said of an object. It is an ordinary outcome, and is returned, not raised."""

    reason: str


def first_line(error: BaseException) -> str:
    """The gist of a library's error, for quoting inside one of ours."""
    lines = str(error).strip().splitlines()
    return lines[0].rstrip(". ") if lines else type(error).__name__


def cause(error: Exception) -> str:
    """Why one item of many failed, in one line."""
    if isinstance(error, DeixisError):
        return str(error)
    return f"{type(error).__name__}: {first_line(error)}"
