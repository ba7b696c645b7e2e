"""A run's folder: a file of results, which only ever grows, and `run.json` with its settings."""

import json
import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from deixis.core.errors import InputError
from deixis.data.fields import parse_json
from deixis.data.labelled import EXPRESSIONS, FORMAT_VERSION, RECORD

Line = dict[str, Any]


class Layout(NamedTuple):
    file: str
    fields: frozenset[str]
    """Those that each of its lines has."""


LABELS = Layout(
    EXPRESSIONS,
    frozenset({"image", "object_id", "label", "box", "expressions", "declined"}),
)


class RunFolder:
    def __init__(self, path: Path, settings: dict[str, Any], layout: Layout) -> None:
        self.path = path
        self.results = path / layout.file
        self._fields = layout.fields
        self._record = path / RECORD
        self._settings = settings
        self.images: Path | None = None
        """The images' folder, to be recorded with the first result."""

    @classmethod
    @contextmanager
    def open(cls, path: Path, settings: dict[str, Any], layout: Layout) -> Iterator["RunFolder"]:
        """Take the folder for this process. Results made with other settings are refused."""
        try:
            path.mkdir(parents=True, exist_ok=True)
            with FileLock(path / ".lock", blocking=False):
                folder = cls(path, settings, layout)
                folder._check()
                yield folder
        except Timeout:
            raise InputError(
                f"another process is writing to {path}; wait for it, or choose another --out"
            ) from None
        except OSError as error:
            raise InputError(
                f"cannot write to {path} ({error.strerror}); put that right and run the same "
                "command again, or choose another --out"
            ) from None

    def lines(self) -> Iterator[Line]:
        if not self.results.exists():
            return
        with self.results.open("rb") as file:
            for number, text in enumerate(file, 1):
                if not text.strip():
                    continue
                line = parse_json(text, f"line {number} of {self.results}")
                if not isinstance(line, dict) or not line.keys() >= self._fields:
                    raise InputError(
                        f"line {number} of {self.results} is not a result; remove that line"
                    )
                yield line

    def append(self, lines: Sequence[Line]) -> None:
        """Add lines, and return once they are on the disk."""
        if not self.results.exists():
            record = {"format_version": FORMAT_VERSION, "settings": self._settings}
            if self.images:
                record["images"] = _relative(self.images, self.path.resolve())
            _write(self._record, "wb", json.dumps(record, indent=2) + "\n")
        _write(self.results, "ab", "".join(json.dumps(line) + "\n" for line in lines))

    def replace(self, name: str, texts: Iterable[str]) -> None:
        """Write a file that follows from the results, in one step."""
        draft = self.path / f".{name}"
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(texts)
        draft.replace(self.path / name)

    def _check(self) -> None:
        elsewhere = "choose another --out, or delete the folder to start again"
        if not (self.results.exists() or self._record.exists()):
            return
        content = self._record.read_bytes() if self._record.exists() else b""
        if not content and not self.results.exists():  # Stopped before its first result.
            return
        record = parse_json(content or b"{}", str(self._record))
        if not isinstance(record, dict) or not isinstance(record.get("settings"), dict):
            raise InputError(f"{self.path} holds files that are not a Deixis run's; {elsewhere}")
        if record.get("format_version") != FORMAT_VERSION:
            raise InputError(f"{self.path} was written by a newer Deixis; upgrade to go on with it")
        if not self.results.exists():
            if record["settings"].keys() != self._settings.keys():
                raise InputError(f"{self.path} holds another kind of run; {elsewhere}")
            return
        for name, value in self._settings.items():
            if (stored := record["settings"].get(name)) != value:
                raise InputError(
                    f"{self.path} holds results made with {name} {stored!r}, not {value!r}; "
                    + elsewhere
                )
        self._mend_last_line()

    def _mend_last_line(self) -> None:
        """Drop a line that a kill cut short. One that lacks only its newline gets it."""
        with self.results.open("r+b") as file:
            last = next(iter(deque(file, maxlen=1)), b"\n")
            if last.endswith(b"\n"):
                return
            try:
                json.loads(last)
            except ValueError:
                file.truncate(file.tell() - len(last))
            else:
                file.write(b"\n")


def _relative(path: Path, start: Path) -> str:
    """So that a project's folder can move as a whole. Another Windows drive has no such path."""
    return Path(os.path.relpath(path, start) if path.drive == start.drive else path).as_posix()


def _write(path: Path, mode: str, text: str) -> None:
    with path.open(mode) as file:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())
