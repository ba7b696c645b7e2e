"""Results go to standard output; progress and messages go to standard error."""

import json
import logging
import sys
from typing import Any

SOME_FAILED = 1
UNUSABLE = 2


def show(line: str = "") -> None:
    print(_printable(line, sys.stdout.encoding), flush=True)


def show_json(value: Any) -> None:
    print(json.dumps(value), flush=True)


def say(line: str) -> None:
    print(_printable(line, sys.stderr.encoding), file=sys.stderr, flush=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"note: {record.getMessage()}")


def _printable(line: str, encoding: str | None) -> str:
    """One line of plain text: a file name or a label cannot send the terminal a command."""
    text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
    return text.encode(encoding or "utf-8", "backslashreplace").decode(encoding or "utf-8")
