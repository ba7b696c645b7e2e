"""Fit the profile that comes with Deixis, or measure a profile on the labelled facts.

    python benchmarks/fit_profile.py facts DATA --out facts.json [--model NAME]
    deixis label DATASET --profile facts.json --min-confidence 0.45 --out RUN
    python benchmarks/fit_profile.py confidence RUN... --out profiles/NAME.json

DATA holds `coco`, `refcoco`, `other/bccd`, `other/cards` and `other/aerial`.
`facts` fits each kind of fact to model-labelled-facts.csv and prints how well it is judged, by
cross-validation. It fits the listener to `refcoco`, and nouns, sex and `absent` to every second
photograph of that. `confidence` fits the confidence to model-labelled-expressions.csv, and
writes the cautious defaults beside the profile.
"""

import argparse
import csv
import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from deixis.cli.groups import Models
from deixis.core.boxes import Box
from deixis.core.options import DEFAULT_MODEL
from deixis.core.profile import Profile, Stages, weighed
from deixis.evaluation.statistics import Auroc, CalibrationError, Mean, Sample
from deixis.facts import confidence, fitting, rivals
from deixis.facts.fitting import Example
from deixis.facts.scorer import ImageScorer
from deixis.facts.signals import FULL
from deixis.facts.table import FactTable
from deixis.formats.folders.recognise import read_scenes
from deixis.formats.outputs import EXPRESSIONS, PROFILE
from deixis.formats.profile_file import read_profile
from deixis.formats.referring import read_among_objects
from deixis.jobs import calibrate
from deixis.jobs.runs.runner import Runner
from deixis.language import clauses, statements
from deixis.language.statements import Fact, Kind
from deixis.models.model_set import ModelSet

HERE = Path(__file__).parent
FOLDS = 5
TRUTH = {"yes": 1.0, "maybe": 0.5, "no": 0.0}
# No labels exist for the aspects that users will define. These take the model's odds at about 0.6
# of their worth, and a free answer that it gives in four cases of ten at three in four.
OWN_ASPECTS = {
    Kind.CHOICE: Stages(quick={"small": -1}, full={"choice": 0.6, "yes": 1}),
    Kind.ANSWER: Stages(quick={"small": -1}, full={"bias": 1.5, "choice": 1}),
}
# The labels cannot tell these apart. With one weight, the most natural phrase comes first.
ALIKE = Kind.SIDE, Kind.RANK, Kind.DEPTH, Kind.SIZE, Kind.RELATION
# The default model is hardly ever sure enough of a pattern or a state, so it is not asked for any.
UNJUDGED = (Kind.QUALITY,)


class Case(NamedTuple):
    image: str
    kind: str
    example: Example

    @property
    def seen(self) -> bool:
        return bool(self.example.signals.keys() & FULL)


