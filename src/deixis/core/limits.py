"""Bounds on one request, and the checks that run before any model is loaded."""

from collections.abc import Iterable, Sequence

from deixis.core.boxes import Box, BoxLike, Size
from deixis.core.errors import InputError
from deixis.core.records import Region

MAX_TEXT = 1000
"""Characters in an expression."""
MAX_BOXES = 1000
"""Boxes in one image."""


def check_text(text: str) -> str:
    """The text with its white space folded, and without invisible characters."""
    if not isinstance(text, str) or not any(char.isalnum() for char in text):
        raise InputError('the text is empty; say what to find, such as "the player in blue"')
    if len(text) > MAX_TEXT:
        raise InputError(f"the text has {len(text)} characters; shorten it to {MAX_TEXT}")
    if any("\ud800" <= char <= "\udfff" for char in text):
        raise InputError("the text holds bytes that are not valid Unicode; write it as UTF-8")
    return " ".join("".join(c for c in text if c.isprintable() or c.isspace()).split())


def check_count(count: int) -> None:
    if count > MAX_BOXES:
        raise InputError(f"{count} boxes in one image; give at most {MAX_BOXES}")


def check_regions(
    boxes: Iterable[BoxLike] | None, labels: Sequence[str | None] | None, size: Size
) -> list[Region] | None:
    """A user's boxes as regions of a picture, numbered from 1. None stays None."""
    if boxes is None:
        if labels:
            raise InputError("labels were given without boxes; give a box for each label")
        return None
    boxes = list(boxes)
    check_count(len(boxes))
    if labels is None:
        labels = [None] * len(boxes)
    if isinstance(labels, str) or len(labels) != len(boxes):
        raise InputError(f"the labels do not match the {len(boxes)} boxes; give one for each box")
    return [
        Region(number, Box.parse(box).inside(size), None if label is None else str(label))
        for number, (box, label) in enumerate(zip(boxes, labels, strict=True), 1)
    ]
