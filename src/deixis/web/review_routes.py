"""Going through a run's expressions. A request names a folder or an image, and never a path."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import Response
from pydantic import BaseModel

from deixis.core.errors import InputError
from deixis.core.files import Json
from deixis.formats.decisions import Decision
from deixis.formats.outputs import SETS
from deixis.formats.readers.run import results_in, subject_of
from deixis.jobs.export.pictures import MAX_WORDS, is_too_long
from deixis.report.page import show_review
from deixis.report.review import Card, Queue, Review, State, stamp_of
from deixis.web.model_routes import JsonResponse
from deixis.web.pictures import as_jpeg

Step = Literal["here", "next", "previous", "undecided"]


class _Seen(BaseModel):
    decision: str | None = None
    edited: str | None = None


class Deciding(Decision):
    seen: _Seen | None = None
    """The card's decision as the reviewer saw it. If another stands by now, the answer is 409."""


def routes(folders: Callable[[], Sequence[Path]], images: Path | None = None) -> APIRouter:
    router = APIRouter(prefix="/reviews")
    opening = threading.Lock()

    def by_id() -> dict[str, Path]:
        return {hashlib.sha256(bytes(f.resolve())).hexdigest()[:12]: f for f in folders()}

    @lru_cache(maxsize=2)
    def read(file: Path, *stamps: object) -> Review:
        return Review(file, images)

    def review(name: str) -> Review:
        if (folder := by_id().get(name)) is None or (file := results_in(folder)) is None:
            raise HTTPException(404, "no such folder is open for review")
        with opening:
            return read(file, stamp_of(file), stamp_of(folder / SETS))

    @router.get("")
    def folders_to_review() -> Response:
        """The folders that the server was started with."""
        return JsonResponse(
            {"folders": [{"id": name, "name": str(f)} for name, f in by_id().items()]}
        )

    @router.get("/{name}")
    def expressions(
        name: str,
        queue: Queue = "doubtful",
        start: Annotated[int | None, Query(ge=0)] = None,
        at: str | None = None,
        step: Step = "undecided",
        count: Annotated[int, Query(ge=1, le=200)] = 50,
    ) -> Response:
        """A stretch of a queue, from `start`, or else from a `step` away from the key `at`."""
        cards = (own := review(name)).queues[queue]
        start = _place(own, cards, at, step) if start is None else start
        items = [_item(own, card) for card in cards[start : start + count]]
        return JsonResponse({"start": start, "items": items, **_progress(own)})

    @router.get("/{name}/picture")
    def picture(name: str, image: str) -> Response:
        """One of a folder's images, upright. The header X-Size has its true width and height."""
        if (scene := review(name).scenes.get(image)) is None:
            raise HTTPException(404, "the folder has no such image")
        _require_picture(scene.paths[0])
        opened = scene.open()
        size = {"X-Size": "{}x{}".format(*opened.size)}
        return Response(as_jpeg(opened.image), media_type="image/jpeg", headers=size)

    @router.post("/{name}")
    def decide(name: str, asked: Deciding) -> Response:
        """Save a decision. It is on the disk when this returns."""
        own, decision = review(name), Decision(**asked.model_dump(exclude={"seen"}))
        if decision.edited and is_too_long(decision.edited):
            raise InputError(f"no trainer takes more than {MAX_WORDS} words; shorten the text")
        if decision.decision and (scene := own.scenes.get(decision.image)):
            _require_picture(scene.paths[0])
            scene.place()  # It refuses another picture than the run saw.
        with own.writing():
            own.decide(decision, State(**dict(asked.seen)) if asked.seen else None)
            with suppress(OSError):  # The decision is saved, and the next run mends the report.
                show_review(own)
        return JsonResponse({"edited": decision.edited, **_progress(own)})

    return router


def _require_picture(path: Path) -> None:
    if not path.is_file():
        raise InputError(
            f"the picture {path.name} is not where the run found it; move it back, or start "
            "deixis serve again with --images and the pictures' folder"
        )


def _place(review: Review, cards: Sequence[Card], at: str | None, step: Step) -> int:
    """The search for an undecided card goes on from the start, to those that were skipped."""
    here = next((n for n, card in enumerate(cards) if card.key == at), None) if at else None
    if here is not None and step != "undecided":
        return min(max(here + {"next": 1, "previous": -1}.get(step, 0), 0), len(cards) - 1)
    decided, first = review.decided(), 0 if here is None else here + 1
    places = ((first + n) % len(cards) for n in range(len(cards)))
    return next((n for n in places if cards[n].key not in decided), here or 0)


def _progress(review: Review) -> Json:
    quality = review.quality()
    return {
        "total": len(review.cards),
        "decided": review.counts(),
        "quality": quality and quality.to_dict(),
        "problems": review.problems[:5],
    }


def _item(review: Review, card: Card) -> Json:
    key, scene, said = card
    targets = [scene.regions[index] for index in said.regions]
    near = [own for own in scene.regions if said.changed and own.id == said.changed.object_id]
    labels = {own.label for own in (*targets, *near)}
    rivals = (r for r in scene.regions if (r.label in labels or not labels) and r not in targets)
    masked = (own.outline for own in targets if own.outline)
    decided = review.decided().get(key)
    return {
        "key": key,
        **Decision.fields_of(subject_of(scene, said)),
        "targets": [own.to_dict() for own in targets],
        "label": targets[0].label if targets else None,
        "rivals": [said.rival] if said.rival else [own.box for own in rivals],
        "masks": [polygon for own in masked if scene.size for polygon in own.polygons(scene.size)],
        **{name: getattr(said, name) for name in ("aspects", "confidence", "verdict")},
        "facts": [vars(own) for own in said.facts],
        "changed": said.changed and vars(said.changed),
        "calibrated": bool(said.kinds),
        **review.state(key)._asdict(),
        "queue": decided and decided.queue,
    }
