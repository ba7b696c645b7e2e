"""The main job: a dataset of boxes in, a folder of checked expressions out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from deixis.core.errors import InputError
from deixis.core.files import Json, replacing
from deixis.core.regions import with_nouns_of
from deixis.core.speaker_options import SpeakerOptions
from deixis.core.words import counted
from deixis.formats.files.embedded import is_unpacked, kept_in
from deixis.formats.files.finding import folder_of
from deixis.formats.outputs import EMBEDDED, EXPRESSIONS, OBJECTS, PROFILE, REPLACED, SETS
from deixis.formats.scenes import Format, Scene
from deixis.jobs import naming
from deixis.jobs.inspect import frame_note
from deixis.jobs.labelling import Labelling, key, lines_of, made_mask_lines, set_lines_of
from deixis.jobs.runs.folder import RunFolder, check_apart_from
from deixis.jobs.runs.objects import mask_lines
from deixis.jobs.runs.runner import Runner
from deixis.jobs.runs.work import Success
from deixis.jobs.selection.filters import Selection
from deixis.language.nouns import of as noun_of
from deixis.models.revisions import pinned
from deixis.report import page
from deixis.report.sheets import label_sheets


def label(
    selection: Selection,
    out: Path,
    options: SpeakerOptions,
    given_nouns: Path | Mapping[str, Any] | None,
    detect: bool,
    masks: bool,
    limit: int | None,
    runner: Runner,
) -> None:
    """Label those of the first `limit` images that the folder has no results for."""
    data, models = selection.chosen, runner.models
    _check(selection, out, detect)
    speaker, spoken_by = pinned("speaker", options.speaker)
    labelling = plan(selection, replace(options, speaker=speaker), given_nouns, detect)
    labelling, nouns = replace(labelling, masks=masks), labelling.nouns
    settings = {"task": "label", **models.settings(), **labelling.settings(), **spoken_by}
    settings["segmenter"] = Path(models.segmenter_name).name if masks else None
    settings["splits"] = selection.splits or None
    settings["detector"] = models.only_detector if detect else "none"
    scenes: Sequence[Scene] = data.scenes
    embedded = any(is_unpacked(scene.paths[0]) for scene in scenes)
    images = (out / EMBEDDED).resolve() if embedded else _folder(scenes)

    with RunFolder.open(out, settings, images) as folder:
        _require_same_dataset(folder, selection.whole.scenes)
        with replacing(out / PROFILE) as file:
            file.write(models.profile().to_json())
        if embedded:
            scenes = kept_in(images, scenes, limit)
        elif runner.on_a_cluster:
            scenes = [scene.with_absolute_paths() for scene in scenes]
        wanted = {r.label for s in scenes for r in s.regions if selection.objects.has_class(r)}
        runner.messages.note(*data.notes, *naming.note_on(filter(None, wanted), nouns))
        runner.messages.skip(*data.all_problems())
        _fill(folder, labelling, scenes, limit, runner)
        paths = {scene.name: scene.paths[0] for scene in scenes}
        sets = folder.read(SETS) if (out / SETS).exists() else ()
        shown = {*islice((own for own in paths if own in folder.store.images), page.EMBEDDED)}
        drawn = (line for line in folder.read(OBJECTS) if line["image"] in shown)
        sheets = label_sheets(folder.read(EXPRESSIONS), sets, drawn, paths)
        page.write_report(out, f"Expressions for {data.title}", sheets)


def plan(
    selection: Selection,
    options: SpeakerOptions,
    given_nouns: Path | Mapping[str, Any] | None,
    detect: bool,
) -> Labelling:
    bare = selection.chosen.format is Format.IMAGES
    classes = {*selection.objects.classes} if bare else naming.classes_in(selection.whole.scenes)
    nouns = naming.nouns_for(classes, given_nouns)
    counts: Counter[str] = Counter()
    for scene in selection.chosen.scenes if "none" in options.targets else ():
        named = with_nouns_of(filter(selection.objects.has_class, scene.regions), nouns)
        counts.update(filter(None, map(noun_of, named)))
    frame, common = selection.frame, dict(sorted(counts.items()))
    return Labelling(options, selection.objects, detect, bare, frame, nouns, classes=common)


def _check(selection: Selection, out: Path, detect: bool) -> None:
    data = selection.chosen
    if data.format is Format.IMAGES and not detect:
        raise InputError(f"{data} has no boxes, so it needs the detector; leave `detect=False` out")
    if data.format is Format.DEIXIS and data.path and out.resolve() == data.path.resolve().parent:
        raise InputError("`out` is the dataset's own folder; choose another, or one inside it")
    folders = {scene.paths[0].parent for scene in data.scenes if not is_unpacked(scene.paths[0])}
    check_apart_from(out, filter(None, (data.path, *folders)))


def _folder(scenes: Iterable[Scene]) -> Path:
    return folder_of((scene.name, scene.paths[0]) for scene in scenes)


def _require_same_dataset(folder: RunFolder, scenes: Sequence[Scene]) -> None:
    """Images may leave a dataset, but when most have, it is another."""
    foreign = folder.store.images - {scene.name for scene in scenes}
    if len(foreign) > len(folder.store.images) / 2:
        raise InputError(
            f"{folder.path} holds results for {min(foreign)!r} and other images that are not in "
            "this dataset; choose another `out`"
        )


def _fill(
    folder: RunFolder,
    labelling: Labelling,
    scenes: Sequence[Scene],
    limit: int | None,
    runner: Runner,
) -> None:
    done: set[str] = set()
    misplaced: list[str] = []
    scored: set[str] = set()

    def results() -> Iterator[tuple[Scene, Json]]:
        for scene in scenes:
            if scene.name in folder.store.images and (result := folder.store.get(key(scene))):
                yield scene, result

    def lines() -> Iterator[Json]:
        misplaced.clear()
        for scene, result in results():
            done.add(scene.name)
            if any("facts" not in e for own in result["objects"] for e in own["expressions"]):
                scored.add(scene.name)
            misplaced.extend(f"{scene.name}: {problem}" for problem in result["problems"])
            yield from lines_of(scene, result)

    def publish() -> int:
        sets = (line for own in results() for line in set_lines_of(*own))
        replaced = folder.publish(SETS, sets, keep=True) if has_sets else 0
        return replaced + folder.publish(EXPRESSIONS, lines(), keep=True)

    # The files grow as images finish, so that they are of use during a run and after a kill. They
    # are written afresh before, to mend them, and after, to put them in the dataset's order.
    has_sets = labelling.options.targets != ("one",)
    replaced = publish()
    todo = {scene.name: scene for scene in scenes[:limit] if scene.name not in done}
    folder.note_progress(len(done), len(scenes), finished=not todo)
    masked = (scene for scene in scenes if scene.name in done or scene.name in todo)
    given = (line for own in masked for line in mask_lines(own, labelling.frame))
    made = (line for own in results() for line in made_mask_lines(*own)) if labelling.masks else ()
    folder.publish(OBJECTS, chain(given, made))

    shares, told = [labelling.share(scene) for scene in todo.values()], False
    works = map(labelling.work, todo.values())
    with runner.within_budget(folder):
        for outcome in runner.follow(folder, works, shares, len(done)):
            if isinstance(outcome, Success):
                scene = todo[outcome.about["image"]]
                folder.extend(EXPRESSIONS, lines_of(scene, outcome.result))
                for name, more in ((SETS, set_lines_of), (OBJECTS, made_mask_lines)):
                    if own := more(scene, outcome.result):
                        folder.extend(name, own)
                if outcome.result["frame_assumed"] and not told:
                    told = True
                    runner.messages.note(frame_note(scene.name))
    if todo:
        replaced += publish()
        folder.note_progress(len(done), len(scenes), finished=not runner.messages.stopped)
    if replaced:
        runner.messages.note(
            f"moved {counted(replaced, 'line')} to {folder.path / REPLACED}, since the images or "
            "boxes have changed or are left out, or the lines were edited"
        )
    if scored:
        runner.messages.note(
            f"the expressions of {counted(len(scored), 'image')} are from release 0.1.0, and have "
            "scores that are no probabilities; label into another `out` to renew them"
        )
    runner.messages.skip(*misplaced)
