"""Finding a dataset's images."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from deixis.core.errors import InputError

_SAMPLE = 200


def find_images(
    names: Sequence[str], annotations: Path, folder: Path | None
) -> list[tuple[Path, ...]]:
    """For each name, the files that it may mean. The folder is recognised unless one is given.

    One folder serves the whole dataset, so that an image missing from one split is never
    replaced by its namesake from another.
    """
    check_folder(folder)
    relative = [Path(name.replace("\\", "/")) for name in names]
    roots = [folder] if folder else _likely_folders(annotations)
    sample = relative[:: len(relative) // _SAMPLE + 1]
    hits = {root: sum(is_file(root / name) for name in sample) for root in roots}
    root = max(roots, key=hits.__getitem__)
    if hits[root]:
        return [(root / name,) for name in relative]

    # Some tools write paths into their own storage, of which only the base name is of use.
    root = folder or annotations.parent
    by_name: dict[str, list[Path]] = {name.name: [] for name in relative}
    for path in root.rglob("*"):
        if path.name in by_name:
            by_name[path.name].append(path)
    if not any(by_name.values()):
        raise InputError(
            f"none of the dataset's images (such as {names[0]!r:.200}) is in or near "
            f"{str(root)!r}; name their folder with --images"
        )
    return [tuple(sorted(by_name[name.name])) or (root / name.name,) for name in relative]


def folder_of(found: Iterable[tuple[str, Path]]) -> Path:
    """A folder in which `find_images` finds each of these names again, at these paths."""
    roots = set()
    for name, path in found:
        parts = Path(name.replace("\\", "/")).parts
        named = path.parts[-len(parts) :] == parts and not Path(*parts).is_absolute()
        roots.add(Path(*path.parts[: -len(parts)]) if named else path.parent)
    return Path(os.path.commonpath([root.resolve() for root in roots]))


def check_folder(images: Path | None) -> None:
    if images is not None and not images.is_dir():
        raise InputError(f"--images {str(images)!r} is not a folder; check the path")


def _likely_folders(annotations: Path) -> list[Path]:
    here = annotations.parent
    above = here.resolve().parent
    split = annotations.stem.rpartition("_")[2]  # instances_val2017.json goes with val2017/
    below = [split, f"images/{split}", "", "images", "data"]
    return [base / name for base in (here, above) for name in below]


def is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # A name too long for the file system, or a folder that may not be read.
        return False
