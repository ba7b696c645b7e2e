"""One picture that shows a strong model many objects: numbered boxes and their close-ups."""

import math
from collections.abc import Iterable, Mapping
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from deixis.core.boxes import Box, Size
from deixis.imaging.drawing import PALETTE, Mark, annotated

MOST = 18
"""Close-ups in one picture. Hosted models shrink a picture that is much larger than this one."""
_WIDTH, _HEIGHT = 1152, 864
_MARGIN = 1.2
_GAP = 4
_FEWEST_PIXELS = 32


def numbered(
    image: Image.Image, boxes: Mapping[int, Box], others: Iterable[Box] = ()
) -> Image.Image:
    """`others` get an outline, but no number and no close-up."""
    marks = [Mark(box, str(n), PALETTE[n % len(PALETTE)]) for n, box in boxes.items()]
    scene = outlined(image, [*(Mark(box, color=PALETTE[0]) for box in others), *marks])
    columns, side = _grid(len(boxes))
    sheet = Image.new("RGB", size_of(image.size, len(boxes)), "white")
    sheet.paste(scene)
    for place, mark in enumerate(marks):
        corner = place % columns * side, scene.height + _GAP + place // columns * side
        sheet.paste(_close_up(image, mark, side - _GAP), corner)
    return sheet


def outlined(image: Image.Image, marks: Iterable[Mark]) -> Image.Image:
    return annotated(image, marks, round(max(image.size) * _scale(image.size)))


def size_of(image: Size, count: int) -> Size:
    """Of the picture with so many close-ups."""
    columns, side = _grid(count)
    width, height = (max(round(own * _scale(image)), 1) for own in image)
    below = math.ceil(count / columns) * side + _GAP * bool(count)
    return max(width, min(count, columns) * side), height + below


def _scale(size: Size) -> float:
    return min(_WIDTH / size[0], _HEIGHT / size[1])


def _grid(count: int) -> tuple[int, int]:
    columns = 4 if count <= 8 else 6
    return columns, _WIDTH // columns


def _close_up(image: Image.Image, mark: Mark, side: int) -> Image.Image:
    box = mark.box
    half = max(box.width, box.height, _FEWEST_PIXELS) * _MARGIN / 2
    seen = Box(box.cx - half, box.cy - half, box.cx + half, box.cy + half).clipped(image.size)
    scale = side / max(seen.width, seen.height)
    size = max(round(seen.width * scale), 1), max(round(seen.height * scale), 1)
    view = image.resize(size, Image.Resampling.BICUBIC, seen, reducing_gap=2)
    draw = ImageDraw.Draw(view)
    inner = Box(box.x1 - seen.x1, box.y1 - seen.y1, box.x2 - seen.x1, box.y2 - seen.y1)
    draw.rectangle(inner.scaled(scale, scale), outline=mark.color)
    draw.rectangle(draw.textbbox((3, 0), mark.caption, _font(), stroke_width=3), mark.color)
    draw.text((3, 0), mark.caption, "white", _font())
    return view


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(22)
