"""COCO JSON, as COCO itself, LVIS, MDETR, Roboflow, CVAT and Label Studio write it."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import msgspec
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, TypeAdapter

from deixis.core.boxes import Box
from deixis.core.errors import InputError
from deixis.core.outlines import Outline
from deixis.core.regions import ObjectId
from deixis.formats.files import raw_json
from deixis.formats.files.fields import Id, checked, parse_json, whole_number
from deixis.formats.reading.drafts import Draft, class_named, marks_a_crowd
from deixis.formats.reading.fit import wrong_convention
from deixis.formats.reading.reader import Listing, Reader, has_keys
from deixis.formats.reading.shapes import BoxFormat, MisfitError, declared, numbers_in, turned
from deixis.formats.scenes import Format

_LISTS = re.compile(r'"(images|annotations|categories)"\s*:\s*\[')
_SAMPLE = 5000


class _Category(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    id: Id
    name: str


class _Image(BaseModel):
    id: Id
    file_name: str = Field(min_length=1)
    width: FiniteFloat | None = None
    height: FiniteFloat | None = None
    caption: Any = None
    not_exhaustive_category_ids: list[Id] | None = None
    """LVIS lists the classes that have objects without a box."""


class _Annotation(msgspec.Struct, gc=False):
    """There may be millions, which msgspec reads straight from their text."""

    image_id: ObjectId
    category_id: ObjectId
    id: ObjectId | None = None
    bbox: list[float] | None = None
    area: float | None = None
    iscrowd: Any = None
    ignore: Any = None
    rotation: float | None = None
    angle: float | None = None
    attributes: Any = None
    segmentation: msgspec.Raw = msgspec.Raw(b"null")
    """Polygons are three quarters of COCO's bytes, and never become numbers here."""

    def __post_init__(self) -> None:
        if str in (type(self.id), type(self.image_id), type(self.category_id)):
            ids = map(whole_number, (self.id, self.image_id, self.category_id))
            self.id, self.image_id, self.category_id = ids

    def outline(self) -> Outline | None:
        text = bytes(self.segmentation)
        if text.startswith(b"["):
            return Outline(text)
        return None if text == b"null" else Outline.of(parse_json(text, "its mask"))


_DECODER = msgspec.json.Decoder(_Annotation, strict=False)
_BOOLEAN = TypeAdapter(bool)
Record = TypeVar("Record", _Category, _Image)


def _recognises(text: str) -> bool:
    boxes, pictures = has_keys("bbox|segmentation|categories"), has_keys("image_id|file_name")
    return text.startswith("{") and bool(_LISTS.search(text)) and boxes(text) and pictures(text)


def read(listing: Listing) -> None:
    content = _content(listing)
    labels = {c.id: c.name for c in _records(content, "categories", _Category, listing)}
    drafts: dict[ObjectId, Draft] = {}
    by_expression = False
    for image in _records(content, "images", _Image, listing):
        size = declared(image.width, image.height)
        draft = drafts[image.id] = listing.picture(image.file_name, size, image.id)
        partly_boxed = (labels.get(own) for own in image.not_exhaustive_category_ids or ())
        draft.unboxed += (class_named(label)[0] for label in partly_boxed if label)
        by_expression |= image.caption is not None

    step, signs, ignored = len(content["annotations"]) // _SAMPLE + 1, list[bool](), False
    for number, raw in enumerate(_consumed(content["annotations"]), 1):
        try:
            note = _annotation(raw)
            if note.image_id not in drafts:
                raise InputError(f"no image has id {note.image_id!r}; add the image")
            if labels and note.category_id not in labels:
                raise InputError(f"no category has id {note.category_id!r}; add it to 'categories'")
            name, crowd = number if note.id is None else note.id, note.iscrowd or note.ignore
            outline, label = note.outline(), labels.get(note.category_id)
            box = _box(note, outline, listing)
            drafts[note.image_id].add(name, box, label, bool(crowd), outline)
        except InputError as error:
            _skip(_fields(raw), number, error, drafts, labels, listing)
            continue
        ignored |= bool(note.ignore)
        if number % step == 0:
            signs.append(_area_is_of_corners(note))

    if listing.assumed_xywh and listing.source.options.strict and sum(signs) > len(signs) / 5:
        raise wrong_convention(listing.file, BoxFormat.XYXY)
    for draft in listing.drafts.values() if by_expression else ():
        draft.drop_repeats()
    if not ignored:
        _uncrowd(listing)


def _content(listing: Listing) -> dict[str, list[Any]]:
    """The annotations are left as text."""
    parts = raw_json.members(listing.file)
    if "images" in parts:  # A test split may have nothing else.
        parts.setdefault("annotations", msgspec.Raw(b"[]"))
    for key in ("images", "annotations", "categories"):
        if bytes(memoryview(parts.get(key, b""))[:1]) != b"[":
            raise InputError(
                f"{listing.file} has no list of {key!r}; export the dataset as COCO JSON, or name "
                "its format with `format`"
            )
    content = {k: parse_json(bytes(parts[k]), str(listing.file)) for k in ("images", "categories")}
    for image in content["images"]:
        if isinstance(image, dict) and "coco_url" in image:  # LVIS has only the address.
            image.setdefault("file_name", "/".join(str(image["coco_url"]).split("/")[-2:]))
    notes = msgspec.json.decode(parts["annotations"], type=list[msgspec.Raw])
    return content | {"annotations": notes}


