"""What the pixels say about color: a second opinion that costs no model."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from deixis.core.boxes import Box

# Hue in degrees, saturation and value, each as (from, to). The ranges overlap on purpose: they
# tell which names a pixel could bear under ordinary light, not which one it has.
_RANGES = {
    "black": ((0, 360), (0, 1), (0, 0.25)),
    "white": ((0, 360), (0, 0.25), (0.55, 1)),
    "gray": ((0, 360), (0, 0.25), (0.2, 0.85)),
    "silver": ((0, 360), (0, 0.25), (0.3, 1)),
    "brown": ((0, 50), (0.2, 1), (0.1, 0.9)),
    "tan": ((15, 60), (0.12, 0.7), (0.4, 1)),
    "red": ((330, 18), (0.4, 1), (0.15, 1)),
    "orange": ((8, 45), (0.45, 1), (0.4, 1)),
    "yellow": ((35, 75), (0.3, 1), (0.4, 1)),
    "green": ((55, 190), (0.15, 1), (0.1, 1)),
    "blue": ((170, 260), (0.15, 1), (0.1, 1)),
    "purple": ((240, 335), (0.12, 1), (0.1, 1)),
    "pink": ((290, 15), (0.12, 0.9), (0.35, 1)),
}
COLORS = tuple(_RANGES)


def color_shares(
    image: Image.Image, box: Box, own: NDArray[np.bool_] | None = None
) -> dict[str, float]:
    """For each color name, the share of the box's pixels, or of its `own`, that could bear it."""
    sample = image.resize((48, 48), Image.Resampling.NEAREST, box=box)
    pixels = np.asarray(sample.convert("HSV")).reshape(-1, 3) / 255
    if own is not None:
        chosen = np.asarray(Image.fromarray(own).resize(sample.size)).ravel()
        pixels = pixels[chosen] if chosen.any() else pixels
    hue, saturation, value = pixels.T
    shares = {}
    for name, ((start, end), (pale, vivid), (dark, bright)) in _RANGES.items():
        span = (end - start) % 360 or 360
        fits = (hue * 360 - start) % 360 <= span
        fits &= (pale <= saturation) & (saturation <= vivid) & (dark <= value) & (value <= bright)
        shares[name] = float(fits.mean())
    return shares


def is_monochrome(image: Image.Image) -> bool:
    """True of grey and sepia pictures, whose faint tint follows from brightness alone.

    A speck of color, such as a logo, does not count.
    """
    pixels = np.asarray(image.resize((128, 128), Image.Resampling.NEAREST), dtype=float).reshape(
        -1, 3
    )
    brightness = pixels.mean(axis=1)
    tint = pixels - brightness[:, None]
    band = (brightness // 8).astype(int)
    usual = np.array([np.bincount(band, channel) for channel in tint.T]).T
    unexplained = tint - usual[band] / np.bincount(band)[band, None]
    strength, noise = (np.percentile(np.abs(part).max(axis=1), 99) for part in (tint, unexplained))
    return bool(strength < 10 or (strength < 40 and noise < 6))


def is_mostly_grey(image: Image.Image) -> bool:
    """True also of a grey photograph in which one thing was left in color.

    Its middle tones are exactly neutral, as real walls never are, and of many shades, as a drawn
    background is not.
    """
    sample = image.resize((128, 128), Image.Resampling.NEAREST)
    pixels = np.asarray(sample, dtype=int).reshape(-1, 3)
    middle = pixels[(pixels.max(axis=1) > 30) & (pixels.min(axis=1) < 225)]
    neutral = middle[np.ptp(middle, axis=1) <= 2, 0]
    return len(neutral) >= max(0.6 * len(middle), 0.15 * len(pixels)) and len({*neutral}) >= 64
