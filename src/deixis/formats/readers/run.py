"""The output of `label` or `audit`, read as a dataset."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, TypeAdapter, ValidationError

from deixis.core.boxes import Box
from deixis.core.errors import InputError
from deixis.core.outlines import Outline
from deixis.core.regions import Noun, with_nouns_of
from deixis.formats.decisions import Subject, read_decisions
from deixis.formats.files.fields import Id, Record
from deixis.formats.files.finding import is_file
from deixis.formats.files.lines import each_line, read_records
from deixis.formats.folders.listings import with_pictures
from deixis.formats.outputs import EXPRESSIONS, ITEMS, OBJECTS, RANKED, RUN_VERSION, SETS, record_of
from deixis.formats.reading.drafts import Draft
from deixis.formats.reading.reader import Listing, Reader, ReadOptions, Source, has_keys
from deixis.formats.reading.shapes import declared
from deixis.formats.scenes import Format, Scene
from deixis.results.speaker import Change, UsedFact

MACHINE = "deixis"


class RunText(NamedTuple):
    regions: tuple[int, ...]
    """Indices into its scene's regions: one, several for a set, or none for a negative."""
    text: str
    aspects: tuple[str, ...] | None = None
    """None if the text has not been tagged."""
    confidence: float = 1.0
    verdict: str | None = None
    """An audit's, as `rival` is."""
    rival: Box | None = None
    decision: str | None = None
    """A reviewer's."""
    source: str = MACHINE
    facts: tuple[UsedFact, ...] = ()
    """Only a text that has them has a `confidence` that is a probability."""
    changed: Change | None = None
    occurrence: int = 0
    """How many equal texts for the same objects come before it."""

    @property
    def kinds(self) -> tuple[str, ...]:
        return tuple(own.kind for own in self.facts)


class _Fact(BaseModel):
    kind: str
    text: str = ""
    probability: FiniteFloat = 1.0


class _Expression(BaseModel):
    text: str
    aspects: tuple[str, ...] = ()
    confidence: FiniteFloat = 1.0
    facts: list[_Fact] = []

    def said(self, regions: tuple[int, ...]) -> RunText:
        facts = tuple(UsedFact(own.text, own.kind, own.probability) for own in self.facts)
        return RunText(regions, self.text, self.aspects, self.confidence, facts=facts)


class _Set(_Expression):
    """A line of `sets.jsonl`, which an audit fills with its verdicts."""

    image: str
    object_ids: list[Id]
    changed: Change | None = None
    verdict: str | None = None
    source: str = MACHINE

    def said(self, regions: tuple[int, ...]) -> RunText:
        own = super().said(regions)._replace(changed=self.changed, source=self.source)
        return own._replace(verdict=self.verdict, aspects=None if self.verdict else own.aspects)


