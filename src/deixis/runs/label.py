"""The main job: a dataset of boxes in, checked expressions out, one image at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from PIL import Image

from deixis.core.aspects import Aspect
from deixis.core.errors import InputError, ModelError, cause
from deixis.core.limits import check_count
from deixis.core.records import ObjectId, Region
from deixis.core.speaking import Speaking
from deixis.data.scenes import Dataset, Frame, Scene
from deixis.methods.gallery import Gallery
from deixis.methods.proposals import Proposals
from deixis.methods.speaker import search
from deixis.methods.speaker.group import is_visible
from deixis.models.library import Library
from deixis.runs.folder import Line, RunFolder


@dataclass(frozen=True)
class Step:
    """What became of one image."""

    scene: Scene
    failure: str | None = None
    problems: tuple[str, ...] = ()
    """Annotations that were skipped."""
    frame_assumed: bool = False


class LabelRun:
    """Labels the scenes that `folder` does not hold yet."""

    def __init__(
        self,
        dataset: Dataset,
        folder: RunFolder,
        models: Library,
        speaking: Speaking,
        detect: bool = True,
        frame: Frame | None = None,
    ) -> None:
        self._folder = folder
        self._models = models
        self._speaking = speaking
        self._detect = detect
        self._frame = frame
        self._stored: dict[str, list[_Digest]] = defaultdict(list)
        for line in folder.lines():
            self._stored[line["image"]].append(_digest(line))
        if foreign := self._stored.keys() - {scene.name for scene in dataset.scenes}:
            raise InputError(
                f"{folder.path} holds results for {min(foreign)!r}, which is not in "
                f"{dataset.path}; choose another --out"
            )

    def work(self, scene: Scene) -> int:
        """The scene's share of the time still to spend: one for each object to be looked at."""
        return 0 if scene.name in self._stored else 1 + sum(map(is_visible, scene.regions))

    def steps(self, scenes: Sequence[Scene]) -> Iterator[Step]:
        """Label each scene and store it. Only a model or a disk that fails ends the run."""
        for scene in scenes:
            try:
                check_count(len(scene.regions))
                opened = scene.open(self._frame)
                lines = self._new_lines(scene.name, opened.image, opened.regions)
            except ModelError:
                raise
            except Exception as error:
                yield Step(scene, cause(error))
            else:
                self._folder.append(lines)
                yield Step(scene, None, opened.problems, opened.frame_assumed)

    def _new_lines(self, name: str, image: Image.Image, regions: Sequence[Region]) -> list[Line]:
        stored = self._stored.get(name, [])
        if [digest.given for digest in stored] == [
            (r.id, r.label, r.box.to_list()) for r in regions
        ]:
            return []
        if self._speaking.by != (Aspect.LOCATION,):
            self._models.engine()  # Loading it is the peak in memory, so the detector comes after.
        unboxed = Proposals(image, self._models).unboxed(regions) if self._detect else []
        gallery = Gallery(image, self._models.engine)
        described = search.describe(gallery, [*regions, *unboxed], self._speaking, len(regions))
        lines = [
            {"image": name, **description.to_dict(), **({"crowd": True} if region.crowd else {})}
            for region, description in zip(regions, described, strict=True)
        ]
        # A kill may have left the first lines. If they say anything else, the boxes have changed.
        if stored != [_digest(line) for line in lines[: len(stored)]]:
            raise InputError(
                f"its boxes or labels differ from those in {self._folder.results}; "
                "delete its lines there to label it again"
            )
        return lines[len(stored) :]


class _Digest(NamedTuple):
    given: tuple[ObjectId, str | None, list[float]]
    texts: int


def _digest(line: Line) -> _Digest:
    texts = frozenset(expression["text"] for expression in line["expressions"])
    return _Digest((line["object_id"], line["label"], line["box"]), hash(texts))
