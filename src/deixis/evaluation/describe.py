"""The speaker, beside a template of class name and position."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from deixis.core.aspects import Aspect
from deixis.core.files import Json
from deixis.core.limits import check_count
from deixis.core.regions import ObjectId, Region
from deixis.core.speaker_options import SpeakerOptions
from deixis.evaluation.cider import cider, grams, tokens
from deixis.evaluation.statistics import Mean, Metric, among, ratio
from deixis.evaluation.task import Metrics, Outcomes, Task
from deixis.facts import rivals
from deixis.facts.rivals import same_class
from deixis.facts.scorer import ImageScorer
from deixis.facts.visibility import is_visible
from deixis.formats.referring import Target
from deixis.imaging import views
from deixis.jobs.runs.results import ItemContext, Results, System
from deixis.language import nouns
from deixis.language.statements import CAPTION_PROMPT, STEM
from deixis.language.tagger import aspects_of
from deixis.listener.landmarks import nothing
from deixis.models.model_set import ModelSet
from deixis.models.protocol import Turn
from deixis.results.speaker import Description
from deixis.speaker import prompted, search
from deixis.speaker.prompted import plainly
from deixis.speaker.wording import leaks

_SPEAKER = "speaker"


def task(
    done: Results,
    speaker_options: SpeakerOptions,
    detect: bool,
    speaker: Mapping[str, object],
    judge_name: str | None = None,
    judge: ModelSet | None = None,
) -> Task[Target]:
    """`speaker` records the named one. A `judge` has to find each box again."""
    settings = {"method": _SPEAKER, **speaker_options.settings(), **speaker, "detect": detect}
    systems = [
        System("template", {"method": "template"}, _template),
        System(_SPEAKER, settings, partial(_speak, speaker_options, detect)),
    ]
    if judge is None:
        return Task(systems, metrics, files=_summary)
    people = System[Target]("people", {"method": "people"}, _people)
    scorer = lru_cache(maxsize=1)(lambda own: ImageScorer(own.image, judge))
    judged = [
        System(s.name, {**s.settings, "judge": judge_name}, partial(_judged, done, s, scorer))
        for s in [*systems, people]
    ]
    return Task(judged, metrics, files=_summary, preparation=[*systems, people])


def _region(context: ItemContext, item: Target) -> Region:
    return next(region for region in context.regions if region.id == item.target)


def _template(context: ItemContext, item: Target) -> Json:
    text = plainly(_region(context, item), context.scorer.image.size)
    return {"text": text, "expressions": [{"text": text, "aspects": [Aspect.LOCATION]}]}


def _people(context: ItemContext, item: Target) -> Json:
    return {"expressions": [{"text": text, "aspects": aspects_of(text)} for text in item.texts]}


def _speak(
    speaker_options: SpeakerOptions, detect: bool, context: ItemContext, item: Target
) -> Json:
    """`text` is the expression most like people's, or else the template's guess.

    That is one by color where there is one, with as few other aspects as can be. A named speaker
    gives its answer to the plain prompt, unchecked.
    """
    region = _region(context, item)
    described = _described(
        context._replace(regions=tuple(context.regions)), item.fellows, speaker_options, detect
    )
    result = described[item.target].to_dict()
    colored = [e for e in result["expressions"] if Aspect.COLOR in e["aspects"]]
    colored.sort(key=lambda expression: len(expression["aspects"]))
    texts = [expression["text"] for expression in (*colored, *result["expressions"])]
    if speaker_options.speaker:
        [texts] = prompted.say(
            context.speaker(speaker_options.speaker), context.scorer.image, [region], [[()]]
        )
    return {
        "text": next(iter(texts), plainly(region, context.scorer.image.size)),
        **result,
        "small": not is_visible(region),
    }


@lru_cache(maxsize=1)
def _described(
    context: ItemContext,
    wanted: tuple[ObjectId, ...],
    speaker_options: SpeakerOptions,
    detect: bool,
) -> dict[ObjectId, Description]:
    """All of an image's targets at once, as `label` describes them."""
    check_count(len(context.regions))
    targets = [region for region in context.regions if region.id in wanted]
    others = [region for region in context.regions if region.id not in wanted]
    unboxed = rivals.unboxed(context.regions, context.proposals).regions if detect else []
    speaker = context.speaker(speaker_options.speaker) if speaker_options.speaker else None
    scene, around = (
        [*targets, *others, *unboxed],
        context.proposals.landmarks if detect else nothing,
    )
    found = search.describe(context.scorer, scene, speaker_options, len(targets), speaker, around)
    return {description.object_id: description for description in found}


