"""The edited pictures that a model is shown. Each takes an RGB image and a box in its pixels."""

from PIL import Image, ImageOps

from deixis.core.boxes import Box

# Whole-image views are shrunk to this, so that a model with native resolution does not spend
# thousands of tokens on each view of a phone photograph.
MAX_SIDE = 1024
# Small crops are enlarged to this, so that such a model spends more than a few tokens on them.
CROP_SIDE = 512
CROP_MARGIN = 0.04
# A sliver is widened with its surroundings, as processors distort or refuse extreme shapes.
CROP_ASPECT = 3


def whole(image: Image.Image) -> Image.Image:
    """The image, at most `MAX_SIDE` long."""
    return _resized(image, min(max(image.size), MAX_SIDE))


def blackout(image: Image.Image, box: Box) -> Image.Image:
    """`whole` with the box painted black: CRG's mask(I, b)."""
    view = whole(image)
    view.paste("black", _in_view(box, image, view))
    return view


def isolate(image: Image.Image, box: Box) -> Image.Image:
    """`whole` with everything but the box painted black."""
    full = whole(image)
    region = _in_view(box, image, full)
    view = Image.new("RGB", full.size)
    view.paste(full.crop(region), region)
    return view


def crop(image: Image.Image, box: Box) -> Image.Image:
    """The box with a thin margin, between `CROP_SIDE` and `MAX_SIDE` long."""
    half_width = max(box.width, box.height / CROP_ASPECT) * (0.5 + CROP_MARGIN)
    half_height = max(box.height, box.width / CROP_ASPECT) * (0.5 + CROP_MARGIN)
    grown = Box(
        box.cx - half_width, box.cy - half_height, box.cx + half_width, box.cy + half_height
    )
    view = image.crop(grown.clipped(image.size).pixels())
    return _resized(view, min(max(*view.size, CROP_SIDE), MAX_SIDE))


def square(image: Image.Image) -> Image.Image:
    """The image padded with grey to a square, which a centre crop leaves whole."""
    side = max(image.size)
    return ImageOps.pad(image, (side, side), color=(127, 127, 127))


def _resized(image: Image.Image, longest: int) -> Image.Image:
    scale = longest / max(image.size)
    width, height = (max(round(side * scale), 1) for side in image.size)
    return image.resize((width, height), Image.Resampling.BICUBIC)


def _in_view(box: Box, image: Image.Image, view: Image.Image) -> tuple[int, int, int, int]:
    return box.scaled(view.width / image.width, view.height / image.height).pixels()
