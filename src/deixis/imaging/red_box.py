"""How the aspect paper shows a speaker its target: a red box in the picture, and a prompt."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance
from scipy import ndimage

from deixis.core.aspects import Aspect, Aspects
from deixis.core.boxes import Box
from deixis.imaging import views

Strategy = Literal["annotated", "default", "all"]
"""The prompts of the paper's Table 2: each text's own aspects, none, or all four."""


@dataclass(frozen=True)
class RedBox:
    """A checkpoint records this, so that it is used as it was trained."""

    image_size: int | None = None
    """The side of the square that the picture is stretched to. None leaves that to the model."""
    prompts: Strategy = "annotated"
    plain_prompt: str = "Describe the red box inside the image:"
    aspect_prompt: str = "Describe the red box inside the image by {aspects}:"
    color: tuple[int, int, int] = (255, 0, 0)
    width: float = 1 / 96
    """Of the outline, as a share of the picture's longer side."""
    dim: float = 0.0
    """How far all that lies outside the box is darkened, from 0 (the paper's) to 1."""
    hint: str = ""
    """Goes before the prompt, with the box's class and side for `{plainly}`. The paper has none."""

    def prompt(self, aspects: Aspects, plainly: str = "") -> str:
        *first, last = {"default": (), "all": tuple(Aspect)}.get(self.prompts, aspects) or [""]
        listed = f"{', '.join(first)} and {last}" if first else last
        asked = self.aspect_prompt.replace("{aspects}", listed) if last else self.plain_prompt
        return self.hint.replace("{plainly}", plainly) + asked

    def canvas(self, image: Image.Image) -> Image.Image:
        """The picture at the model's size, with any red frame of its own turned grey."""
        side = self.image_size
        view = image.resize((side, side), Image.Resampling.BICUBIC) if side else views.whole(image)
        pixels = np.asarray(view, dtype=np.int16)
        red = (pixels[..., 0] > 150) & (pixels[..., 0] - pixels[..., 1:].max(-1) > 100)
        length, thickness = max(max(view.size) // 12, 8), 3 * self._width(view) + 1
        if red.sum() < 2 * length:
            return view
        # A frame has long strokes in both directions, and unlike a red bus it is thin.
        thin = red & ~_opened(red, thickness, thickness)
        across, down = _opened(thin, 1, length), _opened(thin, length, 1)
        if across.any() and down.any():
            view.paste("gray", mask=Image.fromarray(ndimage.maximum_filter(across | down, 3)))
        return view

    def mark(self, canvas: Image.Image, box: Box, size: tuple[int, int]) -> Image.Image:
        """A copy of the canvas with the outline. `box` is on a picture of `size`."""
        view = ImageEnhance.Brightness(canvas).enhance(1 - self.dim)
        x1, y1, x2, y2 = inside = views.in_view(box, size, view.size).pixels()
        view.paste(canvas.crop(inside), inside)
        corners = x1, y1, max(x2 - 1, x1), max(y2 - 1, y1)
        ImageDraw.Draw(view).rectangle(corners, outline=self.color, width=self._width(view))
        return view

    def _width(self, view: Image.Image) -> int:
        return max(round(self.width * max(view.size)), 1)


def _opened(mask: np.ndarray, height: int, width: int) -> np.ndarray:
    """The pixels that lie in a filled rectangle of this size."""
    return np.asarray(ndimage.grey_opening(mask, (height, width), mode="constant"))
