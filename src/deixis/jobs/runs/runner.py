"""Doing a run's missing work, here or on a cluster, and telling of its progress and failures."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from deixis.core.errors import BudgetSpentError, InputError
from deixis.core.options import check_at_least
from deixis.core.words import counted
from deixis.formats.benchmarks.items import ItemT
from deixis.jobs.runs.folder import RunFolder
from deixis.jobs.runs.messages import Messages, tell
from deixis.jobs.runs.progress import progress
from deixis.jobs.runs.work import Failure, Outcome, Pool, Work, drive, in_this_process, on_threads
from deixis.models.model_set import ModelSet

if TYPE_CHECKING:
    from deixis.jobs.runs.results import Results, System

_REQUESTS_A_PICTURE = 8
_GOES_ON = "the same command goes on"


@dataclass(frozen=True)
class Runner:
    models: ModelSet
    workers: int | None = None
    scheduler: str | None = None
    progress: bool = True
    threads: bool = True
    """Work on several images at once where the device gains by it."""
    messages: Messages = field(default_factory=Messages)

    def __post_init__(self) -> None:
        check_at_least("workers", self.workers, 1)
        if self.workers and self.scheduler:
            raise InputError("`workers` starts a cluster and `scheduler` joins one; give only one")
        if self.on_a_cluster and self.models.endpoint:
            raise InputError(
                "a served model needs no `workers` and no `scheduler`; raise `concurrency` instead"
            )
        if self.on_a_cluster and self.models.is_adopted:
            raise InputError(
                "a model that is already loaded cannot go to `workers` or a `scheduler`; save it, "
                "and give Deixis its folder"
            )

    @property
    def on_a_cluster(self) -> bool:
        return bool(self.workers or self.scheduler)

    def follow(
        self, folder: RunFolder, works: Iterable[Work], shares: Sequence[int], earlier: int
    ) -> Iterator[Outcome]:
        """Yields each outcome once it is stored. There is a share for each piece of work."""
        if earlier:
            images = counted(earlier, "image")
            self.messages.note(f"keeping the results for {images} from an earlier run")
        served = self.models.served()
        usage = served and served.chat.usage
        try:
            with (
                self.messages.keeping_warnings(),
                self._pool() as pool,
                progress(len(shares), sum(shares), self.progress, usage) as advance,
            ):
                for work, outcomes in drive(folder, pool, works):
                    for own in outcomes:
                        if isinstance(own, Failure):
                            self.messages.fail(f"{own.about.get('id', work.image)}: {own.cause}")
                        yield own
                    advance(work.share)
        except KeyboardInterrupt:
            tell("stopped", f"the finished images are in {folder.path}; {_GOES_ON}")
            raise
        finally:
            if usage and shares:
                self.messages.note(f"sent {usage}")

    @contextmanager
    def within_budget(self, folder: RunFolder) -> Iterator[None]:
        """For a job whose results are of use before they are complete."""
        try:
            yield
        except BudgetSpentError as error:
            self.messages.stopped = True
            self.messages.note(f"{error}, so the run in {folder.path} is unfinished; {_GOES_ON}")

    def complete(
        self,
        folder: RunFolder,
        results: "Results",
        systems: Sequence["System[ItemT]"],
        images: Sequence[list[ItemT]],
    ) -> list[ItemT]:
        """Run what is missing. Returns the items that every system has a result for."""
        works = [work for own in images if (work := results.work(systems, own))]
        for _ in self.follow(folder, works, [w.share for w in works], len(images) - len(works)):
            pass
        return [item for own in images for item in own if not results.missing(systems, item)]

    def _pool(self) -> AbstractContextManager[Pool]:
        if self.on_a_cluster:
            from deixis.jobs.runs.cluster import on_dask

            return on_dask(self.models.names(), self.workers, self.scheduler)
        return nullcontext(pool_for(self.models) if self.threads else in_this_process(self.models))


def pool_for(models: ModelSet) -> Pool:
    if endpoint := models.endpoint:
        # A small budget is better spent on finishing a few pictures than on beginning many.
        count = min(
            endpoint.concurrency, (endpoint.max_requests or sys.maxsize) // _REQUESTS_A_PICTURE
        )
    else:
        from deixis.models.hardware import images_at_once

        count = images_at_once(models.device)
    return on_threads(models, count) if count > 1 else in_this_process(models)
