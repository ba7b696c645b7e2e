"""An object's size beside its rivals', from boxes alone."""

from collections.abc import Sequence

from deixis.core.boxes import Box
from deixis.core.regions import Region
from deixis.language import nouns
from deixis.language.statements import Fact, Kind, Slot, by_boxes
from deixis.speaker.group import Group

LARGER = 1.8  # In area.
FAR_LARGER = 4
TALLER = 1.25
_EDGE = 0.01  # A box this near the picture's edge may be cut off,
_HIDDEN = 0.25  # and one that another covers this much may be partly hidden.


def sizes(group: Group, target: Region, rivals: Sequence[Region]) -> list[Fact]:
    """A word of size that sets the target apart from all of `rivals`, if one clearly does."""
    if not rivals or any(rival.crowd for rival in rivals):
        return []
    person = nouns.is_person(group.noun)
    exceeds = _taller if person else _larger
    # A box understates an object that does not fully show, so the lesser one must, or be tiny.
    if all(
        exceeds(target.box, rival.box)
        and (_whole(group, rival) or target.box.area >= FAR_LARGER * rival.box.area)
        for rival in rivals
    ):
        stem = "tall" if person else "larg"
    elif all(exceeds(rival.box, target.box) for rival in rivals) and _whole(group, target):
        stem = "short" if person else "small"
    else:
        return []
    return [by_boxes(Kind.SIZE, Slot.SIZE, stem + ("er" if len(rivals) == 1 else "est"))]


def _larger(first: Box, second: Box) -> bool:
    no_thinner = first.width >= second.width and first.height >= second.height
    return no_thinner and first.area >= LARGER * second.area


def _taller(first: Box, second: Box) -> bool:
    """Heights compare only between people who are upright and on the same ground."""
    upright = all(box.height >= 2 * box.width for box in (first, second))
    level = abs(first.y2 - second.y2) <= 0.05 * first.height
    return upright and level and first.height >= TALLER * second.height


def _cut_off(group: Group, region: Region) -> bool:
    x1, y1, x2, y2 = region.box.scaled(*(1 / side for side in group.scorer.image.size))
    return min(x1, y1, 1 - x2, 1 - y2) < _EDGE


def _whole(group: Group, region: Region) -> bool:
    box = region.box
    # A box that holds it entirely is more often its table than something in front of it.
    covers = [
        other
        for other in group.scene
        if other != region
        and other.box.overlap(box) > _HIDDEN * box.area
        and (other in group.members or other.box.overlap(box) < 0.98 * box.area)
    ]
    return not covers and not _cut_off(group, region)
