"""Fitting a profile: to people's expressions, or to a reviewer's decisions about a run."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from deixis.core.errors import InputError
from deixis.core.files import Json, replacing
from deixis.core.limits import check_count, check_text
from deixis.core.profile import Profile, weighed
from deixis.core.regions import Region
from deixis.core.words import counted
from deixis.facts import confidence, fitting
from deixis.facts.fitting import Example
from deixis.facts.rivals import same_class
from deixis.facts.signals import FULL
from deixis.facts.table import FactTable
from deixis.formats.benchmarks.items import Benchmark
from deixis.formats.decisions import read_decisions
from deixis.formats.outputs import EXPRESSIONS, PROFILE, record_of
from deixis.formats.profile_file import read_profile
from deixis.formats.readers.run import RunText, read_unreviewed, subject_of
from deixis.formats.referring import Reference, read_among_objects
from deixis.formats.scenes import Scene
from deixis.imaging.colors import COLORS
from deixis.jobs.runs.folder import RunFolder, default_folder
from deixis.jobs.runs.results import ItemContext, Results, System, by_image
from deixis.jobs.runs.runner import Runner
from deixis.language import clauses, nouns, positions, statements
from deixis.language.lexicon import ANIMALS, SEX_OF, THINGS
from deixis.language.statements import Fact, Kind
from deixis.listener import absence, evidence, landmarks
from deixis.listener import fitting as listening
from deixis.listener.evidence import Query

FEWEST = 30
"""Expressions or decisions to fit a profile to."""
# A kind of fact is fitted where it has so many true cases, and so many false.
_FEWEST_OF_A_KIND = 10
# People's facts are all true, so their number beside the false ones says nothing. Of the facts that
# the speaker tests, about this share is true.
_TRUE_SHARE = 0.4
# So many of people's expressions may be called absent on their own box.
_FALSELY_ABSENT = 0.03


@dataclass(frozen=True)
class Fitted:
    """What `Deixis.calibrate` wrote."""

    profile: Profile = field(repr=False)
    summary: str
    """What it was fitted to, in a sentence."""
    skipped: tuple[str, ...] = ()
    """Records that could not be used, and expressions that failed."""


def calibrate(
    dataset: Path,
    out: Path,
    images: Path | None,
    splits: tuple[str, ...],
    limit: int,
    runner: Runner,
) -> Fitted:
    if out.exists():
        try:
            read_profile(out)
        except InputError:
            raise InputError(f"{out} exists and is no profile; choose another `out`") from None
    elif not out.parent.is_dir():
        raise InputError(f"there is no folder {out.parent}; choose another `out`")
    folder = dataset.parent if dataset.name == EXPRESSIONS else dataset
    if (folder / EXPRESSIONS).is_file():  # A model's own words are no proof of what is true.
        problems: list[str] = []
        found = from_review(folder, problems)
        runner.messages.skip(*problems)
    else:
        found = from_references(read_among_objects(dataset, images, splits), limit, runner)
    with replacing(out) as file:
        file.write(found.profile.to_json())
    return replace(found, skipped=(*runner.messages.skipped, *runner.messages.failed))


def from_review(folder: Path, problems: list[str]) -> Fitted:
    """The run's profile, with a confidence that agrees with the reviewer. It needs no model."""
    decisions, examples = read_decisions(folder, problems), []
    for scene, said in read_unreviewed(folder / EXPRESSIONS, None, problems):
        for own in said:
            if own.kinds and (decided := decisions.get(subject_of(scene, own))):
                signals = _about(scene, own)
                signals["table"] = float(logit(np.clip(own.confidence, 1e-3, 1 - 1e-3)))
                examples.append(Example(signals, decided.decision == "accept"))
    if len(examples) < FEWEST:
        raise InputError(
            f"{folder} has decisions on {counted(len(examples), 'expression')} with facts, and "
            f"{FEWEST} are needed; review more with deixis serve, or give a referring dataset"
        )
    start = read_profile(folder / PROFILE)
    right = np.mean([own.truth for own in examples])
    said_to_be = np.mean([expit(own.signals["table"]) for own in examples])
    source = counted(len(examples), "reviewed expression")
    model = start.model or (record_of(folder) or {}).get("settings", {}).get("model")
    about = {"fitted_on": f"{start.fitted_on}; {source}", "model": str(model)}
    return Fitted(
        with_confidence(start, examples).model_copy(update=about),
        f"Fitted to {source}, of which {right:.0%} were right at a confidence of {said_to_be:.0%}.",
    )


