"""The Python interface: `Deixis` holds the models, and a `Photo` holds one image's views."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace

from PIL import Image

from deixis.core.aspects import parse_aspects
from deixis.core.boxes import BoxLike
from deixis.core.errors import InputError
from deixis.core.images import ImageLike, load_image
from deixis.core.limits import check_regions, check_text
from deixis.core.options import DEFAULT_MODEL, Method, Ranking
from deixis.core.records import Description, Located
from deixis.methods import listener
from deixis.methods.gallery import Gallery
from deixis.methods.proposals import Proposals
from deixis.methods.speaker import search
from deixis.methods.speaker.group import with_nouns
from deixis.models.detectors import Detector
from deixis.models.engine import Engine


class Deixis:
    """A vision-language model and detectors, each loaded when it is first needed.

    `model` and `detector` are hub names or folders. Without `detector`, nouns that COCO knows go
    to DETR and all others to Grounding DINO. `device` ("cpu", "cuda:1", "mps") and `dtype`
    ("float32", "bfloat16", "float16") default to the best that the machine has.
    """

    def __init__(
        self,
        model: str = DEFAULT_MODEL,
        *,
        detector: str | None = None,
        device: str | None = None,
        dtype: str | None = None,
    ) -> None:
        self._model = str(model)
        self._only_detector = None if detector is None else str(detector)
        self._device = device
        self._dtype = dtype
        self._lock = threading.Lock()
        self._loaded: Engine | None = None
        self._detectors: dict[str, Detector] = {}

    def look(self, image: ImageLike) -> "Photo":
        """Open a path, a PIL image, or an RGB array of height x width x 3. EXIF is applied."""
        picture = load_image(image)
        proposals = Proposals(picture, self._detector, self._only_detector)
        return Photo(Gallery(picture, self.engine), proposals)

    def engine(self) -> Engine:
        """Load the model now, unless it is loaded. The result is internal to Deixis."""
        with self._lock:
            if self._loaded is None:
                self._loaded = Engine.load(self._model, self._device, self._dtype)
            return self._loaded

    def _detector(self, name: str) -> Detector:
        with self._lock:
            if name not in self._detectors:
                self._detectors[name] = Detector.load(name, self._device)
            return self._detectors[name]


class Photo:
    """One image, from `Deixis.look`. Each view of it is encoded once, however often it is used.

    A box is `[x1, y1, x2, y2]` in pixels of `image`.
    """

    def __init__(self, gallery: Gallery, proposals: Proposals) -> None:
        self._gallery = gallery
        self._proposals = proposals

    @property
    def image(self) -> Image.Image:
        """The upright RGB picture."""
        return self._gallery.image

    def locate(
        self,
        text: str,
        boxes: Iterable[BoxLike] | None = None,
        *,
        labels: Sequence[str | None] | None = None,
        method: Method = "combined",
        equation: int = 2,
        alpha: float = 1.0,
    ) -> Located:
        """The box that `text` refers to, among `boxes` or else among detected ones.

        `labels`, one for each box, rule out boxes of other classes. `method="crg"` ranks by
        Contrastive Region Guidance alone, with the paper's `equation` 2 or 3 and strength `alpha`.
        """
        text, ranking = check_text(text), Ranking(method, equation, alpha)
        regions = check_regions(boxes, labels, self.image.size)
        if regions is None:
            regions = self._proposals.candidates(text)
        return listener.locate(self._gallery, text, regions, ranking)

    def describe(
        self,
        box: BoxLike | None,
        by: str | Iterable[str] | None = None,
        *,
        label: str | None = None,
    ) -> Description:
        """Checked expressions for one box, whose rivals the detector finds.

        `by` names one aspect, or several for each expression to use together ("color,action").
        """
        if box is None:
            raise InputError("there is no box to describe; check the verdict of `locate` first")
        return self.describe_all([box], by, labels=[label])[0]

    def describe_all(
        self,
        boxes: Iterable[BoxLike] | None = None,
        by: str | Iterable[str] | None = None,
        *,
        labels: Sequence[str | None] | None = None,
        detect: bool = True,
    ) -> list[Description]:
        """Like `describe`, for each of `boxes` or else for every detected object.

        With `detect=False`, the given boxes are taken to be all the objects that there are.
        """
        aspects = None if by is None else parse_aspects(by)
        given = check_regions(boxes, labels, self.image.size)
        if not detect:
            if given is None:
                raise InputError("without detection there are no objects; give boxes with --box")
            return search.describe(self._gallery, given, aspects)
        if given is None:
            return search.describe(self._gallery, self._proposals.everything(), aspects)
        named = with_nouns(self._gallery, self._proposals.labelled(given))
        scene = self._proposals.with_rivals(named)
        found = search.describe(self._gallery, scene, aspects, len(given))
        return [replace(d, label=g.label or d.label) for d, g in zip(found, given, strict=True)]
