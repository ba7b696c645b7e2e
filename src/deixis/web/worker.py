"""The one thread that has the models. Requests take turns, so none changes another's answer."""

import asyncio
import hashlib
import threading
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from cachetools import LRUCache
from fastapi import Request

from deixis.api.photo import Photo
from deixis.core.aspects import CustomAspect
from deixis.core.errors import ModelError
from deixis.core.files import Json
from deixis.core.stopping import Abandoned, abandoned, stop_if_abandoned
from deixis.facts.proposals import COCO_DETECTOR
from deixis.models.model_set import ModelSet
from deixis.web.pictures import decoded

Job = Callable[[Callable[[str], object]], Json]
"""It is given a function to call with each piece of an answer."""

_PHOTOS = 4
_PHOTO_BYTES = 256 * 2**20


class ModelWorker:
    def __init__(self, models: ModelSet, custom: tuple[CustomAspect, ...]) -> None:
        self.custom = custom
        self._models = models
        self._thread = ThreadPoolExecutor(1)
        self._jobs: set[threading.Event] = set()
        self._photos = LRUCache[tuple[bytes, bool], Photo](_PHOTO_BYTES, _size)
        self._loading: str | None = "model"
        self._error: str | None = None
        self._started = time.monotonic()
        self._thread.submit(self._load)

    def status(self) -> Json:
        state = "loading" if self._loading else "failed" if self._error else "ready"
        seconds = round(time.monotonic() - self._started)
        about = {"state": state, "loading": self._loading, "error": self._error}
        return {**about, "model": self._models.model, "seconds": seconds, "queue": len(self._jobs)}

    def photo(self, image: str, detail: bool = False) -> Photo:
        """For a job. A picture that was seen lately keeps its views and its detections."""
        key = hashlib.sha256(image.encode(errors="replace")).digest(), detail
        if (photo := self._photos.get(key)) is None:
            photo = self._photos[key] = Photo(decoded(image), self._models, detail, self.custom)
        photo.forget_scores()
        return photo

    async def result(self, request: Request, job: Job) -> Json:
        *_, last = [event async for event in self.events(request, job)]
        return dict(last["result"])

    async def events(self, request: Request, job: Job) -> AsyncIterator[Json]:
        """Each `piece`, and then the `result`. A client that leaves takes its job with it."""
        loop, queue, left = asyncio.get_running_loop(), asyncio.Queue[Any](), threading.Event()

        def post(event: Json | Exception) -> None:
            with suppress(RuntimeError):  # The server has stopped.
                loop.call_soon_threadsafe(queue.put_nowait, event)

        async def watch() -> None:
            while (await request.receive())["type"] != "http.disconnect":
                pass
            queue.put_nowait(ConnectionAbortedError("the client has left"))

        self._jobs.add(left)
        # What waits in the thread's queue must not keep a departed client's picture alive.
        waiting = [job]
        self._thread.submit(self._work, waiting, left, post)
        watcher = asyncio.create_task(watch())
        try:
            while True:
                if isinstance(event := await queue.get(), Exception):
                    raise event
                yield event
                if "result" in event:
                    return
        finally:
            left.set()
            waiting.clear()
            watcher.cancel()
            self._jobs.discard(left)

    def close(self) -> None:
        for left in list(self._jobs):
            left.set()
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _work(
        self, waiting: list[Job], left: threading.Event, post: Callable[[Json | Exception], None]
    ) -> None:
        abandoned.set(left)
        try:
            stop_if_abandoned()
            if self._error:
                self._load()
            post({"result": waiting[0](lambda piece: post({"piece": piece}))})
        except Abandoned:
            pass
        except Exception as error:
            post(error)

    def _load(self) -> None:
        try:
            self._loading, self._error = "model", None
            self._models.engine(rough=True)
            self._loading = "detector"
            loss = "boxes must be drawn or given;"
            self._models.has_detector(self._models.only_detector or COCO_DETECTOR, loss)
        except ModelError as error:
            self._error = str(error)
        finally:
            self._loading = None


def _size(photo: Photo) -> int:
    pixels = 4 * photo.image.width * photo.image.height
    return min(max(pixels, _PHOTO_BYTES // _PHOTOS), _PHOTO_BYTES)
