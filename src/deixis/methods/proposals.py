"""Boxes from detectors, for when the user brings none or only some."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

from PIL import Image

from deixis.core.errors import DetectorError
from deixis.core.records import Region
from deixis.methods import nouns, positions
from deixis.models.detectors import Detection, Detector

COCO_DETECTOR = "facebook/detr-resnet-50"
PHRASE_DETECTOR = "IDEA-Research/grounding-dino-base"
_SAME_OBJECT = 0.5

log = logging.getLogger(__name__)


class Proposals:
    """One image's detections, each found once. `only` names a detector to use for everything."""

    def __init__(
        self, image: Image.Image, detectors: Callable[[str], Detector], only: str | None
    ) -> None:
        self._image = image
        self._detectors = detectors
        self._only = only
        self._found: dict[tuple[str, str | None], list[Detection]] = {}

    def everything(self) -> list[Region]:
        return _numbered(self._all())

    def candidates(self, text: str) -> list[Region]:
        """The objects that the head noun of `text` could name."""
        return _numbered(self._named(nouns.head_phrase(positions.read(text).rest) or "object"))

    def labelled(self, regions: Sequence[Region]) -> list[Region]:
        """The regions, those without a label taking that of a detection in the same place."""

        def label(region: Region) -> Region:
            twin = _twin(region, self._all())
            return replace(region, label=twin.label) if twin else region

        return [region if nouns.spoken(region.label) else label(region) for region in regions]

    def with_rivals(self, regions: Sequence[Region]) -> list[Region]:
        """The regions, and after them each other detected object that their nouns could name."""
        known = list(regions)
        for name in dict.fromkeys(str(region.label) for region in regions):
            try:
                found = [d for d in self._named(name) if nouns.named_by(name, d.label)]
            except DetectorError:
                if self._only or nouns.coco_classes(name):
                    raise
                log.warning(
                    "%s cannot be loaded, so no other %s was looked for; if there is one, add it "
                    "with --box, or name a detector with --detector",
                    PHRASE_DETECTOR,
                    name,
                )
                continue
            # Each known box accounts for one detection, so that two who overlap stay two.
            for region in known:
                if nouns.named_by(name, region.label) and (twin := _twin(region, found)):
                    found.remove(twin)
            known += _numbered(found, len(known) + 1)
        return known

    def _all(self) -> list[Detection]:
        return self._detect(self._only or COCO_DETECTOR, "object")

    def _named(self, noun: str) -> list[Detection]:
        name = self._only or (COCO_DETECTOR if nouns.coco_classes(noun) else PHRASE_DETECTOR)
        found = self._detect(name, noun)
        if any(nouns.named_by(noun, label) for label in self._detectors(name).classes):
            return [detection for detection in found if nouns.named_by(noun, detection.label)]
        return found

    def _detect(self, name: str, phrase: str) -> list[Detection]:
        detector = self._detectors(name)
        key = name, phrase if detector.takes_phrases else None
        if key not in self._found:
            self._found[key] = detector.detect(self._image, phrase)
        return self._found[key]


def _twin(region: Region, detections: Sequence[Detection]) -> Detection | None:
    best = max(detections, key=lambda detection: detection.box.iou(region.box), default=None)
    return best if best and best.box.iou(region.box) >= _SAME_OBJECT else None


def _numbered(detections: Sequence[Detection], start: int = 1) -> list[Region]:
    return [Region(number, d.box, d.label) for number, d in enumerate(detections, start)]
