"""`deixis inspect`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from deixis.api.dataset import AnnotatedImage, read_dataset
from deixis.cli import options
from deixis.cli.groups import Reading
from deixis.cli.output import SOME_FAILED, say, show, show_json
from deixis.core.errors import InputError
from deixis.core.garbage import without_collections
from deixis.core.words import counted
from deixis.formats.files.finding import folder_of
from deixis.formats.outputs import PREVIEW
from deixis.formats.scenes import Format, SceneSet
from deixis.jobs import naming
from deixis.jobs.inspect import placed_scenes
from deixis.jobs.runs.messages import Messages
from deixis.jobs.tally import Tally
from deixis.report.preview import write_preview

_CLASSES_SHOWN = 20


def inspect(
    dataset: options.Dataset,
    *,
    reading: Reading,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the first N images.")] = None,
    preview: Annotated[
        Path | None,
        typer.Option(
            help=f"A picture of some images with boxes. [default: {PREVIEW}, or none with --json]"
        ),
    ] = None,
    nouns: options.NounFile = None,
    write_nouns: Annotated[
        Path | None,
        typer.Option(help="Write how each class is spoken to a new file, to edit for --nouns."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Show what is read from a dataset, what is skipped and why. Loads no model.

    Example: deixis inspect data.yaml --split train
    """
    selection, messages = read_dataset(dataset, **vars(reading)).selection, Messages()
    messages.note(*(selection.shown if as_json else selection.chosen).notes)
    messages.skip(*selection.whole.problems)
    classes = naming.classes_in(selection.whole.scenes)
    tally = Tally(selection.objects, naming.nouns_for(classes, nouns))
    if write_nouns:
        naming.write(write_nouns, classes, tally.nouns)
        messages.note(f"saved {write_nouns}")
    with without_collections():
        for own in placed_scenes(selection.shown.scenes[:limit], selection.frame, messages):
            tally.add(*own)
            if as_json:
                show_json(AnnotatedImage.of(*own, selection.objects).to_dict())
    if not tally.scenes:
        raise InputError(f"no image of {dataset} can be read; see above")

    messages.note(*naming.note_on(tally.classes, tally.nouns))
    faults = len(messages.skipped) + len(messages.failed)
    if not as_json:
        _show(selection.whole, tally, faults)
    if preview or not as_json:
        path = preview or Path(PREVIEW)
        if path.exists() and any(path.samefile(scene.paths[0]) for scene in tally.scenes):
            raise InputError(f"{path} is one of the dataset's images; choose another --preview")
        write_preview(path, tally.scenes, selection.frame, selection.objects.refusal)
        say(f"note: saved {path}") if as_json else show(f"Preview   {path}")
    if faults:
        raise typer.Exit(SOME_FAILED)


def _show(data: SceneSet, tally: Tally, faults: int) -> None:
    def listed(counts: Counter[str], most: int | None = None) -> str:
        rest = f", and {len(counts) - most} more" if most and len(counts) > most else ""
        return ", ".join(f"{name} {count:,}" for name, count in counts.most_common(most)) + rest

    scenes, fates = tally.scenes, tally.fates
    splits = Counter(scene.split for scene in scenes if scene.split)
    folder = folder_of((scene.name, scene.paths[0]) for scene in scenes)
    show(f"Format    {data.format}, from {data}")
    show(f"Images    {len(scenes):,} in {folder}" + (f" ({listed(splits)})" if splits else ""))
    if data.format is Format.IMAGES:
        show("Objects   none; label has a detector find them")
    else:
        show(f"Objects   {fates.total():,} ({listed(fates)})")
        show(f"Classes   {listed(tally.classes, _CLASSES_SHOWN)}")
        _show_nouns(tally)
    show(f"Skipped   {counted(faults, 'record')}" + ("; see above" if faults else ""))


def _show_nouns(tally: Tally) -> None:
    """Only of the classes that are not spoken as they are written."""
    rows = [
        f"{name}: {f'the {noun}' if noun else remark}"
        for name, (noun, remark) in tally.spoken().items()
        if noun != name
    ]
    if len(rows) > _CLASSES_SHOWN:
        rows[_CLASSES_SHOWN:] = [f"and {len(rows) - _CLASSES_SHOWN} more; --write-nouns lists all"]
    for number, row in enumerate(rows or ["as the classes are written"]):
        show(f"{'' if number else 'Spoken':10}{row}")