def _annotation(raw: msgspec.Raw) -> _Annotation:
    try:
        note = _DECODER.decode(raw)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{raw_json.explain(error, _fields(raw))}; correct or remove it") from None
    if note.iscrowd or note.ignore:
        note.iscrowd, note.ignore = _flag("iscrowd", note.iscrowd), _flag("ignore", note.ignore)
    if isinstance(note.attributes, dict):  # CVAT's.
        if "rotation" in note.attributes:
            [note.rotation] = numbers_in([str(note.attributes["rotation"] or 0)])
        note.ignore = note.ignore or marks_a_crowd(note.attributes)
    return note


def _flag(name: str, value: object) -> bool:
    try:
        return _BOOLEAN.validate_python(value or False)
    except ValueError:
        raise InputError(f"{name!r} holds {value!r:.60}; write 1 or 0") from None


def _fields(raw: msgspec.Raw) -> dict[str, Any]:
    """Of a faulty annotation, as far as it has any."""
    with suppress(InputError):
        if isinstance(found := parse_json(bytes(raw), "it"), dict):
            return found
    return {}


def _consumed(records: list[Any]) -> Iterator[Any]:
    """Empties the list, so that the records and what is made of them are never both held whole."""
    records.reverse()
    while records:
        yield records.pop()


def _records(
    content: dict[str, list[Any]], key: str, model: type[Record], listing: Listing
) -> Iterator[Record]:
    seen: dict[ObjectId, Record] = {}
    for number, raw in enumerate(_consumed(content[key]), 1):
        try:
            record = checked(model, raw)
        except InputError as error:
            listing.skip(f"entry {number} of {key!r}: {error}")
            continue
        if (first := seen.setdefault(record.id, record)) is not record and first != record:
            raise InputError(
                f"two different {key} have id {record.id!r}, so their annotations cannot be "
                "told apart; give each its own id"
            )
        yield record


def _box(note: _Annotation, outline: Outline | None, listing: Listing) -> Box:
    numbers = note.bbox or []
    if len(numbers) == 4 and (any(numbers) or not outline):
        if note.angle and abs(note.angle) <= math.tau:
            raise MisfitError("its 'angle' may be degrees or radians; write 'rotation' in degrees")
        return turned(listing.box(numbers), note.rotation or note.angle)
    if len(numbers) == 5 and listing.source.options.box_format is BoxFormat.CXCYWH:
        return turned(listing.box(numbers[:4]), numbers[4])
    if outline and outline.encoded != b"[]":
        return outline.box()
    if len(numbers) == 5:
        raise MisfitError(
            "'bbox' has an angle, of which tools write several kinds; if it is a centre, a size "
            "and degrees, give `box_format='cxcywh'`"
        )
    raise InputError(f"'bbox' holds {note.bbox!r:.60}, not four numbers; correct or remove it")


def _skip(
    raw: dict[str, Any],
    number: int,
    error: InputError,
    drafts: dict[ObjectId, Draft],
    labels: dict[ObjectId, str],
    listing: Listing,
) -> None:
    def known(key: str) -> Any:
        return whole_number(raw[key]) if isinstance(raw.get(key), int | float | str) else None

    what = f"annotation {raw.get('id', number)!s:.40}"
    if draft := drafts.get(known("image_id")):
        draft.skip(what, labels.get(known("category_id")), error)
    else:
        listing.skip(f"{what}: {error}")


def _area_is_of_corners(note: _Annotation) -> bool:
    """`area` is a mask's or the box's own, so a match with the corners' area gives xyxy away."""
    if not note.area or not note.bbox or len(note.bbox) != 4:
        return False
    corners = Box(*note.bbox)
    matches = corners.width > 0 and math.isclose(note.area, corners.area, rel_tol=1e-3)
    return matches and not math.isclose(note.area, corners.x2 * corners.y2, rel_tol=0.1)


def _uncrowd(listing: Listing) -> None:
    """CVAT marks every mask as a crowd, since that is how COCO tells of run-length encoding."""
    drafts = [draft for draft in listing.drafts.values() if draft.regions]
    if drafts and all(region.crowd and region.label for d in drafts for region in d.regions):
        for draft in drafts:
            draft.regions = [replace(region, crowd=False) for region in draft.regions]
        listing.source.notes.append(
            f"all of {listing.file.name} is marked iscrowd, as CVAT marks masks; each is read as "
            "one object"
        )


READER = Reader(
    Format.COCO,
    (".json",),
    _recognises,
    read,
    usual_names=("instances*", "*.coco.json", "annotations.json", "result.json", "labels.json"),
    takes_box_format=True,
)
