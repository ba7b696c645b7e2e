"""Every system's result for every item of a benchmark or an audit."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any, Generic, NamedTuple

from deixis import __version__
from deixis.core.errors import InputError, ReplyError
from deixis.core.files import Json
from deixis.core.regions import Region
from deixis.facts.proposals import Proposals
from deixis.facts.scorer import ImageScorer
from deixis.formats.benchmarks.items import Item, ItemT
from deixis.formats.scenes import OpenScene, Scene
from deixis.jobs.runs.store import Key, Store, key_of
from deixis.jobs.runs.work import Failure, Outcome, Work, attempt
from deixis.models.model_set import ModelSet

if TYPE_CHECKING:
    from deixis.models.trained.speakers import Speaker


class ItemContext(NamedTuple):
    """An image with the views that all its items share, and one item's regions on it."""

    scorer: ImageScorer
    proposals: Proposals
    regions: Sequence[Region]
    speaker: Callable[[str], Speaker]


@dataclass(frozen=True)
class System(Generic[ItemT]):
    """A row of a table."""

    name: str
    settings: dict[str, Any]
    run: Callable[[ItemContext, ItemT], Json]
    ahead: Callable[[ItemContext, Sequence[ItemT]], object] | None = None
    """Does for all of an image's items at once what `run` would do for each at more cost."""


class Results:
    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, system: System[ItemT], item: ItemT) -> Json | None:
        return self._store.get(_key(system, item))

    def missing(self, systems: Sequence[System[ItemT]], item: ItemT) -> list[System[ItemT]]:
        return [system for system in systems if _key(system, item) not in self._store]

    def work(self, systems: Sequence[System[ItemT]], items: Sequence[ItemT]) -> Work | None:
        """What one image's items still need, if anything."""
        todo = [(item, own) for item in items if (own := self.missing(systems, item))]
        return Work(items[0].scene.name, len(todo), partial(_collect, todo)) if todo else None


def _collect(todo: list[tuple[ItemT, list[System[ItemT]]]], models: ModelSet) -> Iterator[Outcome]:
    shared: tuple[ImageScorer, Proposals] | None = None
    last: tuple[Scene, OpenScene] | None = None
    prepared: list[System[ItemT]] = []

    def run(system: System[ItemT], item: ItemT) -> Json:
        nonlocal shared, last
        if last is None or last[0] is not item.scene:
            last = item.scene, item.scene.open()
        item.check(opened := last[1])
        shared = shared or (
            ImageScorer(opened.image, models),
            Proposals(opened.image, models),
        )
        context = ItemContext(*shared, opened.regions, models.speaker)
        if system.ahead and system not in prepared:
            prepared.append(system)
            with suppress(InputError, ReplyError):  # `run` meets it again, at the item at fault.
                system.ahead(context, [other for other, own in todo if system in own])
        return system.run(context, item)

    for item, systems in todo:
        for system in systems:
            about: Json = {"id": item.id, "image": item.scene.name, "texts": item.texts}
            about |= {"system": system.name, "settings": system.settings}
            yield (outcome := attempt(_key(system, item), about, partial(run, system, item)))
            if isinstance(outcome, Failure):
                break


def in_shuffled_order(images: Iterable[str]) -> list[str]:
    """An order that depends on the files' names alone, so that any part of it is a fair sample."""

    def place(name: str) -> bytes:
        return hashlib.sha256(PureWindowsPath(name).name.encode(errors="replace")).digest()

    return sorted(dict.fromkeys(images), key=place)


def by_image(
    items: Iterable[ItemT], cluster: Callable[[ItemT], str], skip: int, limit: int | None
) -> list[list[ItemT]]:
    """Each image's items, from `limit` clusters after the first `skip` of a fixed shuffle."""
    every = list(items)
    chosen = in_shuffled_order(map(cluster, every))[skip:][:limit]
    place = {name: number for number, name in enumerate(chosen)}

    def order(item: ItemT) -> tuple[int, tuple[Path, ...]]:
        return place[cluster(item)], item.scene.paths

    kept = sorted((item for item in every if cluster(item) in place), key=order)
    return [list(own) for _, own in groupby(kept, order)]


def _key(system: System[ItemT], item: Item) -> Key:
    """With the release, so that one table never mixes two."""
    return key_of(__version__, system.settings, item)
