"""Answers that were paid for, kept on the disk for every later run."""

import hashlib
import json
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from deixis.core.errors import ModelError

FOLDER_VARIABLE = "DEIXIS_CACHE"
VERSION = 1


class Answers:
    """By a digest of the request. No picture and no prompt is stored."""

    def __init__(self) -> None:
        folder = Path(os.environ.get(FOLDER_VARIABLE) or user_cache_path("deixis")).expanduser()
        self.path = folder / f"answers-{VERSION}.sqlite"
        self._lock = threading.Lock()
        with self._using():
            folder.mkdir(0o700, parents=True, exist_ok=True)
            self.path.touch(0o600)
            self._db = sqlite3.connect(self.path, 60, isolation_level=None, check_same_thread=False)
            self._db.execute("PRAGMA journal_mode = WAL")
            self._db.execute("PRAGMA synchronous = NORMAL")
            self._db.execute("CREATE TABLE IF NOT EXISTS answers (key PRIMARY KEY, answer)")

    def get(self, key: str) -> str | None:
        with self._using():
            row = self._db.execute("SELECT answer FROM answers WHERE key = ?", [key]).fetchone()
        return str(row[0]) if row else None

    def put(self, key: str, answer: str) -> None:
        with self._using():
            self._db.execute("REPLACE INTO answers VALUES (?, ?)", [key, answer])

    @contextmanager
    def _using(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (OSError, sqlite3.Error) as error:
            raise ModelError(
                f"cannot keep answers in {self.path} ({error}); set {FOLDER_VARIABLE} to another "
                "folder on a local disk"
            ) from None


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]
