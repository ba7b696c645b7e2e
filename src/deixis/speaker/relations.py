"""An object's place beside a landmark, as in "next to the laptop". From boxes alone."""

from collections.abc import Iterator, Sequence

from deixis.core.boxes import Box, Size
from deixis.core.regions import Noun, Region
from deixis.facts import geometry
from deixis.facts.visibility import is_visible
from deixis.language import nouns
from deixis.language.statements import Fact, Kind, Slot, by_boxes

# Lengths are shares of the picture's longer side.
TOUCHING = 0.03
CLOSER = 0.1  # Each rival is farther by this, and at least twice as far.
REACH = 0.25
CLEAR = 0.02
ALIGNED = 0.5  # One is beside or above another when they share this much of their other extent.
COVERED = 0.3  # A box that is covered more by another is on it or before it, and not beside it.
# What someone has lies this far within their box, and is at most this share of its size.
_WITHIN, _SMALLER = 0.6, 1 / 3


def may_have(person: Region, thing: Region) -> bool:
    box = thing.box
    return box.overlap(person.box) >= _WITHIN * box.area and box.area <= _SMALLER * person.box.area


def landmarks(scene: Sequence[Region], members: Sequence[Region]) -> list[Region]:
    """Objects that their noun alone singles out, the largest first."""
    classes: dict[tuple[str | None, Noun | None], list[Region]] = {}
    for region in scene:
        classes.setdefault((region.label, region.noun), []).append(region)

    def count(noun: Noun) -> int:
        return sum(len(own) for own in classes.values() if nouns.could_name(noun.words, own[0]))

    described = set(members)
    lone = [
        region
        for region in scene
        if region.noun
        and region not in described
        and is_visible(region)
        and region.score is None
        and count(region.noun) == 1
    ]
    return sorted(lone, key=lambda region: -region.box.area)


def to_landmarks(
    target: Region, rivals: Sequence[Region], marks: Sequence[Region], size: Size
) -> list[Fact]:
    """Facts that fit the target and none of `rivals`, the most natural first."""
    unit = 1 / max(size)
    box, others = target.box.scaled(unit, unit), [r.box.scaled(unit, unit) for r in rivals]
    found = [
        (rank, by_boxes(Kind.RELATION, Slot.RELATION, f"{words} the {mark.label}"))
        for mark in marks
        for rank, words in _relations(box, others, mark.box.scaled(unit, unit))
    ]
    return [fact for _, fact in sorted(found, key=lambda pair: pair[0])]


def _relations(box: Box, rivals: Sequence[Box], mark: Box) -> Iterator[tuple[int, str]]:
    if box.overlap(mark) > COVERED * min(box.area, mark.area):
        return
    gap = geometry.gap(box, mark)
    nearest = all(geometry.gap(rival, mark) >= max(gap + CLOSER, 2 * gap) for rival in rivals)
    level = min(box.y2, mark.y2) - max(box.y1, mark.y1) >= ALIGNED * min(box.height, mark.height)
    plumb = min(box.x2, mark.x2) - max(box.x1, mark.x1) >= ALIGNED * min(box.width, mark.width)
    # Things whose feet are at different heights are at different depths, however near they look.
    one_ground = abs(box.y2 - mark.y2) <= 0.25 * min(box.height, mark.height)
    if nearest and gap <= TOUCHING and level and one_ground:
        yield 0, "next to"
    if (
        level
        and gap <= REACH
        and box.x2 <= mark.x1 + CLEAR
        and all(r.x1 >= mark.cx for r in rivals)
    ):
        yield 1, "to the left of"
    if (
        level
        and gap <= REACH
        and box.x1 >= mark.x2 - CLEAR
        and all(r.x2 <= mark.cx for r in rivals)
    ):
        yield 1, "to the right of"
    if plumb and gap <= CLOSER and box.y2 <= mark.y1 and all(r.y1 >= mark.cy for r in rivals):
        yield 2, "above"
    if plumb and gap <= CLOSER and box.y1 >= mark.y2 and all(r.y2 <= mark.cy for r in rivals):
        yield 2, "below"
    if nearest and rivals and gap <= CLOSER:
        yield 3, "closest to"