class _Object(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    image: str = Field(min_length=1)
    object_id: Id
    label: str | None = None
    box: tuple[float, float, float, float]
    crowd: bool = False
    image_id: Id | None = None
    width: FiniteFloat | None = None
    height: FiniteFloat | None = None
    split: str | None = None
    segmentation: Any = None
    made: bool = False


class _Labelled(_Object):
    expressions: list[_Expression]

    def said(self, region: int) -> list[RunText]:
        return [own.said((region,)) for own in self.expressions]


class _Audited(_Object):
    text: str
    verdict: str
    suspicion: FiniteFloat
    rival_box: tuple[float, float, float, float] | None = None
    source: str = "unknown"

    def said(self, region: int) -> list[RunText]:
        rival, confidence = self.rival_box and Box(*self.rival_box), round(1 - self.suspicion, 6)
        return [
            RunText((region,), self.text, None, confidence, self.verdict, rival, source=self.source)
        ]


class _File(BaseModel):
    sha256: str | None


class _Boxed(BaseModel):
    box: tuple[float, float, float, float] | None = None


class _Result(_Boxed):
    objects: list[_Boxed] = []


class _Item(BaseModel):
    image: str
    key: str
    files: list[_File] = Field(min_length=1)
    result: _Result


Labelled = list[tuple[Scene, list[RunText]]]


def results_in(folder: Path) -> Path | None:
    return next(filter(is_file, (folder / EXPRESSIONS, folder / RANKED)), None)


def subject_of(scene: Scene, said: RunText) -> Subject:
    objects = tuple((scene.regions[n].id, scene.regions[n].box) for n in said.regions)
    return Subject(scene.name, objects, said.text, said.occurrence)


def read_labelled(file: Path, images: Path | None, problems: list[str]) -> Labelled:
    """Each image with its objects, and their expressions as a reviewer has left them.

    What a reviewer accepted or wrote has confidence 1. What they rejected stays, marked as such.
    """
    labelled = read_unreviewed(file, images, problems)
    decisions = read_decisions(file.parent, problems)
    for scene, said in labelled if decisions else ():
        for number, one in enumerate(said):
            if own := decisions.get(subject_of(scene, one)):
                decided = RunText(one.regions, one.text, one.aspects, decision=own.decision)
                said[number] = decided._replace(source=one.source, changed=one.changed)
                if own.decision == "edit" and own.edited:
                    said[number] = said[number]._replace(
                        text=own.edited, aspects=None, changed=None
                    )
    return labelled


def read_unreviewed(file: Path, images: Path | None, problems: list[str]) -> Labelled:
    listing = Listing(file, Source(file.parent, [file], ReadOptions(images), problems))
    said = _read(listing)
    for texts in said.values():
        counts: dict[tuple[object, ...], int] = {}
        for number, own in enumerate(texts):
            if earlier := counts.get(key := (own.regions, own.text), 0):
                texts[number] = own._replace(occurrence=earlier)
            counts[key] = earlier + 1
    return [(draft.scene(), said.get(draft.name, [])) for draft in with_pictures([listing])]


def _read(listing: Listing) -> dict[str, list[RunText]]:
    file, said = listing.file, dict[str, list[RunText]]()
    listing.images, listing.split = listing.images or _recorded_images(file), None
    audit = file.name == RANKED
    places: dict[object, int] = {}

    def place(line: _Object, draft: Draft) -> int:
        """An audit has a line for each expression, and so several for an object."""
        key = line.image, line.object_id, line.box
        if not audit or key not in places:
            draft.add(line.object_id, Box(*line.box), line.label, line.crowd)
            places[key] = len(draft.regions) - 1
        return places[key]

    for line in listing.lines(_Audited, "image") if audit else listing.lines(_Labelled, "image"):
        draft = listing.picture(line.image)
        draft.size = draft.size or declared(line.width, line.height)
        draft.id = line.image_id if draft.id is None else draft.id
        if draft.split in (None, "train"):  # An image that any expression holds out is held out.
            draft.split = line.split or draft.split
        try:
            said.setdefault(line.image, []).extend(line.said(place(line, draft)))
        except InputError as error:
            draft.skip(f"object {line.object_id}", line.label, error)

    sets = read_records(file.with_name(SETS), _Set, listing.source.problems, optional=True)
    for line_of_a_set in sets if audit else ():  # Its picture may have no other line.
        listing.picture(line_of_a_set.image)
    for other in _lines(file.with_name(OBJECTS), _Object):
        key = other.image, other.object_id, other.box
        if (own := listing.drafts.get(other.image)) and (audit or key in places):
            with suppress(InputError):
                at = place(other, own) if audit else places[key]
                outline = Outline.of(other.segmentation)
                made = outline and replace(outline, made=other.made)
                own.regions[at] = replace(own.regions[at], outline=made)
    for one in sets:
        ids = (
            [r.id for r in listing.drafts[one.image].regions]
            if one.image in listing.drafts
            else None
        )
        if (
            ids is None
            or len(one.object_ids) == 1
            or any(ids.count(n) != 1 for n in one.object_ids)
        ):
            problem = f"{SETS}: {one.image} has no set of the objects {one.object_ids!s:.80}"
            listing.source.problems.append(problem)
        else:
            said.setdefault(one.image, []).append(one.said(tuple(map(ids.index, one.object_ids))))
    nouns = _recorded_nouns(file)
    for draft in listing.drafts.values():
        draft.regions = with_nouns_of(draft.regions, nouns)
    _add_digests(file.with_name(ITEMS), listing.drafts)
    return said


def _add_digests(store: Path, drafts: dict[str, Draft]) -> None:
    """From the results in the store that are about each picture's present boxes, or else all."""
    latest: dict[str, dict[str, tuple[bool, str]]] = {}
    for item in _lines(store, _Item):
        if (draft := drafts.get(item.image)) and (digest := item.files[0].sha256):
            boxes = {own.box for own in item.result.objects or [item.result]}
            current = boxes <= {region.box for region in draft.regions}
            latest.setdefault(item.image, {})[item.key] = current, digest
    for name, results in latest.items():
        best = max(current for current, _ in results.values())
        drafts[name].digests = (*{d for current, d in results.values() if current == best},)


def _lines(path: Path, model: type[Record]) -> Iterator[Record]:
    lines = each_line(path, model) if is_file(path) else ()
    return (line for line in lines if isinstance(line, model))


def check_version(folder: Path) -> None:
    if (record := record_of(folder)) and record["format_version"] != RUN_VERSION:
        raise InputError(f"{folder} was written by a newer Deixis; upgrade to read it")


def _recorded_images(file: Path) -> Path | None:
    check_version(file.parent)
    record = record_of(file.parent) or {}
    if not isinstance(name := record.get("images"), str):
        return None
    return folder if (folder := file.resolve().parent / name).is_dir() else None


def _recorded_nouns(file: Path) -> dict[str, Noun]:
    """What the run called its classes, so that an audit knows its texts' nouns."""
    settings = (record_of(file.parent) or {}).get("settings")
    recorded = (settings.get("nouns") if isinstance(settings, dict) else None) or {}
    try:
        return TypeAdapter(dict[str, Noun]).validate_python(recorded)
    except ValidationError:
        raise InputError(f"the nouns in the record of {file.parent} are damaged") from None


def _read_objects(listing: Listing) -> None:
    _read(listing)


READER = Reader(
    Format.DEIXIS,
    (".jsonl",),
    has_keys("image", "object_id", "expressions|verdict"),
    _read_objects,
)