def _judged(
    done: Results,
    system: System[Target],
    scorer_for: Callable[[ImageScorer], ImageScorer],
    context: ItemContext,
    item: Target,
) -> Json:
    """The judge sees each box alone on black, and the whole text. It has no rule about places."""
    result = done.get(system, item) or {}
    boxes, scorer = same_class(context.regions, item.target), scorer_for(context.scorer)
    if len(boxes) == 1 or not (said := result["expressions"]):
        return result
    shown = scorer.views(views.isolate, [region.box for region in boxes])
    bare = [nouns.without_article(expression["text"]) for expression in said]
    turns = [Turn(CAPTION_PROMPT, f"{STEM} {nouns.article(text)}", text) for text in bare]
    best = scorer.likelihoods(shown, turns).argmax(axis=0)
    found = [{**e, "found": boxes[i].id == item.target} for e, i in zip(said, best, strict=True)]
    return {**result, "expressions": found, "chance": 1 / len(boxes)}


def _cider(items: Sequence[Target], results: Sequence[Json]) -> list[float]:
    if not all(item.texts and "text" in r for item, r in zip(items, results, strict=True)):
        return [np.nan] * len(items)
    return cider([result["text"] for result in results], [item.texts for item in items])


def metrics(items: Sequence[Target], results: Sequence[Json]) -> Metrics:
    said = [result["expressions"] for result in results]
    users = Counter(
        (item.scene.name, text)
        for item, own in zip(items, said, strict=True)
        for text in {expression["text"] for expression in own}
    )
    everywhere = Counter(text for _, text in users.elements())

    def share(counts: Callable[[Target, Json], bool], of: Callable[[Json], bool] = bool) -> Metric:
        """Of the expressions that `of` admits."""
        admitted = [[e for e in own if of(e)] for own in said]
        hits = [
            sum(counts(item, e) for e in own) for item, own in zip(items, admitted, strict=True)
        ]
        return ratio(hits, [len(own) for own in admitted])

    def placeless(expression: Json) -> bool:
        return Aspect.LOCATION not in (*expression["aspects"], *aspects_of(expression["text"]))

    def of_aspect(aspect: Aspect) -> Metrics:
        alone = [[e["text"] for e in own if e["aspects"] == [aspect]] for own in said]
        speaks = ["declined" in result for result in results]
        return {
            f"{aspect} present, kept": share(
                lambda _, e: aspect in aspects_of(e["text"]), lambda e: aspect in e["aspects"]
            ),
            f"{aspect} present, all requests": among(
                speaks, Mean([bool(own) and aspect in aspects_of(own[0]) for own in alone])
            ),
            f"{aspect} declined": among(speaks, Mean([not own for own in alone])),
        }

    def found(of: Callable[[Json], bool]) -> Metric:
        return share(lambda _, e: e["found"], lambda e: "found" in e and of(e))

    covered = Mean([bool(own) for own in said])
    without = Mean([any(map(placeless, own)) for own in said])
    large = [result.get("small") is False for result in results]
    chances = [r.get("chance", 0) * len(own) for r, own in zip(results, said, strict=True)]
    return {
        "CIDEr-D": Mean(_cider(items, results)),
        "described": covered,
        "without location": without,
        "described, not small": among(large, covered),
        "without location, not small": among(large, without),
        "text shared in an image": share(lambda item, e: users[item.scene.name, e["text"]] > 1),
        "text used once": share(lambda _, e: everywhere[e["text"]] == 1),
        "prompt leaks": share(lambda _, e: leaks(e["text"])),
        **{name: metric for aspect in Aspect for name, metric in of_aspect(aspect).items()},
        "round trip": found(bool),
        "round trip, location": found(lambda e: not placeless(e)),
        "round trip, others": found(placeless),
        "round trip by chance": ratio(chances, [sum("found" in e for e in own) for own in said]),
    }


def _variety(texts: Iterable[str]) -> dict[str, Any]:
    words = [tokens(text) for text in texts]
    return {
        "texts": len(words),
        "distinct_texts": len({tuple(own) for own in words}),
        "distinct_words": len({word for own in words for word in own}),
        "distinct_bigrams": len({gram for own in words for gram in grams(own, 2)}),
        "mean_words": round(sum(map(len, words)) / max(len(words), 1), 1),
    }


def _summary(_: Task[Target], items: Sequence[Target], outcomes: Outcomes, out: Path) -> Json:
    results = outcomes[_SPEAKER]
    score = float(np.mean(_cider(items, results)))
    return {
        "cider": None if np.isnan(score) else score,
        "variety": {
            name: _variety(result["text"] for result in outcomes[name])
            for name in ("template", _SPEAKER)
        },
        "items": [
            {"annotation_id": item.target, "text": result["text"]}
            for item, result in zip(items, results, strict=True)
        ],
    }
