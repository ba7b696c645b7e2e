"""Every system's result for every item, stored as it comes so that a run can go on later."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path, PureWindowsPath
from typing import Any, Generic, NamedTuple

from deixis import __version__
from deixis.core.errors import InputError, ModelError, cause
from deixis.core.records import Region
from deixis.data.benchmarks.items import Item, Kind
from deixis.methods.gallery import Gallery
from deixis.methods.proposals import Proposals
from deixis.models.library import Library
from deixis.runs.folder import Layout, RunFolder

LAYOUT = Layout("items.jsonl", frozenset({"id", "system", "key", "result"}))

Result = dict[str, Any]


class Look(NamedTuple):
    """An image with the views that all its items share, and one item's regions on it."""

    gallery: Gallery
    proposals: Proposals
    regions: Sequence[Region]


@dataclass(frozen=True)
class System(Generic[Kind]):
    """A row of a table."""

    name: str
    settings: dict[str, Any]
    run: Callable[[Look, Kind], Result]
    ahead: Callable[[Look, Sequence[Kind]], object] | None = None
    """Does for all of an image's items at once what `run` would do for each at more cost."""


class Results:
    def __init__(self, folder: RunFolder, models: Library) -> None:
        self._folder = folder
        self._models = models
        self._stored: dict[str, Result] = {line["key"]: line["result"] for line in folder.lines()}

    def get(self, system: System[Kind], item: Kind) -> Result | None:
        return self._stored.get(_key(system, item))

    def collect(
        self, systems: Sequence[System[Kind]], items: Sequence[Kind]
    ) -> Iterator[tuple[Kind, str]]:
        """Run what is missing for one image's items. Yields each that fails, with the cause."""
        shared = None
        unprepared = [system for system in systems if system.ahead]
        for item in items:
            missing = [system for system in systems if self.get(system, item) is None]
            if not missing:
                continue
            try:
                opened = item.scene.open()
                item.check(opened)
                image, models = opened.image, self._models
                shared = shared or (Gallery(image, models.engine), Proposals(image, models))
                look = Look(*shared, opened.regions)
            except InputError as error:
                yield item, str(error)
                continue
            for system in missing:
                try:
                    if system.ahead and system in unprepared:
                        unprepared.remove(system)
                        with suppress(InputError):  # `run` meets it again, at the item at fault.
                            system.ahead(look, [i for i in items if self.get(system, i) is None])
                    result = system.run(look, item)
                except ModelError:
                    raise
                except Exception as error:
                    yield item, cause(error)
                    break
                self._put(system, item, result)

    def _put(self, system: System[Kind], item: Kind, result: Result) -> None:
        key = _key(system, item)
        about = {"id": item.id, "image": item.scene.name, "texts": item.texts}
        line = {**about, "system": system.name, "settings": system.settings, "result": result}
        self._folder.append([{**line, "key": key}])
        self._stored[key] = json.loads(json.dumps(result))


def in_shuffled_order(images: Iterable[str]) -> list[str]:
    """An order that depends on the files' names alone, so that any part of it is a fair sample."""

    def place(name: str) -> bytes:
        return hashlib.sha256(PureWindowsPath(name).name.encode(errors="replace")).digest()

    return sorted(dict.fromkeys(images), key=place)


def by_image(
    items: Iterable[Kind], cluster: Callable[[Kind], str], skip: int, limit: int | None
) -> list[list[Kind]]:
    """Each image's items, from `limit` clusters after the first `skip` of a fixed shuffle."""
    every = list(items)
    chosen = in_shuffled_order(map(cluster, every))[skip:][:limit]
    place = {name: number for number, name in enumerate(chosen)}

    def order(item: Kind) -> tuple[int, tuple[Path, ...]]:
        return place[cluster(item)], item.scene.paths

    kept = sorted((item for item in every if cluster(item) in place), key=order)
    return [list(own) for _, own in groupby(kept, order)]


def _key(system: System[Kind], item: Item) -> str:
    """Changes with the release, the settings, the item and its files, but not with their place."""
    content = json.dumps([__version__, system.settings, item], default=_plain, sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()[:32]


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    try:
        return _digest(value, Path(value).stat().st_mtime_ns)
    except (OSError, ValueError):
        return None


@lru_cache(maxsize=2**16)
def _digest(path: Path, changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
