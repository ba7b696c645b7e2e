"""Writing the page. Users' text reaches it only as JSON, which its script shows as text."""

import base64
import hashlib
import io
import json
import mmap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from deixis.core.boxes import Box
from deixis.core.errors import InputError
from deixis.core.files import replacing
from deixis.core.regions import Region
from deixis.formats.outputs import REPORT, REPORT_PICTURES, REVIEW
from deixis.formats.readers.run import results_in
from deixis.imaging.images import measure_image, read_image
from deixis.report.review import Review

MAX_OBJECTS = 250_000
"""A browser must hold them all."""
EMBEDDED = 200
"""Pictures inside the page, so that a small report is one file. The others lie beside it, and are
shown without their masks."""
_SIDE = 640
_REVIEW = '<script id="review" type="application/json">'


class SheetRow(NamedTuple):
    """An expression, or the reason why there is none."""

    regions: Sequence[int]
    """Indices into the sheet's regions, as `others` are."""
    text: str
    aspects: Sequence[str]
    verdict: str
    confidence: float | None = None
    others: Sequence[int] = ()
    """Those that the listener prefers, or the one that a negative was made from."""
    note: str = ""
    key: str = ""
    """Under which a review decides on it."""


@dataclass(frozen=True)
class Sheet:
    name: str
    path: Path
    regions: Sequence[Region]
    entries: Sequence[SheetRow]
    remark: str = ""
    unboxed: Mapping[str, Box] = field(default_factory=dict)


def write_report(folder: Path, title: str, sheets: Iterable[Sheet]) -> Path:
    """The page is replaced in one step."""
    script, style, page = (
        (files("deixis.report") / name).read_text("utf-8")
        for name in ("report.js", "report.css", "template.html")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    head, tail = (
        Template(page).safe_substitute(script=script, style=style, digest=digest).split("$data")
    )
    with replacing(folder / REPORT) as file:
        file.write(head + '{"sheets":[')
        objects = left_out = 0
        for number, sheet in enumerate(sheets):
            if objects >= MAX_OBJECTS:
                left_out += 1
                continue
            objects += len(sheet.regions)
            file.write("," * bool(number) + _json(_sheet(sheet, folder, number < EMBEDDED)))
        file.write("]," + _json({"title": title, "leftOut": left_out})[1:] + tail)
        review = Review(own) if (folder / REVIEW).exists() and (own := results_in(folder)) else None
        file.write(_ending(review))
    return folder / REPORT


def show_review(review: Review) -> None:
    """The page ends with the decisions, so that each new one rewrites only that end."""
    with (review.folder / REPORT).open("r+b") as file:
        with mmap.mmap(file.fileno(), 0) as content:
            start = content.rfind(_REVIEW.encode())
        if start >= 0:  # A page of release 0.1.0 has no place for them, until its run is repeated.
            file.seek(start)
            file.write(_ending(review).encode())
            file.truncate()


def _ending(review: Review | None) -> str:
    decided, quality = (review.decided(), review.quality()) if review else ({}, None)
    states = {key: (own.decision, own.edited) for key, own in decided.items()}
    content = {"decided": states, "quality": quality and quality.to_dict()}
    return f"{_REVIEW}{_json(content)}</script>\n</body>\n</html>\n"


def _json(value: Any) -> str:
    # Without "<", no text can end the script element that holds it.
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def _sheet(sheet: Sheet, folder: Path, embedded: bool) -> dict[str, Any]:
    regions = [(str(r.id), r.label, r.box.to_list()) for r in sheet.regions]
    try:
        source, size = _picture(sheet.path, folder, embedded)
    except InputError:  # It has gone since it was labelled; its boxes still show.
        source, size = None, [max(r.box[side] for r in sheet.regions) for side in (2, 3)]
    masked = (own.outline for own in sheet.regions) if embedded and source else ()
    masks = [
        [[round(n) for n in p] for p in own.polygons((int(size[0]), int(size[1])))] if own else []
        for own in masked
    ]
    about: dict[str, Any] = {
        "masks": masks,
        "unboxed": [own.to_list() for own in sheet.unboxed.values()],
    }
    about |= {"name": sheet.name, "source": source, "size": size, "remark": sheet.remark}
    return {**about, "regions": regions, "entries": sheet.entries}


def _picture(path: Path, folder: Path, embedded: bool) -> tuple[str, Sequence[float]]:
    """A small upright JPEG's address, and the size of the picture that it was made from."""
    size = measure_image(path).size
    if embedded:
        return "data:image/jpeg;base64," + base64.b64encode(_thumbnail(path)).decode(), size
    found = path.stat()
    known = ascii((path.name, found.st_size, found.st_mtime_ns, found.st_ino))
    name = f"{REPORT_PICTURES}/{hashlib.sha256(known.encode()).hexdigest()[:24]}.jpg"
    if not (folder / name).exists():
        (folder / REPORT_PICTURES).mkdir(exist_ok=True)
        (draft := folder / REPORT_PICTURES / ".draft").write_bytes(_thumbnail(path))
        draft.replace(folder / name)
    return name, size


def _thumbnail(path: Path) -> bytes:
    image, small = read_image(path)[0], io.BytesIO()
    image.thumbnail((_SIDE, _SIDE))
    image.info.clear()
    image.save(small, "JPEG", quality=75)
    return small.getvalue()
