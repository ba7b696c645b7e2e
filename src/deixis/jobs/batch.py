"""Many requests, an image at a time, with a result for each in their order."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from deixis import __version__
from deixis.core.errors import DetectorError, InputError, ReplyError
from deixis.core.files import Json
from deixis.core.words import counted
from deixis.formats.batch_file import BadRequest, Line, LocateLine, ids_of
from deixis.formats.outputs import ANSWERS
from deixis.jobs.runs.folder import RunFolder
from deixis.jobs.runs.messages import Messages
from deixis.jobs.runs.runner import pool_for
from deixis.jobs.runs.store import Key, key_of
from deixis.jobs.runs.work import Failure, Outcome, Work, attempt, drive, in_this_process
from deixis.models.model_set import ModelSet

if TYPE_CHECKING:
    from deixis.api.photo import Photo

Numbered = Iterator[tuple[int, Callable[[], Json]]]
"""Each request's number, and a function that gives its result, which may be on the disk."""


@dataclass(frozen=True)
class Batch:
    task: str
    models: ModelSet
    look: Callable[[Path], "Photo"]
    options: Json
    """For the method of `Photo` that answers each request."""
    recorded: Json
    """What the folder records in place of, or beside, `options`."""
    messages: Messages = field(default_factory=Messages)

    def run(
        self, requests: Sequence[Line | BadRequest], out: Path | None, show: Callable[[Json], None]
    ) -> None:
        """Show each result as soon as those before it are done. A failure spoils only its own."""

        def shown(folder: RunFolder | None) -> Iterator[Json]:
            for result in _in_order(self._results(folder, requests)):
                show(result)
                if "error" in result:
                    name = "" if result["id"] is None else f"request {result['id']!r}: "
                    self.messages.fail(f"{name}{result['error']}")
                yield result

        with RunFolder.open(out, self._settings()) if out else nullcontext() as folder:
            if folder:
                folder.publish(ANSWERS, shown(folder))
            else:
                for _ in shown(None):
                    pass

    def _settings(self) -> Json:
        models = self.models
        others = {"detector": models.only_detector, "segmenter": models.segmenter_name}
        task = {"task": f"{self.task}-batch", **models.settings()}
        return {**task, **self.options, **others, **self.recorded}

    def _results(self, folder: RunFolder | None, requests: Sequence[Line | BadRequest]) -> Numbered:
        by_image: dict[Path, list[tuple[int, Line, Key]]] = {}
        earlier = 0
        for index, request in enumerate(requests):
            if isinstance(request, BadRequest):
                if folder:
                    folder.fail(request.ids, request.error)
                yield index, partial(dict, request.ids, error=request.error)
                continue
            key = key_of(__version__, request.model_dump(exclude={"masks"}), request.files())
            if folder and key in folder.store:
                earlier += 1
                yield index, partial(_stored, folder, key)
            else:
                by_image.setdefault(request.path, []).append((index, request, key))
        if earlier:
            kept = counted(earlier, "request")
            self.messages.note(f"keeping the results for {kept} from an earlier run")
        works = (Work(str(path), 1, partial(self._job, own)) for path, own in by_image.items())
        pool = (pool_for if self.models.endpoint else in_this_process)(self.models)
        for work, outcomes in drive(folder, pool, works):
            own = by_image[Path(work.image)]
            for (index, request, _), outcome in zip(own, outcomes, strict=True):
                if isinstance(outcome, Failure):
                    yield index, partial(dict, ids_of(dict(request)), error=outcome.cause)
                else:
                    yield index, partial(dict, outcome.result)

    def _job(self, own: list[tuple[int, Line, Key]], _: ModelSet) -> Iterator[Outcome]:
        photo = None

        def result(request: Line) -> Json:
            nonlocal photo
            if photo is None:
                photo = self.look(request.path)
                self._locate_together(photo, [request for _, request, _ in own])
            try:
                answer = getattr(photo, request.job)(**request.arguments(), **self.options)
            except DetectorError as error:  # Other requests may bring their boxes.
                raise InputError(str(error)) from None
            return request.reply(answer.to_dict(), self.models.model)

        for _index, request, key in own:
            yield attempt(key, {"id": request.id, "image": request.image}, partial(result, request))

    def _locate_together(self, photo: "Photo", requests: Sequence[Line]) -> None:
        """Texts about the same boxes cost less in one call. The photo remembers their scores."""
        together: dict[str, list[LocateLine]] = {}
        for request in requests:
            if isinstance(request, LocateLine):
                together.setdefault(repr((request.boxes, request.labels)), []).append(request)
        with suppress(InputError, DetectorError, ReplyError):  # The one at fault meets it again.
            for own in together.values():
                texts = [request.text for request in own]
                photo.locate_all(texts, own[0].boxes, labels=own[0].labels, **self.options)


def _in_order(numbered: Numbered) -> Iterator[Json]:
    waiting: dict[int, Callable[[], Json]] = {}
    count = 0
    for index, fetch in numbered:
        waiting[index] = fetch
        while count in waiting:
            yield waiting.pop(count)()
            count += 1


def _stored(folder: RunFolder, key: Key) -> Json:
    if (result := folder.store.get(key)) is None:
        raise InputError(f"{key.files[0]} changed during the run; run the same command again")
    return result