def _about(scene: Scene, said: RunText) -> dict[str, float]:
    boxes = [scene.regions[index].box for index in said.regions]
    if not boxes:
        changed = said.changed
        near = (own.box for own in scene.regions if changed and own.id == changed.object_id)
        return confidence.of_a_negative(
            0, changed.kind if changed else "", next(near, scene.regions[0].box)
        )
    if len(boxes) > 1:
        return confidence.of_a_set(0, said.kinds, boxes)
    return confidence.signals(0, said.kinds, boxes[0])


def with_confidence(start: Profile, examples: Sequence[Example]) -> Profile:
    """In the examples, `table` is the log-odds of the confidence that `start` gave."""
    moved = fitting.logistic(examples, {"table": 1}, pull=2)
    slope = moved.pop("table")
    weights = {
        name: round(slope * start.confidence.get(name, 0) + moved.get(name, 0), 3)
        for name in (*start.confidence, *moved)
    }
    return start.model_copy(update={"confidence": weights})


def measured(
    data: Benchmark[Reference], limit: int | None, runner: Runner
) -> list[tuple[Reference, Json]]:
    """The signals of each expression. They are kept in a folder, so that a stopped run goes on."""
    chosen = by_image(data.items, lambda item: item.scene.name, 0, limit)
    if (count := sum(map(len, chosen))) < FEWEST:
        raise InputError(f"there are {counted(count, 'expression')}, and {FEWEST} are needed")
    settings = {"task": "calibrate", **runner.models.settings()}
    work = default_folder("deixis-calibrate", "answers", runner.models.model, settings)
    system = System("calibrate", {"profile": runner.models.profile().digest}, _signals, _ahead)
    with RunFolder.open(work, settings) as folder:
        results = Results(folder.store)
        items = runner.complete(folder, results, [system], chosen)
        return [(item, results.get(system, item) or {}) for item in items]


def from_references(data: Benchmark[Reference], limit: int, runner: Runner) -> Fitted:
    runner.messages.note(*data.notes)
    runner.messages.skip(*data.problems)
    start, found = runner.models.profile(), measured(data, limit, runner)
    if len(found) < FEWEST:
        raise InputError(f"too many expressions failed, as {runner.messages.failed[0]}")
    images = counted(len({item.scene.name for item, _ in found}), "image")
    source = f"{len(found):,} expressions on {images}"
    about = {"fitted_on": source, "model": runner.models.settings()["model"]}
    profile = fitted(start, [result for _, result in found]).model_copy(update=about)
    kinds = [kind for kind, own in profile.facts.items() if own != start.facts.get(kind)]
    told = (
        f"Fitted to {source}: the listener, and these kinds of fact: {', '.join(kinds) or 'none'}."
    )
    return Fitted(profile, told)


