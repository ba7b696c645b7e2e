"""Boxes from detectors and masks from a segmenter, for when the user brings none or only some."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from PIL import Image

from deixis.core.boxes import Box
from deixis.core.regions import Region
from deixis.facts import look_alikes
from deixis.facts.look_alikes import LookAlikes
from deixis.facts.survey import Survey
from deixis.imaging.masks import Area
from deixis.language import nouns, plurals, positions
from deixis.models.model_set import ModelSet

if TYPE_CHECKING:
    from deixis.models.detection.detectors import Detection

COCO_DETECTOR = "facebook/detr-resnet-50"
PHRASE_DETECTOR = "IDEA-Research/grounding-dino-base"
SAME_OBJECT = 0.5


class Proposals:
    """One image's detections, each found once."""

    def __init__(self, image: Image.Image, models: ModelSet) -> None:
        self._image = image
        self.size = image.size
        self._models = models
        self._only = models.only_detector
        self._masks: dict[Box, Area] = {}
        self._rough = False
        self._found: dict[tuple[str, str | None, bool], list[Detection]] = {}

    @property
    def rough(self) -> Proposals:
        """The same, for boxes that need not be as exact as those that a user asks for."""
        (twin := copy.copy(self))._rough = True
        return twin

    def everything(self) -> list[Region]:
        return _numbered(self._all())

    def of_classes(self, classes: Sequence[str]) -> list[Region]:
        """The objects of the named classes, under those names. With none named, `everything`."""
        found: list[Detection] = []
        for name in classes:
            noun = nouns.spoken(name) or name
            self._models.detector(self._detector_for(noun))
            found += [
                replace(new, label=name)
                for new in self._instances(noun) or ()
                if all(new.box != old.box for old in found)
            ]
        return _numbered(found) if classes else self.everything()

    def candidates(self, text: str, noun: str | None = None) -> list[Region]:
        """The objects that `noun`, or else the head nouns of `text`, could name."""
        parts = [own.text for own in plurals.read(text)] or [text]
        heads = (nouns.head_phrase(positions.read(own).subject) or "object" for own in parts)
        found = (own for head in ([noun] if noun else heads) for own in self._named(head.lower()))
        return _numbered([*dict.fromkeys(found)])

    def instances(self, noun: str) -> list[Region] | None:
        """The objects that `noun` names. None if no detector at hand can look for it."""
        found = self._instances(noun)
        return None if found is None else _numbered(found)

    def landmarks(self, noun: str) -> list[Region]:
        """Like `instances`, but a passing noun is not worth fetching the large detector for."""
        name, loss = self._detector_for(noun), "relations to things without a box are not checked;"
        if name == PHRASE_DETECTOR and not self._only and not self._models.holds_detector(name):
            return []
        at_hand = self._only or self._models.has_detector(name, loss)
        return (self.rough.instances(noun) or []) if at_hand else []

    def possible_rivals(self, noun: str) -> list[Detection] | None:
        """The detections that `noun` names. None where no detector at hand can look for it."""
        if not self._only and (name := self._detector_for(noun)) == PHRASE_DETECTOR:
            loss = "outside COCO's 80 classes, objects without a box are found by likeness alone;"
            self._models.has_detector(name, loss)
        return self.rough._instances(noun)

    def survey(self) -> Survey | None:
        """A model that can search the picture itself, unless a detector was named for that."""
        served = None if self._only else self._models.surveyor()
        return Survey(self._image, served) if served else None

    def look_alikes(self, scene: Sequence[Region]) -> LookAlikes | None:
        model = self._models.features(look_alikes.MODEL)
        return LookAlikes(self._image, scene, model) if model else None

    def masks(self, areas: Sequence[Area]) -> list[Area]:
        """The areas, with each box replaced by the outline of its object."""
        new = [a for a in dict.fromkeys(areas) if isinstance(a, Box) and a not in self._masks]
        if new:
            found = self._models.segmenter().segment(self._image, self._encoded, new)
            self._masks.update(zip(new, found, strict=True))
        return [self._masks[area] if isinstance(area, Box) else area for area in areas]

    def labelled(self, regions: Sequence[Region]) -> list[Region]:
        """The regions, those without a label taking that of a detection in the same place."""

        def label(region: Region) -> Region:
            twin = _twin(region, self._all())
            return replace(region, label=twin.label) if twin else region

        return [region if nouns.spoken(region.label) else label(region) for region in regions]

    @cached_property
    def _encoded(self) -> Any:
        return self._models.segmenter().encode(self._image)

    def _all(self) -> list[Detection]:
        return self._detect(self._only or COCO_DETECTOR, "object")

    def _detector_for(self, noun: str) -> str:
        return self._only or (COCO_DETECTOR if nouns.coco_classes(noun) else PHRASE_DETECTOR)

    def _named(self, noun: str) -> list[Detection]:
        """Like `_instances`, but a detector that lacks the noun's class offers all that it has."""
        name = self._detector_for(noun)
        self._models.detector(name)
        found = self._instances(noun)
        return self._detect(name, noun) if found is None else found

    def _instances(self, noun: str) -> list[Detection] | None:
        name = self._detector_for(noun)
        if name == PHRASE_DETECTOR and not self._only and not self._models.has_detector(name):
            return None
        detector = self._models.detector(name)
        if detector.takes_phrases:
            return list(self._detect(name, noun))
        if not any(nouns.named_by(noun, label) for label in detector.classes):
            return None
        return [own for own in self._detect(name, noun) if nouns.named_by(noun, own.label)]

    def _detect(self, name: str, phrase: str) -> list[Detection]:
        detector = self._models.detector(name)
        key = (
            name,
            phrase if detector.takes_phrases else None,
            self._rough and not detector.takes_phrases,
        )
        if key not in self._found:
            self._found[key] = detector.detect(self._image, phrase, self._rough)
        return self._found[key]


def _twin(region: Region, detections: Sequence[Detection]) -> Detection | None:
    best = max(detections, key=lambda detection: detection.box.iou(region.box), default=None)
    return best if best and best.box.iou(region.box) >= SAME_OBJECT else None


def _numbered(detections: Sequence[Detection]) -> list[Region]:
    return [Region(n, d.box, d.label, score=d.score) for n, d in enumerate(detections, 1)]
