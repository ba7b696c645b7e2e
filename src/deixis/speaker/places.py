"""Where an object is, from boxes alone. Every fact holds by a clear margin against every rival."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from deixis.core.aspects import Aspect
from deixis.core.boxes import Box, Size
from deixis.core.regions import Region
from deixis.facts.geometry import MARGIN, OUTER, Span, span_of
from deixis.facts.look_alikes import shows_gaps
from deixis.language.statements import Fact, Kind, Slot, by_boxes

# Lengths are shares of the picture's width or height.
STACKED = 0.45  # "Upper" needs more, since things side by side differ in height too.
ELSEWHERE = 0.47  # A centre this far from an edge is not on that side.
FAR = 0.22  # A centre this near an edge is at the far left or right,
PROMINENT = 0.12  # as people say of what is this wide.
ACROSS = 0.85  # What is this long lies across the picture, and has no side.
NEARER = 1.8  # What is in the foreground is this many times as tall as what is behind.
FAR_BEHIND = 2.5  # And this many times as tall as what a reader would not count with it.
CORNER = 0.45  # A centre on one side is in a corner when it is this near the next edge.
MAX_BEFORE = 2  # Readers seldom agree on which is the third, but do on the middle one of five.
COUNTABLE = 1 / 6  # People do not count objects with less than this share of the target's area.


def places(
    target: Region, rivals: Sequence[Region], size: Size, *, grounded: bool, counting: bool
) -> list[Fact]:
    """Facts of place that fit the target and none of `rivals`, the most natural first.

    `grounded` objects stand in a scene, where higher in the picture means farther away.
    `counting` allows "second", "in the middle" and "the left one", which need all the rivals.
    """
    sides = ("left", "right") if grounded and rivals else ("left", "right", "top", "bottom")
    own = {side: span_of(target, size, side) for side in sides}
    others = {side: [span_of(rival, size, side) for rival in rivals] for side in sides}
    facts = [*_zones(own, others), *_extremes(own, others, counting)]
    if not rivals and _central(target.box, size):
        facts.append(by_boxes(Kind.SIDE, Slot.PLACE, "in the middle"))
    if rivals and not any(rival.crowd for rival in rivals):
        if counting and all(target.box.area >= COUNTABLE * rival.box.area for rival in rivals):
            # A count must come out the same if the reader overlooks the small ones, or counts
            # only the men when the target is a man.
            noticed = [rival for rival in rivals if rival.box.area >= COUNTABLE * target.box.area]
            alike = [rival for rival in rivals if rival.label == target.label]
            column = not grounded and all(_stacked(target.box, rival.box) for rival in rivals)
            for ends in (sides[:2], sides[2:]) if column else (sides[:2],):
                counts = {_counted(target, some, size, ends) for some in (rivals, noticed, alike)}
                if len(counts) == 1 and (count := counts.pop()):
                    facts.append(count)
                    break
        if grounded:
            facts += _depth(target.box, [rival.box for rival in rivals], size)
    if rivals and not facts:
        corner = list(_corner(target, rivals, size))
        near = _in_the_foreground(target, rivals, size, grounded, counting)
        facts += (near or corner) if grounded else (corner or near)
        facts += [] if facts else _last_resorts(target, rivals, size)
    return list(dict.fromkeys(facts))


def side_of(target: Region, rivals: Sequence[Region], size: Size) -> Iterator[Fact]:
    """The side that it is on, if it is also beyond all of `rivals` there."""
    for side in ("left", "right"):
        own = span_of(target, size, side)
        if own.outer and all(own.precedes(span_of(rival, size, side)) for rival in rivals):
            yield at_side(side)


def _zones(own: dict[str, Span], others: dict[str, list[Span]]) -> Iterator[Fact]:
    """Sides and corners of the picture that hold the target and no rival."""
    held = [side for side in own if own[side].outer]
    away = {
        side: [span.centre >= ELSEWHERE and own[side].precedes(span) for span in others[side]]
        for side in held
    }
    yield from [at_side(side) for side in held if all(away[side])][:1]
    if len(held) == 2 and all(map(any, zip(*away.values(), strict=True))):
        yield by_boxes(Kind.SIDE, Slot.PLACE, f"at the {held[1]} {held[0]}")


def _extremes(
    own: dict[str, Span], others: dict[str, list[Span]], counting: bool
) -> Iterator[Fact]:
    """The first side from which the target comes first. Left and right are said most easily."""

    def in_a_column(side: str) -> bool:
        """Whether a rival lies above or below it, and less than half a width to the side."""
        return any(
            (height.far <= own["top"].near or own["top"].far <= height.near)
            and abs(width.centre - own[side].centre) < (width.length + own[side].length) / 4
            for width, height in zip(others[side], others["top"], strict=True)
        )

    sides = [side for side in own if others[side] and own[side].length < ACROSS]
    firsts = [side for side in sides if all(map(own[side].precedes, others[side]))]
    if "top" in own:
        firsts = [side for side in firsts if side in ("top", "bottom") or not in_a_column(side)]
    for side in firsts[:1]:
        span, rest = own[side], others[side]
        if side in ("left", "right"):
            nearest = min(other.centre for other in rest)
            alone = span.centre + MARGIN <= ELSEWHERE <= nearest
            if alone and span.far <= 0.7:
                yield at_side(side)
            elif len(rest) == 1 and span.centre < ELSEWHERE:
                yield by_boxes(Kind.RANK, Slot.PLACE, f"on the {side}")
            elif span.centre <= FAR and span.length >= PROMINENT:
                yield by_boxes(Kind.RANK, Slot.PLACE, f"on the far {side}")
            else:
                word = side if counting and len(rest) == 1 else f"{side}most"
                yield by_boxes(Kind.RANK, Slot.ORDER, word)
        elif all(o.centre - span.centre >= STACKED * (o.length + span.length) / 2 for o in rest):
            words = {"top": ("upper", "topmost"), "bottom": ("lower", "lowest")}
            yield by_boxes(Kind.RANK, Slot.ORDER, words[side][len(rest) > 1])


def _stacked(first: Box, second: Box) -> bool:
    """One is straight above the other, and not a little behind it."""
    apart = first.overlap(second) <= 0.1 * min(first.area, second.area)
    return apart and abs(first.cx - second.cx) <= min(first.width, second.width) / 2


def _counted(
    target: Region, rivals: Sequence[Region], size: Size, ends: Sequence[str]
) -> Fact | None:
    before = {
        side: sum(span_of(r, size, side).precedes(span_of(target, size, side)) for r in rivals)
        for side in ends
    }
    side = min(before, key=before.__getitem__)
    if sum(before.values()) < len(rivals) or not 0 < before[side] <= MAX_BEFORE:
        return None
    across = side in ("left", "right")
    if across and len({*before.values()}) == 1 and abs(target.box.cx / size[0] - 0.5) < 0.25:
        return by_boxes(Kind.COUNT, Slot.PLACE, "in the middle")
    words = (Slot.ORDER, "second"), (Slot.PLACE, f"from the {side}")
    return Fact(Kind.COUNT, words, (Aspect.LOCATION,)) if before[side] == 1 else None


def _corner(target: Region, rivals: Sequence[Region], size: Size) -> Iterator[Fact]:
    """The corner that the target is in, and is far nearer to than any rival."""
    for sides in product(("top", "bottom"), ("left", "right")):
        own, *others = ([span_of(r, size, side) for side in sides] for r in (target, *rivals))
        nearer, farther = sorted(span.centre for span in own)
        nearest = all(
            sum(span.centre for span in other) >= nearer + farther + 2 * MARGIN
            and any(map(Span.precedes, own, other))
            for other in others
        )
        if nearer <= OUTER and farther <= CORNER and nearest:
            yield by_boxes(Kind.SIDE, Slot.PLACE, f"at the {sides[0]} {sides[1]}")


def is_near(box: Box, size: Size) -> bool:
    return box.height >= size[1] / 3 and box.y2 >= 0.6 * size[1]


def is_far_behind(rival: Region, box: Box, size: Size) -> bool:
    higher, crowd = box.y2 - rival.box.y2 >= 2 * MARGIN * size[1], rival.crowd
    return higher and (
        (crowd and not shows_gaps(rival)) or box.height >= FAR_BEHIND * rival.box.height
    )


def _in_the_foreground(
    target: Region, rivals: Sequence[Region], size: Size, grounded: bool, counting: bool
) -> list[Fact]:
    """A place among the near objects, said as such, where far ones or a crowd spoil the others."""
    box = target.box
    near = [rival for rival in rivals if not is_far_behind(rival, box, size)]
    if len(near) == len(rivals) or not is_near(box, size):
        return []
    depth = (Slot.DEPTH, "in the foreground")
    # Those that are counted must be as plainly in the foreground as the target.
    counting = counting and all(rival.box.height >= box.height / NEARER for rival in near)
    found = places(target, near, size, grounded=grounded, counting=counting) if near else []
    sideways = [c for c in found if re.search(r"(?<!top )(?<!bottom )(left|right)|middle", c.text)]
    if not near:
        return [by_boxes(Kind.DEPTH, *depth)]
    return [replace(fact, kind=Kind.DEPTH, words=(*fact.words, depth)) for fact in sideways[:1]]


def _last_resorts(target: Region, rivals: Sequence[Region], size: Size) -> Iterator[Fact]:
    """For an object amid others that has no side, no rank and no corner."""
    own, *others = (r.box.scaled(1 / size[0], 1 / size[1]) for r in (target, *rivals))
    if any(rival.crowd for rival in rivals):
        return
    if own.y2 >= 1 - MARGIN and all(
        own.y2 >= o.y2 - 0.01 and own.area >= NEARER * o.area for o in others
    ):
        yield by_boxes(Kind.DEPTH, Slot.RELATION, "closest to the camera")
    off_centre, *rest = (math.hypot(box.cx - 0.5, box.cy - 0.5) for box in (own, *others))
    if off_centre <= 0.17 and min(rest) >= off_centre + 3 * MARGIN and own.width <= 0.7:
        yield by_boxes(Kind.SIDE, Slot.PLACE, "in the center")


def _depth(box: Box, rivals: Sequence[Box], size: Size) -> Iterator[Fact]:
    def nearer(first: Box, second: Box) -> bool:
        # A child in someone's arms is smaller and higher too, but its box lies within theirs.
        ratio = NEARER * (2 if first.overlap(second) > second.area / 2 else 1)
        lower = first.y2 - second.y2 >= 2 * MARGIN * size[1]
        return lower and first.height >= ratio * second.height and first.width >= second.width

    if all(nearer(box, rival) for rival in rivals) and box.height >= size[1] / 3:
        yield by_boxes(Kind.DEPTH, Slot.PLACE, "in the foreground")
    if all(nearer(rival, box) for rival in rivals):
        yield by_boxes(Kind.DEPTH, Slot.PLACE, "in the background")


def _central(box: Box, size: Size) -> bool:
    unit = box.scaled(1 / size[0], 1 / size[1])
    return abs(unit.cx - 0.5) <= 0.1 and abs(unit.cy - 0.5) <= 0.17 and unit.width <= 0.7


def at_side(side: str) -> Fact:
    return by_boxes(
        Kind.SIDE, Slot.PLACE, f"{'on' if side in ('left', 'right') else 'at'} the {side}"
    )
