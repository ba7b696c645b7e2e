"""Pictures of flat shapes, and stand-ins for models that see their colors without fail."""

from collections import Counter

import numpy as np
import torch
from PIL import Image, ImageColor, ImageDraw

from deixis import Box
from deixis.core.options import DEFAULT_MODEL
from deixis.core.outlines import Outline
from deixis.core.regions import Region
from deixis.facts.scorer import ImageScorer
from deixis.models.local.backbone import View
from deixis.models.model_set import ModelSet

PAINTS = ("red", "blue", "green", "yellow")


def paint_of(image):
    counts = Counter({rgb: n for n, rgb in image.getcolors(image.width * image.height)})
    return max(PAINTS, key=lambda name: counts[ImageColor.getrgb(name)])


class Sighted:
    """Both a model and a dual encoder. It believes a text if that names the commonest paint."""

    view_bytes = 2**20

    def __init__(self):
        self.work, self._paints, self.also_true = Counter(), {}, ()

    def encode(self, images, detail, side):
        views = [View(torch.zeros(1), {}, torch.zeros(1)) for _ in images]
        self._paints |= {v.key: paint_of(image) for v, image in zip(views, images, strict=True)}
        self.work["views"] += len(images)
        return views

    def score(self, sources, turns):
        self.work["scores"] += len(sources) * len(turns)
        return [[[self._nats(self._paints[view.key], t)] for t in turns] for view in sources]

    def _nats(self, paint, turn):
        true = any(word in f"{turn.prompt} {turn.text}" for word in (paint, *self.also_true))
        return -0.01 if true != (turn.text == "No") else -9.0

    def generate(self, requests, decoding):
        self.work["answers"] += len(requests)
        forms = {"is wearing": "a {} shirt.", "": "{}."}
        return [
            next(f for end, f in forms.items() if t.stem.endswith(end)).format(self._paints[v.key])
            for v, t in requests
        ]

    def pictures(self, images):
        return np.array([[1, *(name == paint_of(image) for name in PAINTS)] for image in images])

    def texts(self, texts):
        def row(text):
            named = np.array([name in text.split() for name in PAINTS])
            return [
                0.1 + 0.05 * any(w in text for w in self.also_true),
                *(0.1 * named - 0.05 * named.any()),
            ]

        return np.array([row(text.strip(".")) for text in texts])


def scene(*things, size=(900, 500), masks=False):
    """From (label, paint, box) for each thing, the last on top. Returns a scorer and regions."""
    image, regions, sighted = Image.new("RGB", size, (200, 180, 160)), [], Sighted()
    for number, (label, paint, (x1, y1, x2, y2)) in enumerate(things):
        ImageDraw.Draw(image).rectangle((x1, y1, x2, y2), paint)
        outline = Outline.of_polygons([(x1, y1), (x2, y1), (x2, y2), (x1, y2)]) if masks else None
        regions.append(Region(number, Box(x1, y1, x2, y2), label, outline=outline))
    models = ModelSet(DEFAULT_MODEL, None, "./none", None, None)
    models.engine = models.encoder = lambda *_, **__: sighted
    return ImageScorer(image, models), regions
