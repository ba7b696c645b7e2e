"""The listener on gRefCOCO, whose expressions may be about one object, several, or none."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment

from deixis.core.boxes import Box
from deixis.core.files import Json
from deixis.core.limits import check_count, check_text
from deixis.core.options import Ranking
from deixis.evaluation.statistics import Mean, among
from deixis.evaluation.task import Metrics, Task, by_subset
from deixis.formats.referring import Reference
from deixis.jobs.runs.results import ItemContext, System
from deixis.listener import locate
from deixis.listener.landmarks import nothing
from deixis.models.model_set import ModelSet
from deixis.results.listener import Located

IOU = 0.5

Pick = Callable[[Located], Sequence[int]]


def task(models: ModelSet, detect: bool) -> Task[Reference]:
    """Among all of a picture's boxes, or with `detect` among a detector's."""
    picks: dict[str, Pick] = {"always the best box": _best, "default": _all}
    settings = {"profile": models.profile().digest, "detect": detect}
    systems = [
        System[Reference](name, {"method": name, **settings}, partial(_run, pick, detect))
        for name, pick in picks.items()
    ]
    return Task(systems, metrics)


def _best(located: Located) -> Sequence[int]:
    return () if located.index is None else (located.index,)


def _all(located: Located) -> Sequence[int]:
    return located.indices


def _run(pick: Pick, detect: bool, context: ItemContext, item: Reference) -> Json:
    check_count(len(context.regions))
    text, given = check_text(item.texts[0]), [own for own in context.regions if not own.crowd]
    regions = context.proposals.candidates(text) if detect else given
    find = context.proposals.landmarks if detect else nothing
    boxes = [
        regions[n].box for n in pick(locate.locate(context.scorer, text, regions, Ranking(), find))
    ]
    truth = [context.regions[index].box for index in item.indices(context.regions)]
    return {"boxes": [own.to_list() for own in boxes], "f1": f1(boxes, truth)}


def f1(found: Sequence[Box], truth: Sequence[Box]) -> float:
    """Each found box matches at most one true box. Finding none where there is none scores 1."""
    if not found or not truth:
        return float(not found and not truth)
    close = np.array([[own.iou(true) >= IOU for true in truth] for own in found], dtype=float)
    return float(2 * close[linear_sum_assignment(close, True)].sum() / (len(found) + len(truth)))


def metrics(items: Sequence[Reference], results: Sequence[Json]) -> Metrics:
    exact, counts = Mean([own["f1"] == 1 for own in results]), [len(own.ids) for own in items]
    return {
        "precision at F1 = 1": exact,
        "no-target accuracy": among([own == 0 for own in counts], exact),
        "target accuracy": among(
            [own > 0 for own in counts], Mean([bool(r["boxes"]) for r in results])
        ),
        "one target": among([own == 1 for own in counts], exact),
        "several targets": among([own > 1 for own in counts], exact),
        **by_subset(items, exact),
    }