def rows_of(name: str) -> list[dict[str, str]]:
    with (HERE / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def fact_of(kind: str, text: str, noun: str) -> Fact:
    match kind:
        case Kind.PERSON:
            return statements.person(text)
        case Kind.COLOR:
            return statements.color(noun, *text.split(" and "))
        case Kind.MATERIAL | Kind.QUALITY:
            return statements.quality(noun, text)
        case Kind.OUTLINE:
            return statements.outline(noun, text)
        case Kind.TEXT:
            return statements.writing(noun, text.split('"')[1])
    return clauses.facts_in(text.removeprefix("who is ").removeprefix("that is "), noun)[-1]


def cases_in(data: Path, models: ModelSet) -> Iterator[Case]:
    for name, rows in groupby(rows_of("model-labelled-facts.csv"), lambda row: row["dataset"]):
        scenes = {scene.name: scene for scene in read_scenes(data / name).scenes}
        for (image, noun), own in groupby(rows, lambda row: (row["image"], row["noun"])):
            opened = scenes[image].open()
            members = rivals.named_by(noun, opened.regions)
            table = FactTable(ImageScorer(opened.image, models), members)
            for row in own:
                index = next(n for n, r in enumerate(members) if str(r.id) == row["object_id"])
                signals = table.signals_of(fact_of(row["kind"], row["text"], noun), index)
                yield Case(image, row["kind"], Example(signals, TRUTH[row["true"]]))


def by_kind(cases: Sequence[Case]) -> dict[str, Stages]:
    """Each kind starts from what all kinds have in common."""
    kinds = sorted({case.kind for case in cases})
    marked = [c.example._replace(signals={**c.example.signals, c.kind: 1}) for c in cases]
    shared = fitting.stages(marked, Stages(quick={}), kinds)

    def start(weights: dict[str, float], kind: str) -> dict[str, float]:
        used = {name for case in cases if case.kind == kind for name in case.example.signals}
        own = {name: weight for name, weight in weights.items() if name in used}
        return {"bias": weights["bias"] + weights.get(kind, 0), **own}

    return {
        kind: fitting.stages(
            [case.example for case in cases if case.kind == kind],
            Stages(quick=start(shared.quick, kind), full=start(shared.full, kind)),
        )
        for kind in kinds
    }


def report(cases: Sequence[Case], given: Profile | None) -> None:
    """On the objects that the model has seen. Borderline cases count as false."""
    cases = [case for case in cases if not given or case.kind in given.facts]
    fold = {name: n % FOLDS for n, name in enumerate(dict.fromkeys(c.image for c in cases))}
    fits = [by_kind([c for c in cases if fold[c.image] != n]) for n in range(FOLDS)]
    weights = [given.facts] * FOLDS if given else fits
    print("| Kind | Cases | True | AUROC, quick | AUROC | Calibration error |")
    for kind in (*sorted({case.kind for case in cases}), None):
        own = [c for c in cases if c.seen and kind in (c.kind, None)]
        pairs = [(weights[fold[c.image]][c.kind], c.example.signals) for c in own]
        quick = [expit(weighed(stages.quick, signals)) for stages, signals in pairs]
        full = [expit(weighed(stages.full, signals)) for stages, signals in pairs]
        truth = np.array([case.example.truth for case in own])
        metrics = Mean(truth == 1), Auroc(truth == 1, quick), Auroc(truth == 1, full)
        sample = Sample([case.image for case in own])
        cells = map(sample.estimate, (*metrics, CalibrationError(truth, full)))
        print(f"| {kind or 'All'} | {len(own):,} | {' | '.join(map(str, cells))} |")


def fit_facts(data: Path, models: ModelSet, out: Path | None) -> None:
    cases = list(cases_in(data, models))
    report(cases, None if out else models.profile())
    if not out:
        return
    facts = {**by_kind(cases), **OWN_ASPECTS, Kind.NOUN: Stages(quick={}, full={"yes": 0.5})}
    start = {"facts": facts, "listener": Stages(quick={}), "confidence": {"table": 1.0}}
    models.given_profile = models.profile().model_copy(update=start | {"model": models.model})
    references = read_among_objects(data / "refcoco", None, ())
    found = calibrate.measured(references, None, Runner(models))
    order = {
        name: n for n, name in enumerate(dict.fromkeys(i.scene.name for i in references.items))
    }
    even = [result for item, result in found if order[item.scene.name] % 2 == 0]
    listener = calibrate.fitted(models.given_profile, [own for _, own in found], ()).listener
    about = f"{len(cases):,} model-labelled facts and {len(found):,} expressions of RefCOCO"
    profile = calibrate.fitted(models.given_profile, even, [Kind.NOUN, Kind.PERSON])
    out.write_text(profile.model_copy(update={"listener": listener, "fitted_on": about}).to_json())


def fit_confidence(runs: Sequence[Path], out: Path) -> None:
    labels = rows_of("model-labelled-expressions.csv")
    right = {(r["image"], r["object_id"], r["text"]): r for r in labels if r["use"] == "fit"}
    examples = []
    for run in runs:
        for line in map(json.loads, (run / EXPRESSIONS).read_text("utf-8").splitlines()):
            for own in line["expressions"]:
                if row := right.get((line["image"], str(line["object_id"]), own["text"])):
                    kinds = [Kind.SIDE if f["kind"] in ALIKE else f["kind"] for f in own["facts"]]
                    signals = confidence.signals(0, kinds, Box(*line["box"]))
                    signals["table"] = float(logit(own["confidence"]))
                    examples.append(Example(signals, row["judgement"] == "true and unique"))
    start = read_profile(runs[0] / PROFILE)
    about = f"{start.fitted_on}; {len(examples):,} model-labelled expressions"
    weights = calibrate.with_confidence(start, examples).confidence
    weights |= dict.fromkeys(map(str, ALIKE), weights[Kind.SIDE])
    profile = start.model_copy(update={"confidence": weights, "fitted_on": about})
    out.with_name("cautious.json").write_text(cautious(profile).to_json())
    kept = {kind: own for kind, own in profile.facts.items() if kind not in UNJUDGED}
    out.write_text(profile.model_copy(update={"facts": kept}).to_json())


def cautious(profile: Profile) -> Profile:
    """For other models: half the odds for each fact that the model judges, and less is absent."""
    weights = {kind: round(profile.confidence.get(kind, 0) - 0.7, 3) for kind in profile.facts}
    changes = {"confidence": profile.confidence | weights, "absent": round(profile.absent / 2, 4)}
    # A stronger model is worth asking more often, and may need its whole view.
    changes |= {"crop_side": None, "least_side": 0, "promise": 0, "contender": 0.2, "safe": 0.7}
    return profile.model_copy(update={**changes, "model": None, "fitted_on": "another model"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["facts", "confidence"])
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument(
        "--out", type=Path, help="Without it, `facts` measures the model's profile."
    )
    parser.add_argument("--model", default=DEFAULT_MODEL)
    given = parser.parse_args()
    if given.step == "facts":
        fit_facts(given.paths[0], Models(given.model).model_set, given.out)
    else:
        fit_confidence(given.paths, given.out)


if __name__ == "__main__":
    main()
