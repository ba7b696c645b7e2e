"""How well `audit` tells expressions that were made faulty from those that were left alone."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from deixis.core.files import Json
from deixis.core.limits import check_text
from deixis.core.options import Ranking
from deixis.evaluation.locate import crg_ahead
from deixis.evaluation.probes import Probe
from deixis.evaluation.statistics import Auroc, Mean, Metric
from deixis.evaluation.task import Metrics, Task
from deixis.facts.rivals import same_class
from deixis.jobs.runs.results import ItemContext, System
from deixis.listener import locate
from deixis.listener.audit import audit
from deixis.models.model_set import ModelSet
from deixis.results.listener import Soundness

_FAULTS = {
    "moved": Soundness.WRONG_BOX,
    "moved to a described rival": Soundness.WRONG_BOX,
    "shared words": Soundness.AMBIGUOUS,
    "foreign text": Soundness.NO_MATCH,
}


def task(models: ModelSet) -> Task[Probe]:
    crg = System("CRG, Eq. 2", {"method": "crg"}, _by_crg, partial(crg_ahead, 2))
    own = System("audit", {"profile": models.profile().digest}, _audit, _ahead)
    return Task([crg, own] if models.gives_likelihoods() else [own], metrics)


def _versions(context: ItemContext, item: Probe) -> dict[str, tuple[str, int]]:
    text, ids = item.texts[0], [region.id for region in context.regions]
    versions = [(text, item.target), (text, item.rival), (text, item.described_rival)]
    others = [(item.shared, item.target), (item.foreign, item.target)]
    return {
        name: (check_text(words), ids.index(target))
        for name, (words, target) in zip(["original", *_FAULTS], [*versions, *others], strict=True)
        if words and target is not None and target in ids
    }


def _ahead(context: ItemContext, items: Sequence[Probe]) -> None:
    audit(
        context.scorer,
        [v for item in items for v in _versions(context, item).values()],
        context.regions,
    )


def _audit(context: ItemContext, item: Probe) -> Json:
    versions = _versions(context, item)
    results = audit(context.scorer, list(versions.values()), context.regions)
    return {name: result.to_dict() for name, result in zip(versions, results, strict=True)}


def _by_crg(context: ItemContext, item: Probe) -> Json:
    regions = same_class(context.regions, item.target)
    located = locate.locate(context.scorer, check_text(item.texts[0]), regions, Ranking("crg"))
    chance = {r: c.probability for r, c in zip(regions, located.candidates, strict=True)}
    return {
        name: {"suspicion": 1 - chance[context.regions[index]]}
        for name, (_, index) in _versions(context, item).items()
        if name == "original" or name.startswith("moved")
    }


def metrics(items: Sequence[Probe], results: Sequence[Json]) -> Metrics:
    def auroc(fault: str) -> Metric:
        paired = np.array([fault in result for result in results])
        scores = [r.get(v, {}).get("suspicion", 0) for v in ("original", fault) for r in results]
        both = Auroc(np.repeat([False, True], len(results)), scores)
        return lambda weights: both(np.tile(weights * paired, 2))

    def called(version: str, verdict: Soundness) -> Mean:
        verdicts = [result.get(version, {}).get("verdict") for result in results]
        return Mean([found == verdict if found else np.nan for found in verdicts])

    return {
        **{f"AUROC, {fault}": auroc(fault) for fault in _FAULTS},
        **{f"original called {verdict}": called("original", verdict) for verdict in Soundness},
        **{
            f"{fault} called {verdict}": called(fault, verdict)
            for fault, verdict in _FAULTS.items()
        },
        **{f"{fault} called ok": called(fault, Soundness.OK) for fault in _FAULTS},
    }
