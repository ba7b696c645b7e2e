"""Visual prompt following: ViP-Bench (Table 1)."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from deixis.core.errors import InputError
from deixis.core.files import Json
from deixis.core.limits import check_question
from deixis.core.options import Asking
from deixis.evaluation.judge import Judge
from deixis.evaluation.statistics import Mean, among
from deixis.evaluation.task import Metrics, Outcomes, Task
from deixis.facts.scorer import ImageScorer
from deixis.formats.benchmarks.vipbench import Question
from deixis.guidance.ask import ask
from deixis.imaging.images import load_image
from deixis.jobs.runs.results import ItemContext, Results, System


def answering(askings: Sequence[Asking]) -> list[System[Question]]:
    plain = Asking(alpha=0, max_tokens=askings[0].max_tokens)
    rows = {"unguided": plain, **{str(asking.method): asking for asking in askings if asking.alpha}}
    return [System(name, asdict(asking), partial(_ask, asking)) for name, asking in rows.items()]


def predicted(name: str, answers: dict[str, str]) -> System[Question]:
    """Answers that were made elsewhere."""

    def run(context: ItemContext, item: Question) -> Json:
        if item.id not in answers:
            raise InputError(f"{name} has no answer for it")
        return {"answer": answers[item.id]}

    digest = hashlib.sha256(json.dumps(answers).encode()).hexdigest()
    return System(name, {"predictions": digest}, run)


def task(
    answerers: Sequence[System[Question]], results: Results, judge: Judge | None, runs: int
) -> Task[Question]:
    """Answers are stored apart from their grades, so that another judge needs no new ones."""
    if judge is None:
        return Task(answerers, lambda items, results: {}, files=_predictions)

    def graded(system: System[Question]) -> System[Question]:
        def run(context: ItemContext, item: Question) -> Json:
            answer = results.get(system, item) or {}
            case = item.texts[0], item.answer or "", answer["answer"]
            return {**answer, "grades": [judge.grade(*case) for _ in range(runs)]}

        return System(system.name, {**system.settings, "judge": judge.model, "runs": runs}, run)

    return Task([*map(graded, answerers)], metrics, files=_predictions, preparation=answerers)


def _ask(asking: Asking, context: ItemContext, item: Question) -> Json:
    scorer, proposals, regions, _ = context
    boxes = [region.box for region in regions]
    blackout = None
    if asking.alpha and not boxes:
        if item.blackout is None:
            raise InputError("it has no region; give the question bboxs, or name --blackouts")
        blackout = load_image(item.blackout)
    if asking.method == "set-of-mark" and item.source:  # The numbers replace the rectangles.
        scorer = ImageScorer(load_image(item.source).resize(scorer.image.size), scorer.models)
    answer = ask(scorer, proposals, check_question(item.texts[0]), boxes, asking, blackout)
    return {"answer": answer.text, "complete": answer.complete}


def metrics(items: Sequence[Question], results: Sequence[Json]) -> Metrics:
    grade = Mean([np.mean(result["grades"]) for result in results])
    names = sorted({name for item in items for name in item.capabilities})
    own = {name: among([name in item.capabilities for item in items], grade) for name in names}
    return {"all": grade, **own}


def _predictions(
    task: Task[Question], items: Sequence[Question], outcomes: Outcomes, out: Path
) -> dict[str, Any]:
    """In the format that the benchmark's own evaluator reads."""
    paths = {}
    for system in task.systems:
        if "predictions" not in system.settings:
            answers = {i.id: r["answer"] for i, r in zip(items, outcomes[system.name], strict=True)}
            path = out / f"predictions-{system.name}.json"
            path.write_text(json.dumps(answers, indent=2) + "\n")
            paths[system.name] = str(path)
    return {"predictions": paths}
