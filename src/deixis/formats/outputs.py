"""The names of the files that Deixis writes, and how its folders are told from a user's."""

from pathlib import Path
from typing import Any

from deixis.core.errors import InputError
from deixis.formats.files.fields import read_json

RECORD = "run.json"
ITEMS = "items.jsonl"
FAILURES = "failures.jsonl"
REPLACED = "replaced.jsonl"
EXPRESSIONS = "expressions.jsonl"
SETS = "sets.jsonl"
OBJECTS = "objects.jsonl"
RANKED = "audit.jsonl"
ANSWERS = "results.jsonl"
SUMMARY = "summary.json"
REVIEW = "review.jsonl"
REVIEW_LOCK = ".review.lock"
PROFILE = "profile.json"
REPORT = "report.html"
REPORT_PICTURES = "report-pictures"
EMBEDDED = "embedded-pictures"
SWEEP_PLOT = "alpha.png"
SHIFT_PLOT = "shift.png"
RESULTS = (ITEMS, FAILURES, REPLACED, EXPRESSIONS, SETS, OBJECTS, RANKED, ANSWERS, SUMMARY, REPORT)
RUN_FILES = {RECORD, *RESULTS, REVIEW, PROFILE, REPORT_PICTURES, EMBEDDED, SWEEP_PLOT, SHIFT_PLOT}
RUN_VERSION = 1

MANIFEST = "export.json"
PREVIEW = "deixis-preview.jpg"
_COPYING_SECONDS = 60  # Copying a folder gives its files new times, in any order.


def record_of(folder: Path) -> dict[str, Any] | None:
    """The content of a run's `run.json`. None if there is none, or if it is another program's."""
    return _ours(folder / RECORD, "settings")


def manifest_of(folder: Path) -> dict[str, Any] | None:
    """Likewise for an export's `export.json`."""
    return _ours(folder / MANIFEST, "files")


def _ours(path: Path, key: str) -> dict[str, Any] | None:
    try:
        with path.open("rb") as file:  # A user's file of this name may be very large.
            content = read_json(path) if b'"format_version"' in file.read(2**16) else None
    except (OSError, InputError):
        return None
    if isinstance(content, dict) and "format_version" in content and key in content:
        return content
    return None


def progress_of(folder: Path) -> dict[str, Any] | None:
    """Whether a run has `finished`, and if it is recorded, how many of its `images` are `done`."""
    if (record := record_of(folder)) is None:
        return None
    if isinstance(progress := record.get("progress"), dict):
        return progress
    # A folder without that record shows a finished run by its report, which is written last.
    times = {n: (folder / n).stat().st_mtime for n in (ITEMS, REPORT) if (folder / n).exists()}
    return {"finished": times.get(REPORT, 0) >= times.get(ITEMS, 0) - _COPYING_SECONDS}
