"""The edited pictures that a model is shown. Each takes an RGB image and areas in its pixels."""

from PIL import Image, ImageDraw, ImageOps

from deixis.core.boxes import Box, Size
from deixis.imaging.masks import Area, Mask, box_of, enclosing

# Whole-image views are shrunk to this, so that a model with native resolution does not spend
# thousands of tokens on each view of a phone photograph.
MAX_SIDE = 1024
DETAIL_SIDE = 2048
# Small crops are enlarged to this, so that such a model spends more than a few tokens on them.
CROP_SIDE = 512
CROP_MARGIN = 0.04
# A sliver is widened with its surroundings, as processors distort or refuse extreme shapes.
CROP_ASPECT = 3


def whole(image: Image.Image, *, side: int = MAX_SIDE) -> Image.Image:
    """The image, at most `side` long."""
    return _resized(image, min(max(image.size), side))


def blackout(image: Image.Image, *areas: Area, side: int = MAX_SIDE) -> Image.Image:
    """`whole` with each area painted black: CRG's mask(I, b)."""
    view = whole(image, side=side)
    view.paste("black", mask=stencil(image.size, view.size, *areas))
    return view


def isolate(image: Image.Image, *areas: Area, side: int = MAX_SIDE) -> Image.Image:
    """`whole` with everything but the areas painted black."""
    return _on_black(whole(image, side=side), image.size, areas)


def crop(image: Image.Image, *areas: Area) -> Image.Image:
    """The box around the areas with a thin margin, between `CROP_SIDE` and `MAX_SIDE` long."""
    box = enclosing(areas)
    half_width = max(box.width, box.height / CROP_ASPECT) * (0.5 + CROP_MARGIN)
    half_height = max(box.height, box.width / CROP_ASPECT) * (0.5 + CROP_MARGIN)
    grown = Box(
        box.cx - half_width, box.cy - half_height, box.cx + half_width, box.cy + half_height
    )
    view = image.crop(grown.clipped(image.size).pixels())
    return _resized(view, min(max(*view.size, CROP_SIDE), MAX_SIDE))


def crop_without(image: Image.Image, area: Area, *others: Area) -> Image.Image:
    """`crop` of one area, with the others painted grey."""
    painted = image.copy()
    painted.paste("gray", mask=stencil(image.size, image.size, *others))
    return crop(painted, area)


def cutout(image: Image.Image, *areas: Area) -> Image.Image:
    """`crop` with what lies between the areas, or around a mask, painted black."""
    return crop(_on_black(image, image.size, areas), *areas)


CLOSE_UPS = (crop, crop_without, cutout)
"""The views that show a part of the image, and so need no detail."""


def square(image: Image.Image) -> Image.Image:
    """The image padded with grey to a square, which a centre crop leaves whole."""
    side = max(image.size)
    return ImageOps.pad(image, (side, side), color=(127, 127, 127))


def in_view(area: Area, image: Size, view: Size) -> Box:
    """The area's box in the pixels of a view that shows the whole image."""
    return box_of(area).scaled(view[0] / image[0], view[1] / image[1])


def stencil(image: Size, view: Size, *areas: Area) -> Image.Image:
    """A one-bit picture of a view's size that is set in the areas, which are in `image` pixels."""
    result = Image.new("1", view)
    for area in areas:
        x1, y1, x2, y2 = in_view(area, image, view).pixels()
        if isinstance(area, Mask):
            result.paste(1, (x1, y1), area.stencil().resize((x2 - x1, y2 - y1)))
        else:
            ImageDraw.Draw(result).rectangle((x1, y1, x2 - 1, y2 - 1), fill=1)
    return result


def _on_black(view: Image.Image, size: Size, areas: tuple[Area, ...]) -> Image.Image:
    return Image.composite(view, Image.new("RGB", view.size), stencil(size, view.size, *areas))


def _resized(image: Image.Image, longest: int) -> Image.Image:
    scale = longest / max(image.size)
    width, height = (max(round(side * scale), 1) for side in image.size)
    return image.resize((width, height), Image.Resampling.BICUBIC)
