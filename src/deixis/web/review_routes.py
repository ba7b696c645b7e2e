"""Going through a run's expressions. A request names a folder or an image, and never a path."""

import hashlib
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import Response

from deixis.core.errors import InputError
from deixis.formats.decisions import Decision, Subject, add_decision, read_decisions
from deixis.formats.readers.run import RunText, read_unreviewed, results_in, subject_of
from deixis.formats.scenes import Scene
from deixis.web.model_routes import JsonResponse
from deixis.web.pictures import as_jpeg


class Review:
    """One folder's expressions, the least confident first."""

    def __init__(self, file: Path) -> None:
        self._folder = file.parent
        self._lock = threading.Lock()
        self.problems: list[str] = []
        labelled = read_unreviewed(file, None, self.problems)
        self.scenes = {scene.name: scene for scene, _ in labelled}
        self._said = {scene.name: said for scene, said in labelled}
        self._items = [(scene, one) for scene, said in labelled for one in said]
        self._items.sort(key=lambda item: item[1].confidence)
        self._decisions: dict[Subject, Decision] = read_decisions(self._folder, self.problems)

    def window(self, start: int | None, count: int) -> dict[str, Any]:
        """Without `start`, from the first that is undecided."""
        if start is None:
            undecided = (n for n, item in enumerate(self._items) if not self._decision(*item))
            start = next(undecided, 0)
        items = [self._item(*item) for item in self._items[start : start + count]]
        about = {"total": len(self._items), "start": start, "problems": self.problems[:5]}
        return {**about, "items": items, "decided": self.decided()}

    def decide(self, decision: Decision) -> None:
        if not self._holds(decision.subject):
            raise InputError("this expression is no longer in the folder; open the folder again")
        with self._lock:
            add_decision(self._folder, decision)
            self._decisions[decision.subject] = decision

    def decided(self) -> dict[str, int]:
        with self._lock:
            held = [own for subject, own in self._decisions.items() if self._holds(subject)]
        return dict(Counter(own.decision for own in held if own.decision))

    def _holds(self, subject: Subject) -> bool:
        said = self._said.get(subject[0], ())
        return any(
            s.text == subject[3] and subject_of(self.scenes[subject[0]], s) == subject for s in said
        )

    def _decision(self, scene: Scene, said: RunText) -> Decision | None:
        own = self._decisions.get(subject_of(scene, said))
        return own if own and own.decision else None

    def _item(self, scene: Scene, said: RunText) -> dict[str, Any]:
        region, decision = scene.regions[said.region], self._decision(scene, said)
        rivals = (r.box for r in scene.regions if r.label == region.label and r is not region)
        return {
            "image": scene.name,
            "object_id": region.id,
            "box": region.box,
            "label": region.label,
            "rivals": [said.rival] if said.rival else list(rivals),
            **{name: getattr(said, name) for name in ("text", "aspects", "confidence", "verdict")},
            "calibrated": bool(said.kinds),
            "decision": decision and decision.decision,
            "edited": decision and decision.edited,
        }


def routes(folders: Callable[[], Sequence[Path]]) -> APIRouter:
    router = APIRouter(prefix="/reviews")
    opening = threading.Lock()

    def by_id() -> dict[str, Path]:
        return {hashlib.sha256(bytes(f.resolve())).hexdigest()[:12]: f for f in folders()}

    @lru_cache(maxsize=2)
    def read(file: Path, changed: int) -> Review:
        return Review(file)

    def review(name: str) -> Review:
        if (folder := by_id().get(name)) is None or (file := results_in(folder)) is None:
            raise HTTPException(404, "no such folder is open for review")
        with opening:
            return read(file, file.stat().st_mtime_ns)

    @router.get("")
    def folders_to_review() -> Response:
        """The folders that the server was started with."""
        return JsonResponse(
            {"folders": [{"id": name, "name": str(f)} for name, f in by_id().items()]}
        )

    @router.get("/{name}")
    def expressions(
        name: str,
        start: Annotated[int | None, Query(ge=0)] = None,
        count: Annotated[int, Query(ge=1, le=200)] = 50,
    ) -> Response:
        """A stretch of a folder's expressions, the least confident first."""
        return JsonResponse(review(name).window(start, count))

    @router.get("/{name}/picture")
    def picture(name: str, image: str) -> Response:
        """One of a folder's images, upright. The header X-Size has its true width and height."""
        if (scene := review(name).scenes.get(image)) is None:
            raise HTTPException(404, "the folder has no such image")
        opened = scene.open()
        size = {"X-Size": "{}x{}".format(*opened.size)}
        return Response(as_jpeg(opened.image), media_type="image/jpeg", headers=size)

    @router.post("/{name}")
    def decide(name: str, decision: Decision) -> Response:
        """Save a decision. It is on the disk when this returns."""
        (own := review(name)).decide(decision)
        return JsonResponse({"decided": own.decided(), "edited": decision.edited})

    return router
