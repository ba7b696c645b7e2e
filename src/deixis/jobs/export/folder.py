"""An export's folder, which appears whole or not at all."""

import json
import os
import shutil
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from deixis.core.errors import InputError
from deixis.core.files import sha256_of
from deixis.formats.outputs import MANIFEST, manifest_of
from deixis.formats.writers import hub, mdetr, odvg, refer, sam3, swift, ultralytics
from deixis.formats.writers.corpus import Corpus

FORMAT_VERSION = 2
GUIDE = "README.md"


class ExportFormat(StrEnum):
    ODVG = "odvg"
    ULTRALYTICS = "ultralytics"
    SAM3 = "sam3"
    GREFCOCO = "grefcoco"
    MDETR = "mdetr"
    REFER = "refer"
    SWIFT = "ms-swift"
    IMAGEFOLDER = "imagefolder"
    PARQUET = "parquet"


_WRITERS: dict[ExportFormat, Callable[[Corpus, Path], str]] = {
    ExportFormat.ODVG: odvg.write,
    ExportFormat.ULTRALYTICS: ultralytics.write,
    ExportFormat.SAM3: sam3.write,
    ExportFormat.GREFCOCO: refer.write_grefcoco,
    ExportFormat.MDETR: mdetr.write,
    ExportFormat.REFER: refer.write,
    ExportFormat.SWIFT: swift.write,
    ExportFormat.IMAGEFOLDER: hub.write_imagefolder,
    ExportFormat.PARQUET: hub.write_parquet,
}


def check_free(out: Path) -> None:
    """An earlier export may be replaced, unless something has been added to it or changed."""
    if out.exists() and not out.is_dir():
        raise InputError(f"`out` {out} is a file; name a folder")
    if out == Path.cwd().resolve():
        raise InputError("`out` is the current folder, which would be replaced; name one inside it")
    manifest = manifest_of(out) or {}
    if manifest.get("format_version", FORMAT_VERSION) not in (1, FORMAT_VERSION):
        raise InputError(f"{out} was written by a newer Deixis; choose another `out`")
    ours, digests = set(map(str, manifest.get("files", ()))), manifest.get("sha256")
    for name in _files(out):
        path = out / name
        # Ultralytics leaves a cache beside each list of labels that it has read.
        if manifest and (
            name == MANIFEST
            or (manifest.get("format") == "ultralytics" and name.endswith(".cache"))
        ):
            continue
        if name not in ours or path.is_symlink():
            raise InputError(
                f"{out} holds {name!r}, which is not part of an export; choose another `out`"
            )
        if isinstance(digests, dict):
            changed = sha256_of(path) != digests.get(name)
        else:  # Version 1 has no digests, but wrote its manifest last.
            changed = path.stat().st_mtime_ns > (out / MANIFEST).stat().st_mtime_ns
        if changed:
            raise InputError(
                f"{path} has changed since it was exported, and would be lost; move it away, or "
                "choose another `out`"
            )


def write(corpus: Corpus, target: ExportFormat, record: dict[str, Any]) -> None:
    out = corpus.home
    draft, old = (out.with_name(f".{out.name}.{role}") for role in ("draft", "old"))
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock := out.with_name(f".{out.name}.lock"), blocking=False):
            try:
                for leftover in (draft, old):
                    shutil.rmtree(leftover, ignore_errors=True)
                draft.mkdir()
                (draft / GUIDE).write_text(_WRITERS[target](corpus, draft), "utf-8", "replace")
                digests = {name: sha256_of(draft / name) for name in _files(draft)}
                contents = {"files": list(digests), "sha256": digests}
                manifest = {"format_version": FORMAT_VERSION, **record, **contents}
                (draft / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
                check_free(out)
                if out.exists():
                    out.rename(old)
                draft.rename(out)
            finally:
                for leftover in (draft, old):
                    shutil.rmtree(leftover, ignore_errors=True)
        lock.unlink(missing_ok=True)
    except Timeout:
        raise InputError(f"another process is exporting to {out}; wait for it") from None
    except OSError as error:
        raise InputError(
            f"cannot write to {out} ({error.strerror}); choose another `out`"
        ) from None


def _files(folder: Path) -> list[str]:
    """With links to folders, which are not followed."""
    found, waiting = [], [""] * folder.is_dir()
    while waiting:
        for entry in os.scandir(folder / (inside := waiting.pop())):
            if entry.is_dir(follow_symlinks=False):
                waiting.append(f"{inside}{entry.name}/")
            elif entry.name != ".DS_Store":
                found.append(inside + entry.name)
    return sorted(found)
