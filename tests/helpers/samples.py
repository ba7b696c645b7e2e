"""Pictures and texts for the tiny models, and where the project's files are."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from deixis.models.protocol import Turn

ROOT = Path(__file__).parents[2]
TURNS = [
    Turn("What color is the shirt?", "The shirt is", "red"),
    Turn("Answer yes or no.", text="Yes"),
    Turn("What color is the shirt?", "The shirt is", "dark blue and green"),
    Turn("Describe the picture.", text="a dog on the left"),
    Turn("What color is the shirt?", "The shirt is", "dark blue"),
    Turn("Answer yes or no.", text="No"),
    Turn("What color is the shirt?", "The shirt is", "red"),
]


def noise(width, height, seed=0):
    pixels = np.random.default_rng(seed).integers(0, 256, (height // 4, width // 4, 3), np.uint8)
    return Image.fromarray(pixels).resize((width, height), Image.Resampling.NEAREST)


def assert_close(got, expected):
    for ours, theirs in zip(got, expected, strict=True):
        assert ours == pytest.approx(theirs, abs=2e-4)


def lined(size, color="black"):
    """A picture of one color with thin gray lines, so that no box on it is blank."""
    image = Image.new("RGB", size, color)
    for y in range(0, size[1], 8):
        image.paste("gray", (0, y, size[0], y + 1))
    return image
