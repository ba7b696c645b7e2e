"""Who an object's rivals are: whatever its noun could name, with a box or without one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from deixis.core.boxes import Box, Size
from deixis.core.errors import Refusal
from deixis.core.regions import ObjectId, Region
from deixis.facts.proposals import SAME_OBJECT, Proposals
from deixis.facts.visibility import is_placeable
from deixis.language import nouns

if TYPE_CHECKING:
    from deixis.models.detection.detectors import Detection

# A detection is of a known object if this much of the smaller of the two lies in the other.
_PART_OF = 0.7
# But a child on an arm is an object of its own. Below this score, most of what DETR finds within
# another object of the same class is that object again.
_SURE = 0.98
# The share of a picture's boxes that a detector must find for its silence to count.
_TRUSTED = 1 / 3


def is_ignored(region: Region) -> bool:
    """A region that the annotators left out may hide objects of any class."""
    return region.crowd and region.label is None


def named_by(noun: str, scene: Sequence[Region]) -> list[Region]:
    """The regions that the noun could name."""
    return [own for own in scene if is_ignored(own) or nouns.could_name(noun, own)]


def same_class(regions: Sequence[Region], target: ObjectId | None) -> list[Region]:
    [label] = {region.label for region in regions if region.id == target}
    return [r for r in regions if r.id == target or (r.label == label and not r.crowd)]


class Unboxed(NamedTuple):
    regions: list[Region]
    sought_by: dict[str, list[str]]
    """For each noun, what looked for its objects: "detector", "look-alikes" or "model"."""


def unboxed(regions: Sequence[Region], proposals: Proposals) -> Unboxed:
    """Objects of the regions' classes that none of the regions accounts for."""
    by_noun: dict[str, list[Region]] = {}
    for region in regions:
        if noun := nouns.of(region):
            by_noun.setdefault(noun, []).append(region)
    if by_noun and (survey := proposals.survey()):
        named = {noun: named_by(noun, regions) for noun in by_noun}
        return Unboxed(survey.unboxed(named), {noun: ["model"] for noun in by_noun})
    detected = {noun: proposals.possible_rivals(noun) for noun in by_noun}
    found: list[Region] = []
    sought_by = {noun: [] if detected[noun] is None else ["detector"] for noun in by_noun}
    for noun, detections in detected.items():
        known = [r.box for r in (*regions, *found) if nouns.could_name(noun, r)]
        found += [
            Region(f"unboxed at {d.box}", d.box, d.label, score=d.score)
            for d in detections or ()
            if not any(_accounts_for(box, d, detections or ()) for box in known)
        ]

    trusted = _finds_the_boxes(by_noun, detected)
    doubtful = [noun for noun in by_noun if detected[noun] is None or not trusted]
    doubtful = [noun for noun in doubtful if any(map(is_placeable, by_noun[noun]))]
    if doubtful and (search := proposals.look_alikes([*regions, *found])):
        for noun in doubtful:
            found += search.of(by_noun[noun])
            sought_by[noun].append("look-alikes")
    return Unboxed(found, sought_by)


def is_absent(noun: str, proposals: Proposals) -> bool:
    """Whether something that knows the noun has searched the picture, and found none."""
    if survey := proposals.survey():
        return not survey.unboxed({noun: []})
    return proposals.possible_rivals(noun) == []


def _finds_the_boxes(
    by_noun: Mapping[str, Sequence[Region]], detected: Mapping[str, Sequence[Detection] | None]
) -> bool:
    """A detector that misses the boxed objects, as DETR does cars from above, misses others too."""
    hits = [
        any(region.box.iou(d.box) >= SAME_OBJECT for d in detections)
        for noun, detections in detected.items()
        if detections is not None
        for region in filter(is_placeable, by_noun[noun])
    ]
    return sum(hits) >= _TRUSTED * len(hits)


def _accounts_for(box: Box, found: Detection, detections: Sequence[Detection]) -> bool:
    if found.box.overlap(box) < _PART_OF * min(found.box.area, box.area):
        return False
    is_second = found.box.iou(box) < SAME_OBJECT <= max(d.box.iou(box) for d in detections)
    return not (is_second and found.score >= _SURE)


def anywhere(classes: Sequence[str | None], size: Size) -> list[Region]:
    """Objects whose boxes are lost, as crowds that fill the picture.

    No other object of such a class then counts as alone of its kind, and so as a landmark.
    """
    return [Region("unboxed", Box(0, 0, *size), own, crowd=True) for own in classes]


def doubt(region: Region, lost: Sequence[Region]) -> Refusal | None:
    """Any phrase for an object may fit a rival whose place and looks are unknown."""
    noun = nouns.of(region)
    for own in lost:
        if not noun or not nouns.spoken(own.name) or nouns.could_name(noun, own):
            kind = f"of the class {own.label}" if own.label else "that may be of its class"
            return Refusal(
                f"an object {kind} has no usable box, and any phrase may fit that one too"
            )
    return None