def fitted(start: Profile, found: Sequence[Json], kinds: Sequence[str] = tuple(Kind)) -> Profile:
    """From what `_signals` gives for each expression. Other `kinds` of fact stay as they are."""
    cases: dict[str, list[Example]] = defaultdict(list)
    for result in found:
        for kind, signals, truth in result["facts"]:
            cases[kind].append(Example(signals, truth))
    facts = dict(start.facts)
    for kind in filter(facts.__contains__, kinds):
        true, count = sum(own.truth for own in cases[kind]), len(cases[kind])
        if min(true, count - true) >= _FEWEST_OF_A_KIND:
            shares = (1 - _TRUE_SHARE) / (count - true), _TRUE_SHARE / true
            even = [own._replace(weight=count * shares[int(own.truth)]) for own in cases[kind]]
            facts[kind] = fitting.stages(even, facts[kind])

    def chance(kind: str, signals: Json) -> float:
        quick = float(expit(weighed(facts[kind].quick, signals)))
        unsafe = absence.given_leeway(kind, quick) < start.safe
        asked = start.doubt[0] < quick < start.doubt[1] and unsafe and signals.keys() & FULL
        full = float(expit(weighed(facts[kind].full, signals)))
        return absence.given_leeway(kind, full if asked else quick)

    weakest = [
        min((chance(k, s) for k, s, true in own["facts"] if true and k in facts), default=1)
        for own in found
    ]
    absent = round(min(float(np.quantile(weakest, _FALSELY_ABSENT)), 1 / 4), 4)
    listener = listening.fit([*map(listening.Example.of, found)], start.listener)
    return start.model_copy(update={"facts": facts, "absent": absent, "listener": listener})


def _table(context: ItemContext, item: Reference) -> tuple[FactTable, int]:
    check_count(len(context.regions))
    item.index(context.regions)  # It refuses a target that the picture lacks.
    rivals = same_class(context.regions, item.target)
    return FactTable(context.scorer, rivals), item.index(rivals)


def _ahead(context: ItemContext, items: Sequence[Reference]) -> None:
    by_class: dict[str | None, list[Reference]] = defaultdict(list)
    for item in items:
        by_class[context.regions[item.index(context.regions)].label].append(item)
    for own in by_class.values():
        queries = [Query(check_text(item.texts[0])) for item in own]
        evidence.gather(_table(context, own[0])[0], queries, landmarks.among(context.regions), True)


def _signals(context: ItemContext, item: Reference) -> Json:
    text, (table, target) = check_text(item.texts[0]), _table(context, item)
    [heard] = evidence.gather(table, [Query(text)], landmarks.among(context.regions), thorough=True)
    known = list(_known(text, table.regions, target, context.regions))
    facts = [
        [fact.kind, table.signals_of(fact, index), truth]
        for fact, index, truth in known
        if index in table.shown
    ]
    return {**listening.Example(heard, target).to_dict(), "facts": facts}


def _known(
    text: str, rivals: Sequence[Region], target: int, scene: Sequence[Region]
) -> Iterator[tuple[Fact, int, bool]]:
    """A text's facts are true of its box, and the same with one word changed are false."""
    draws, reading = random.Random(text), positions.read(text)
    facts = absence.facts_about(text, rivals[target])
    for fact in facts:
        yield fact, target, True
        if fact.kind is Kind.PERSON:
            other = "female" if SEX_OF[fact.text] == "male" else "male"
            yield statements.person(other), target, False
        elif fact.kind is Kind.NOUN:
            lacking = (
                n for n in (*ANIMALS, *THINGS) if not any(nouns.could_name(n, r) for r in scene)
            )
            yield statements.noun(draws.choice([*lacking] or ["unicorn"])), target, False
        elif fact.test and fact.color in COLORS:
            others = [c for c in COLORS if c not in (*fact.test.answers, *clauses.colors_in(text))]
            said = reading.subject.replace("grey", "gray")
            changed = said.replace(fact.color, draws.choice(others or COLORS))
            new = absence.facts_about(changed, rivals[target])
            yield from (
                (own, target, False) for own in new if own not in facts and own.kind is fact.kind
            )
    # The one thing that a text says must be false of the rivals, or it would single nothing out.
    telling = [fact for fact in facts if fact.kind is not Kind.PERSON]
    if len(telling) == 1 and not (reading.cues or reading.context):
        largest = sorted(range(len(rivals)), key=lambda index: -rivals[index].box.area)
        if telling[0].kind in (Kind.CLOTHING, Kind.DETAIL, Kind.ACTION, Kind.SETTING):
            yield from ((telling[0], index, False) for index in largest[:3] if index != target)
