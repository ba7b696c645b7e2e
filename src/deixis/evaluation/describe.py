"""The speaker, beside a template of class name and position."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from deixis.core import views
from deixis.core.aspects import Aspect
from deixis.core.boxes import Size
from deixis.core.limits import check_count
from deixis.core.records import Description, ObjectId, Region
from deixis.core.speaking import Speaking
from deixis.core.visibility import is_visible
from deixis.data.referring import Target
from deixis.evaluation.cider import cider, grams, tokens
from deixis.evaluation.probes import same_class
from deixis.evaluation.statistics import Mean, Metric, among, ratio
from deixis.evaluation.task import Metrics, Outcomes, Task
from deixis.methods import looks, nouns
from deixis.methods.gallery import Gallery
from deixis.methods.speaker import prompted, search
from deixis.methods.speaker.wording import leaks
from deixis.methods.tagger import aspects_of
from deixis.models.engine import Engine
from deixis.runs.results import Look, Result, Results, System

_SPEAKER = "speaker"


def task(
    done: Results,
    speaking: Speaking,
    detect: bool,
    speaker: Mapping[str, object],
    judge_name: str | None = None,
    judge: Callable[[], Engine] | None = None,
) -> Task[Target]:
    """`speaker` records the named one. A `judge` has to find each box again."""
    settings = {"method": _SPEAKER, **speaking.settings(), **speaker, "detect": detect}
    systems = [
        System("template", {"method": "template"}, _template),
        System(_SPEAKER, settings, partial(_speak, speaking, detect)),
    ]
    if judge is None:
        return Task(systems, metrics, files=_summary)
    people = System[Target]("people", {"method": "people"}, _people)
    gallery = lru_cache(maxsize=1)(lambda own: Gallery(own.image, judge))
    judged = [
        System(s.name, {**s.settings, "judge": judge_name}, partial(_judged, done, s, gallery))
        for s in [*systems, people]
    ]
    return Task(judged, metrics, files=_summary, preparation=[*systems, people])


def _region(look: Look, item: Target) -> Region:
    return next(region for region in look.regions if region.id == item.target)


def plainly(region: Region, size: Size) -> str:
    place = ("on left", "in middle", "on right")[min(int(3 * region.box.cx / size[0]), 2)]
    return f"{nouns.spoken(region.label) or 'thing'} {place}"


def _template(look: Look, item: Target) -> Result:
    text = plainly(_region(look, item), look.gallery.image.size)
    return {"text": text, "expressions": [{"text": text, "aspects": [Aspect.LOCATION]}]}


def _people(look: Look, item: Target) -> Result:
    return {"expressions": [{"text": text, "aspects": aspects_of(text)} for text in item.texts]}


def _speak(speaking: Speaking, detect: bool, look: Look, item: Target) -> Result:
    """`text` is the expression most like people's, or else the template's guess.

    That is one by color where there is one, with as few other aspects as can be. A named speaker
    gives its answer to the plain prompt, unchecked.
    """
    region = _region(look, item)
    described = _described(
        look._replace(regions=tuple(look.regions)), item.fellows, speaking, detect
    )
    result = described[item.target].to_dict()
    colored = [e for e in result["expressions"] if Aspect.COLOR in e["aspects"]]
    colored.sort(key=lambda expression: len(expression["aspects"]))
    texts = [expression["text"] for expression in (*colored, *result["expressions"])]
    if speaking.speaker:
        [texts] = prompted.say(
            look.speaker(speaking.speaker), look.gallery.image, [region.box], [[()]]
        )
    return {
        "text": next(iter(texts), plainly(region, look.gallery.image.size)),
        **result,
        "small": not is_visible(region),
    }


@lru_cache(maxsize=1)
def _described(
    look: Look, wanted: tuple[ObjectId, ...], speaking: Speaking, detect: bool
) -> dict[ObjectId, Description]:
    """All of an image's targets at once, as `label` describes them."""
    check_count(len(look.regions))
    targets = [region for region in look.regions if region.id in wanted]
    others = [region for region in look.regions if region.id not in wanted]
    unboxed = look.proposals.unboxed(look.regions) if detect else []
    speaker = look.speaker(speaking.speaker) if speaking.speaker else None
    scene = [*targets, *others, *unboxed]
    found = search.describe(look.gallery, scene, speaking, len(targets), speaker)
    return {description.object_id: description for description in found}


def _judged(
    done: Results,
    system: System[Target],
    gallery_for: Callable[[Gallery], Gallery],
    look: Look,
    item: Target,
) -> Result:
    """The judge sees each box alone on black, and the whole text. It has no rule about places."""
    result = done.get(system, item) or {}
    rivals, gallery = same_class(look.regions, item.target), gallery_for(look.gallery)
    if len(rivals) == 1 or not (said := result["expressions"]):
        return result
    shown = gallery.views(views.isolate, [region.box for region in rivals])
    best = looks.fits(gallery, shown, [expression["text"] for expression in said]).argmax(axis=1)
    found = [{**e, "found": rivals[i].id == item.target} for e, i in zip(said, best, strict=True)]
    return {**result, "expressions": found, "chance": 1 / len(rivals)}


def _cider(items: Sequence[Target], results: Sequence[Result]) -> list[float]:
    if not all(item.texts and "text" in r for item, r in zip(items, results, strict=True)):
        return [np.nan] * len(items)
    return cider([result["text"] for result in results], [item.texts for item in items])


def metrics(items: Sequence[Target], results: Sequence[Result]) -> Metrics:
    said = [result["expressions"] for result in results]
    users = Counter(
        (item.scene.name, text)
        for item, own in zip(items, said, strict=True)
        for text in {expression["text"] for expression in own}
    )
    everywhere = Counter(text for _, text in users.elements())

    def share(
        counts: Callable[[Target, Result], bool], of: Callable[[Result], bool] = bool
    ) -> Metric:
        """Of the expressions that `of` admits."""
        admitted = [[e for e in own if of(e)] for own in said]
        hits = [
            sum(counts(item, e) for e in own) for item, own in zip(items, admitted, strict=True)
        ]
        return ratio(hits, [len(own) for own in admitted])

    def placeless(expression: Result) -> bool:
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

    def found(of: Callable[[Result], bool]) -> Metric:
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


def _summary(_: Task[Target], items: Sequence[Target], outcomes: Outcomes, out: Path) -> Result:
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
