"""refer's and gRefCOCO's folders, and their twin with `refs.jsonl`: `instances.json` and texts."""

import pickle
from pathlib import Path
from typing import Any, NoReturn

from pydantic import BaseModel, ConfigDict

from deixis.core.errors import InputError, first_line
from deixis.core.regions import ObjectId
from deixis.formats.files.fields import Id, read_json, valid
from deixis.formats.files.lines import read_records
from deixis.formats.readers import coco
from deixis.formats.reading.reader import Listing, Reader, has_keys
from deixis.formats.scenes import Format

FILES = ("refs.jsonl", "refs(unc).p", "refs(umd).p", "refs*.p", "grefs*")
INSTANCES = "instances.json"


class Ref(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    annotation_id: Id | list[Id]
    """A list for several objects, or for none."""
    image_id: Id | None = None
    text: str
    dataset: str | None = None
    split: str | None = None
    source: str = "real"
    """Who wrote the text: "deixis", or "real" for people."""

    @property
    def targets(self) -> list[ObjectId]:
        return _listed(self.annotation_id)


class _Sentence(BaseModel):
    sent: str
    source: str = "real"


class _Pickled(BaseModel):
    ann_id: Id | list[Id]
    """gRefCOCO has a list, in which -1 stands for no object."""
    image_id: Id | None = None
    split: str
    sentences: list[_Sentence]

    @property
    def targets(self) -> list[ObjectId]:
        return _listed(self.ann_id)


def _listed(ids: ObjectId | list[ObjectId]) -> list[ObjectId]:
    return [own for own in dict.fromkeys(ids if isinstance(ids, list) else [ids]) if own != -1]


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it would run {module}.{name}, and only data is read")


def _recognises(text: str) -> bool:
    return ("ann_id" in text and "sentences" in text) or has_keys("annotation_id", "text")(text)


def _read(listing: Listing) -> None:
    """An image has the split of its expressions, and a held-out one if they differ."""
    refs, problems = listing.file, listing.source.problems
    listing.file = refs.with_name(INSTANCES)
    of_object: dict[ObjectId, set[str | None]] = {}
    of_image: dict[ObjectId | None, set[str]] = {}
    for ref in read_refs(refs, problems):
        for target in ref.targets:
            of_object.setdefault(target, set()).add(ref.split)
        if not ref.targets and ref.split:
            of_image.setdefault(ref.image_id, set()).add(ref.split)
    coco.read(listing)
    for draft in listing.drafts.values():
        own = {split for r in draft.regions for split in of_object.get(r.id, ()) if split}
        own |= of_image.get(draft.id, set())
        draft.split = min(own - {"train"} or own, default=None)


def read_refs(file: Path, problems: list[str]) -> list[Ref]:
    if file.suffix.lower() == ".jsonl":
        return read_records(file, Ref, problems)
    name = file.resolve().parent.name
    return [
        Ref(
            annotation_id=ref.targets,
            image_id=ref.image_id,
            text=own.sent,
            dataset=name,
            split=ref.split,
            source=own.source,
        )
        for ref in _pickled(file, problems)
        for own in ref.sentences
    ]


def _pickled(file: Path, problems: list[str]) -> list[_Pickled]:
    content = read_json(file) if file.suffix.lower() == ".json" else _unpickled(file)
    return [ref for _, ref in valid(content, _Pickled, file, problems)]


def _unpickled(file: Path) -> Any:
    try:
        with file.open("rb") as stream:
            return _DataOnly(stream, encoding="utf-8").load()
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise InputError(f"{file} is not refer's file of refs ({first_line(error):.160})") from None


READER = Reader(
    Format.REFER,
    (".p", ".pkl", ".jsonl", ".json"),
    _recognises,
    _read,
    usual_names=FILES,
    takes_box_format=True,
)
