"""The listener, choosing among the boxes of each target's class."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from deixis.core.files import Json
from deixis.core.limits import check_text
from deixis.core.options import Ranking
from deixis.core.profile import Stages
from deixis.evaluation.probes import Probe
from deixis.evaluation.statistics import CalibrationError, Mean, among
from deixis.evaluation.task import Metrics, Outcomes, Task, accuracy
from deixis.facts.rivals import same_class
from deixis.facts.table import FactTable
from deixis.jobs.runs.results import ItemContext, System
from deixis.listener import evidence, fitting, landmarks, locate, paper
from deixis.listener.evidence import Evidence, Query
from deixis.listener.fitting import SIGNALS, Example
from deixis.models.model_set import ModelSet
from deixis.results.listener import Located, Verdict

_DEFAULT = "default"
_KINDS = {
    "the dual encoder": ("likeness", "context", "shows", "contrast"),
    "contrast": ("contrast",),
    "color": ("pixels",),
    "the model": ("wording", "yes", "fits"),
    "place": ("lean", "order"),
    "relation": ("relation",),
    "size": ("size",),
}
FOLDS = 5


def task(models: ModelSet) -> Task[Probe]:
    profile = models.profile()
    systems = [System("chance", {"method": "chance"}, _guess)]
    for equation in ((2,) if models.endpoint else (3, 2)) * models.gives_likelihoods():
        ranking = Ranking("crg", equation)
        run, ahead = partial(_by_crg, ranking), partial(crg_ahead, equation)
        systems.append(System(f"CRG, Eq. {equation}", vars(ranking), run, ahead))
    systems.append(System(_DEFAULT, {"profile": profile.digest}, _listen, _listen_ahead))
    return Task(systems, metrics, derived=partial(_ablations, profile.contender))


def crg_ahead(equation: int, context: ItemContext, items: Sequence[Probe]) -> None:
    for own in _by_class(context, items):
        boxes = [region.box for region in same_class(context.regions, own[0].target)]
        if len(boxes) > 1:
            paper.contrast(
                context.scorer, [check_text(i.texts[0]) for i in own], boxes, equation, 1.0
            )


def _by_class(context: ItemContext, items: Sequence[Probe]) -> list[list[Probe]]:
    classes: dict[str | None, list[Probe]] = {}
    for item in items:
        classes.setdefault(context.regions[item.index(context.regions)].label, []).append(item)
    return list(classes.values())


def _guess(context: ItemContext, item: Probe) -> Json:
    count = len(same_class(context.regions, item.target))
    return {"target": 0, "probabilities": [1 / count] * count}


def _locate(context: ItemContext, item: Probe, text: str, ranking: Ranking) -> Located:
    regions, find = same_class(context.regions, item.target), landmarks.among(context.regions)
    return locate.locate(context.scorer, check_text(text), regions, ranking, find)


def _by_crg(ranking: Ranking, context: ItemContext, item: Probe) -> Json:
    located = _locate(context, item, item.texts[0], ranking)
    return {
        "target": item.index(same_class(context.regions, item.target)),
        "probabilities": [candidate.probability for candidate in located.candidates],
    }


def _tables(context: ItemContext, items: Sequence[Probe]) -> list[Evidence]:
    heard = [Query(check_text(item.texts[0])) for item in items]
    regions, find = same_class(context.regions, items[0].target), landmarks.among(context.regions)
    return evidence.gather(FactTable(context.scorer, regions), heard, find, thorough=True)


def _listen_ahead(context: ItemContext, items: Sequence[Probe]) -> None:
    for own in _by_class(context, items):
        _tables(context, own)


def _listen(context: ItemContext, item: Probe) -> Json:
    texts = {"verdict": item.texts[0], "shared": item.shared, "foreign": item.foreign}
    return {
        **(found := _by_crg(Ranking(), context, item)),
        **{
            name: text and _locate(context, item, text, Ranking()).verdict
            for name, text in texts.items()
        },
        **Example(_tables(context, [item])[0], found["target"]).to_dict(),
    }


def _ablations(contender: float, items: Sequence[Probe], outcomes: Outcomes) -> Outcomes:
    """Each text's probabilities, by weights that were fitted on the other folds' images."""
    examples = [*map(Example.of, outcomes[_DEFAULT])]
    images = {name: n for n, name in enumerate(dict.fromkeys(item.scene.name for item in items))}
    pairs = [(images[i.scene.name] % FOLDS, own) for i, own in zip(items, examples, strict=True)]

    def cross_validated(used: Sequence[str]) -> list[Json]:
        weights = [
            fitting.fit([own for other, own in pairs if other != fold], Stages(quick={}), used)
            for fold in range(FOLDS)
        ]
        return [
            {"target": own.target, "probabilities": own.chances(weights[fold], contender)}
            for fold, own in pairs
        ]

    rows: dict[str, Sequence[str]] = {"cross-validated": SIGNALS}
    for name, unused in _KINDS.items():
        rows[f"without {name}"] = [signal for signal in SIGNALS if signal not in unused]
    return {name: cross_validated(used) for name, used in rows.items()}


def metrics(items: Sequence[Probe], results: Sequence[Json]) -> Metrics:
    """A tie counts as a guess among the tied."""
    chances = [np.array(result["probabilities"]) for result in results]
    tied = [np.isclose(own, own.max(), rtol=0, atol=1e-9) for own in chances]
    right = [best[r["target"]] / best.sum() for best, r in zip(tied, results, strict=True)]

    def share(of: str, verdict: Verdict) -> Mean:
        return Mean([r[of] == verdict if r.get(of) else np.nan for r in results])

    def right_when(verdict: Verdict) -> Any:
        return among([result.get("verdict") == verdict for result in results], Mean(right))

    return {
        **accuracy(items, right),
        "calibration error": CalibrationError(right, [own.max() for own in chances]),
        **{f"called {verdict}": share("verdict", verdict) for verdict in Verdict},
        **{f"accuracy when {verdict}": right_when(verdict) for verdict in Verdict},
        "shared words called ambiguous": share("shared", Verdict.AMBIGUOUS),
        "foreign text called absent": share("foreign", Verdict.ABSENT),
    }
