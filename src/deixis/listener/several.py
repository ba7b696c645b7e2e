"""All the boxes that a plural refers to."""

from collections.abc import Sequence

import numpy as np

from deixis.facts import geometry
from deixis.facts.geometry import Floats
from deixis.facts.table import FactTable
from deixis.language import positions
from deixis.language.plurals import Part
from deixis.listener import absence, evidence
from deixis.listener.evidence import Evidence, Query
from deixis.listener.landmarks import Finder

# The model is asked about each of so many boxes. Among more, the quick signals decide.
_ASKED = 12
# Where no fact of a text could be read, a box fits if it is this share as likely as the best.
_AS_LIKELY = 1 / 8


def by_survey(table: FactTable, text: str) -> list[int]:
    """A model that surveys the picture reads the whole text itself."""
    chances = table.chances(absence.as_a_whole(f"one of: {text}"))
    return [index for index, chance in enumerate(chances) if chance > 1 / 2]


def matches(table: FactTable, part: Part, find: Finder) -> list[int]:
    """Those that have its facts, and of them the ones that its number or its place leaves."""
    [found] = evidence.gather(table, [Query(part.text)], find)
    fit = _fit(table, part.text, found)
    if fit.max() < table.profile.absent:
        return []
    enough = max(table.profile.absent, min(fit.max(), 1) / 2)
    fitting = np.flatnonzero(fit >= enough).tolist()
    if part.number and len(fitting) < part.number:
        fitting = [
            n for n in np.argsort(-fit)[: part.number].tolist() if fit[n] >= table.profile.absent
        ]
    cues, size = positions.read(part.text).cues, table.scorer.image.size
    boxes = [table.regions[index].box for index in fitting]
    lean = sum(
        (geometry.lean(boxes, size, cue) for cue in cues), found.signals["relation"][fitting]
    )
    if part.number:
        # People count what they notice.
        noticed = np.log(fit[fitting]) + np.log([own.area for own in boxes]) / 2
        order = np.argsort(-lean if np.ptp(lean) else -noticed, kind="stable")
        return sorted(fitting[n] for n in order[: part.number])
    if cues and all(cue.direction in geometry.SIDES for cue in cues):
        inside = np.all([geometry.coordinates(boxes, size, cue) < 1 / 2 for cue in cues], axis=0)
        if 1 < inside.sum() < len(boxes) or len(boxes) <= 2 == inside.sum():
            return [index for index, own in zip(fitting, inside, strict=True) if own]
    return sorted(fitting[n] for n in _before_the_gap(lean))


def _fit(table: FactTable, text: str, found: Evidence) -> Floats:
    facts = [
        [own for own in absence.facts_about(text, region) if own.kind in table.profile.facts]
        for region in table.regions
    ]
    if not any(facts):
        by_looks = found.chances(table.profile.listener, without=evidence.BY_BOXES)
        fit: Floats = np.minimum(by_looks / by_looks.max() / _AS_LIKELY / 2, 1)
        return fit
    if len(table.shown) <= _ASKED:
        table.settle((fact, index) for index in table.shown for fact in facts[index])
    rows = ([table.chances(fact)[index] for fact in own] for index, own in enumerate(facts))
    return np.array([min(own, default=1) for own in rows])


def _before_the_gap(lean: Floats) -> Sequence[int]:
    """The two or more that lead, up to the widest step down. All, if there is no step."""
    order: list[int] = np.argsort(-lean, kind="stable").tolist()
    steps = -np.diff(lean[order])[1:]
    return order[: int(steps.argmax()) + 2] if steps.any() else order
