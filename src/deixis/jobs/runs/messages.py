"""What a job has to tell beside its results. It is kept and logged, and never printed."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

log = logging.getLogger("deixis.jobs")


def tell(kind: str, text: str) -> None:
    """The command line shows this as "kind: text". A program sees it if `deixis` logs at INFO."""
    log.info("%s", text, extra={"kind": kind})


@dataclass
class Messages:
    notes: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """Records of the input that could not be used."""
    failed: list[str] = field(default_factory=list)
    """Images or items whose work failed."""
    stopped: bool = False
    """The requests that were allowed ran out before the work did."""

    def note(self, *texts: str) -> None:
        self._add("note", self.notes, texts)

    def skip(self, *problems: str) -> None:
        self._add("skipped", self.skipped, problems)

    def fail(self, text: str) -> None:
        self._add("failed", self.failed, [text])

    @contextmanager
    def keeping_warnings(self) -> Iterator[None]:
        """Warnings, such as that a detector is missing, become notes while the block runs."""
        logger, keeper = logging.getLogger("deixis"), _Keeper(self.notes)
        logger.addHandler(keeper)
        try:
            yield
        finally:
            logger.removeHandler(keeper)

    def _add(self, kind: str, kept: list[str], texts: Iterable[str]) -> None:
        for text in texts:
            kept.append(text)
            tell(kind, text)


class _Keeper(logging.Handler):
    def __init__(self, notes: list[str]) -> None:
        super().__init__(logging.WARNING)
        self._notes = notes

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) not in self._notes:
            self._notes.append(text)
