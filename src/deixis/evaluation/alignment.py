"""Image-text alignment: SugarCrepe, What'sUp and SeeTRUE (Tables 2, 3 and 5)."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, replace
from functools import cache, partial

import numpy as np

from deixis.core.files import Json
from deixis.core.limits import check_captions
from deixis.core.options import Basis, Scoring
from deixis.evaluation import analyses
from deixis.evaluation.statistics import Auroc, Mean, Metric, Weights, among, average, f1
from deixis.evaluation.task import Metrics, Task, accuracy, image_of
from deixis.formats.benchmarks.items import Item, ItemT, Statement
from deixis.formats.benchmarks.whatsup import OPTIONS, Arrangement
from deixis.guidance import likelihood, score, served
from deixis.imaging.masks import box_of
from deixis.jobs.runs.results import ItemContext, System
from deixis.models.dual_encoder import DualEncoder
from deixis.models.model_set import ModelSet


def task(
    name: str, scorings: Sequence[Scoring], dual_encoders: Sequence[str], models: ModelSet
) -> Task[ItemT]:
    """The unguided model both ways, then each of `scorings`, then each dual encoder."""
    plain = Scoring(alpha=0, reduce=scorings[0].reduce)
    usual: list[Basis] = ["caption", "yes"]
    if engine := models.served():
        scorings = [served.scoring(own, engine) for own in scorings]
        offered = engine.gives_likelihoods, engine.abilities.probabilities
        usual = [basis for basis, has in zip(usual, offered, strict=True) if has]
    first = scorings[0].by if scorings[0].by != "facts" else None
    bases = dict.fromkeys([first or "caption", *usual])
    bases.update(dict.fromkeys(scoring.basis for scoring in scorings))
    rows = {f"unguided, {basis}": replace(plain, by=basis) for basis in bases}
    rows |= {f"{s.method}, {s.basis}": s for s in scorings if s.strength and s.by != "rating"}
    systems = [System[ItemT](row, asdict(s), partial(_score, s)) for row, s in rows.items()]
    systems += [_dual_encoder(encoder, models.device) for encoder in dual_encoders]
    metrics, cluster = _TASKS[name]
    return Task(systems, metrics, cluster, analyses.write)


def _score(scoring: Scoring, context: ItemContext, item: Item) -> Json:
    texts = check_captions(item.texts)
    if scoring.by in ("facts", "rating"):
        rated = score.score(context.scorer, context.proposals, texts, (), scoring, False)
        return {"scores": rated.scores, "regions": []}
    planned = score.plan(context.scorer, context.proposals, texts, (), scoring)
    scoring, pair, areas, _, scorer = planned
    sweep = [alpha for alpha in analyses.ALPHAS if alpha and scoring.equation == 3]
    alphas = list(dict.fromkeys([scoring.strength, *sweep]))
    forced = likelihood.force(scorer, pair, texts, scoring.basis, alphas)
    result: Json = {
        "scores": [tokens.score(scoring, scoring.strength) for tokens in forced],
        "regions": [box_of(area).to_list() for area in areas],
    }
    if scoring.alpha:
        result["sweep"] = [[f.score(scoring, alpha) for f in forced] for alpha in analyses.ALPHAS]
    if scoring.basis != "yes" and len(texts) == 2 and pair.against:
        result["shift"] = analyses.shift(texts, forced, scoring.strength)
    return result


def _dual_encoder(name: str, device: str | None) -> System[ItemT]:
    encoder = cache(lambda: DualEncoder.load(name, device))

    def run(context: ItemContext, item: Item) -> Json:
        return {"scores": encoder().score(context.scorer.image, check_captions(item.texts))}

    return System(name, {"dual_encoder": name}, run)


def _first_wins(results: Sequence[Json]) -> list[bool]:
    """A tie is wrong, or a constant model would be perfect."""
    return [result["scores"][0] > max(result["scores"][1:]) for result in results]


def sugarcrepe(items: Sequence[Item], results: Sequence[Json]) -> Metrics:
    return accuracy(items, _first_wins(results))


def whatsup(items: Sequence[Arrangement], results: Sequence[Json]) -> Metrics:
    right = _first_wins(results)

    def all_right(group: Callable[[Arrangement], Hashable], size: int) -> Metric:
        """Each item counts as its whole group does. Groups that lack an image are left out."""
        members = defaultdict(list)
        for item, own in zip(items, right, strict=True):
            members[group(item)].append(own)
        groups = (members[group(item)] for item in items)
        return Mean([all(own) if len(own) == size else np.nan for own in groups])

    return {
        "individual": Mean(right),
        "pairs": all_right(lambda item: (_set_of(item), item.axis), 2),
        "set of 4": all_right(_set_of, OPTIONS),
    }


def seetrue(items: Sequence[Statement], results: Sequence[Json]) -> Metrics:
    truth = [item.true for item in items]
    scores = np.array([result["scores"][0] for result in results])

    def f1_at_the_mean(weights: Weights) -> float:
        return f1(truth, scores > Mean(scores)(weights), weights)

    sources = sorted({item.subset for item in items})
    metrics: Metrics = {}
    pooled: Metrics = {"AUROC": Auroc(truth, scores), "F1": f1_at_the_mean}
    for name, metric in pooled.items():
        own = {f"{s} {name}": among([i.subset == s for i in items], metric) for s in sources}
        metrics |= {name: average(list(own.values())), **(own if len(own) > 1 else {})}
    return metrics


def _set_of(item: Arrangement) -> str:
    return f"{item.subset} {item.objects}"


_TASKS: dict[str, tuple[Callable[..., Metrics], Callable[..., str]]] = {
    "sugarcrepe": (sugarcrepe, image_of),
    "whatsup": (whatsup, _set_of),
    "seetrue": (seetrue, image_of),
}
