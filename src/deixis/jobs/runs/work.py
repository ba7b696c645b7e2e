"""The unit of every run: one image's missing results, worked out here or on a worker."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from deixis.core.errors import ModelError, cause
from deixis.core.files import Json
from deixis.core.stopping import abandoned
from deixis.jobs.runs.folder import RunFolder
from deixis.jobs.runs.store import Key

if TYPE_CHECKING:
    from deixis.models.model_set import ModelSet


class Success(NamedTuple):
    key: Key
    about: Json
    """Its `image`, and an `id` if the image has several items."""
    result: Json


class Failure(NamedTuple):
    about: Json
    cause: str


Outcome = Success | Failure


class Work(NamedTuple):
    image: str
    share: int
    """Of the whole run's time."""
    job: Callable[["ModelSet"], Iterable[Outcome]]

    def outcomes(self, models: "ModelSet") -> list[Outcome]:
        return list(self.job(models))

    def failed(self, why: str) -> Failure:
        return Failure({"image": self.image}, why)


Pool = Callable[[Iterable[Work]], Iterator[tuple[Work, Iterable[Outcome]]]]
"""Does each piece of work once, in any order."""


def in_this_process(models: "ModelSet") -> Pool:
    return lambda works: ((work, work.job(models)) for work in works)


def on_threads(models: "ModelSet", count: int) -> Pool:
    """Several images at once. They share the model's batches, or wait for its server together.

    An error that ends the run is raised once the images that were under way have finished.
    """

    def pool(works: Iterable[Work]) -> Iterator[tuple[Work, Iterable[Outcome]]]:
        waiting, left = iter(works), threading.Event()
        running: dict[Future[list[Outcome]], Work] = {}
        errors: list[BaseException] = []
        from deixis.language.phrases import load_tables

        load_tables()
        with ThreadPoolExecutor(count, initializer=abandoned.set, initargs=(left,)) as threads:
            try:
                while True:
                    for work in () if errors else islice(waiting, count - len(running)):
                        running[threads.submit(work.outcomes, models)] = work
                    if not running:
                        break
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        work = running.pop(future)
                        if error := future.exception():
                            errors.append(error)
                        else:
                            yield work, future.result()
            finally:
                left.set()
        if errors:
            raise errors[0]

    return pool


def attempt(key: Key, about: Json, compute: Callable[[], Json]) -> Outcome:
    """A failure spoils only its own item, unless the model cannot be loaded at all."""
    try:
        return Success(key, about, compute())
    except ModelError:
        raise
    except Exception as error:
        return Failure(about, cause(error))


def drive(
    folder: RunFolder | None, pool: Pool, works: Iterable[Work]
) -> Iterator[tuple[Work, list[Outcome]]]:
    """Do the work, and yield each image's outcomes once they are on the disk."""
    for work, outcomes in pool(works):
        done = [_kept(folder, outcome) if folder else outcome for outcome in outcomes]
        if folder:
            folder.store.commit()
        yield work, done


def _kept(folder: RunFolder, outcome: Outcome) -> Outcome:
    if isinstance(outcome, Success):
        folder.store.add(outcome.key, outcome.about, outcome.result)
    else:
        folder.fail(outcome.about, outcome.cause)
    return outcome
