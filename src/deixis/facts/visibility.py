"""What must show of an object for it to be described."""

import math

from PIL import Image, ImageStat

from deixis.core.boxes import Box
from deixis.core.errors import Refusal
from deixis.core.regions import Region

# Below these sizes in pixels a crop shows too little for the model to be believed.
MIN_SIDE = 16
MIN_AREA = 32 * 32
# Smaller objects are left to geometry and the dual encoder, down to these sizes.
MIN_PLACED_SIDE = 8
MIN_PLACED_AREA = 16 * 16
_DETAILED = 128
TOO_SMALL = Refusal("it is too small to describe")
A_CROWD = Refusal("it is a crowd, not one object")
BLANK = Refusal("its box shows nothing but one flat color")
# Levels of 255 that compression alone can spread a flat color over.
_FLAT = 4
# A flat shape that fills its box shows by its outline, which lies in this margin of pixels.
_OUTLINE = 3


def is_visible(region: Region) -> bool:
    return not region.crowd and _is_at_least(region.box, MIN_SIDE, MIN_AREA)


def is_legible(region: Region) -> bool:
    return _is_at_least(region.box, MIN_PLACED_SIDE, MIN_PLACED_AREA)


def _is_at_least(box: Box, side: int, area: int) -> bool:
    width, height = box.x2 - box.x1, box.y2 - box.y1
    return width >= side <= height and width * height >= area


def is_placeable(region: Region) -> bool:
    return not region.crowd and is_legible(region)


def smallness(box: Box) -> float:
    """0 for a box that shows detail, and the more the fewer pixels it has."""
    return max(math.log(_DETAILED / math.sqrt(box.area)), 0)


def is_blank(image: Image.Image, box: Box) -> bool:
    around = Box(box.x1 - _OUTLINE, box.y1 - _OUTLINE, box.x2 + _OUTLINE, box.y2 + _OUTLINE)
    extremes = ImageStat.Stat(image.crop(around.clipped(image.size).pixels())).extrema
    return all(high - low <= _FLAT for low, high in extremes)
