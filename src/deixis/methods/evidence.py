"""What speaks for each candidate box, and how the listener weighs it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deixis.core import overlays, views
from deixis.core.boxes import Box, Size
from deixis.methods import geometry, nouns
from deixis.methods.gallery import Gallery, softmax
from deixis.methods.geometry import Floats
from deixis.methods.positions import Cue
from deixis.models.engine import Contrast, Turn

CAPTION_PROMPT = "Provide a one-sentence caption for the provided image."
STEM = "In this image we can see"

# A box whose looks score within this many nats of the best is counted in full by "the leftmost".
_COUNTED_WITHIN = 1.5


class Weights(NamedTuple):
    """Nats for each unit of evidence. `benchmarks/listener.py` fits them."""

    contrast: float
    crop: float
    lean: float
    order: float
    size: float


WEIGHTS = Weights(contrast=0.09, crop=0.54, lean=4.12, order=0.68, size=1.10)


def contrast(
    gallery: Gallery, texts: Sequence[str], boxes: Sequence[Box], equation: int, alpha: float
) -> Floats:
    """The CRG paper's score of each box, up to a constant for each text: (texts, boxes).

    Eq. 2's score is (1 + alpha) log p(text | image) - alpha log p(text | masked image). Its first
    term is the same for all boxes, so the unmasked image is never run.
    """
    turns = [Turn(CAPTION_PROMPT, STEM, text) for text in texts]
    masked = gallery.views(views.blackout, boxes)
    if equation == 2:
        return -alpha * gallery.likelihoods(masked, turns).T
    return gallery.likelihoods([Contrast(gallery.whole, view, alpha) for view in masked], turns).T


def outlined(gallery: Gallery, texts: Sequence[str], boxes: Sequence[Box]) -> Floats:
    """The paper's baseline: each text's likelihood with the box drawn in, as (texts, boxes)."""
    turns = [Turn(CAPTION_PROMPT, STEM, text) for text in texts]
    return gallery.likelihoods(gallery.views(overlays.outline, boxes), turns).T


def says_more(phrase: str, labels: Sequence[str | None]) -> bool:
    """Whether the model has anything to judge: "the dog" tells nothing about boxes of dogs."""
    bare = nouns.without_article(phrase)
    return bare not in ("", "the", "one") and any(nouns.spoken(label) != bare for label in labels)


def looks(gallery: Gallery, phrases: Sequence[str], boxes: Sequence[Box]) -> Floats:
    """The model's two opinions of each box, in the order of `Weights`: (phrases, boxes, 2).

    The first is CRG's contrast, sharpened: the box alone against the image without it. The second
    is the likelihood given the crop.
    """
    bare = [nouns.without_article(phrase) for phrase in phrases]
    # The article goes into the stem, where its own likelihood adds no noise.
    turns = [Turn(CAPTION_PROMPT, f"{STEM} {nouns.article(phrase)}", phrase) for phrase in bare]
    alone, without, cropped = (
        gallery.likelihoods(gallery.views(edit, boxes), turns).T
        for edit in (views.isolate, views.blackout, views.crop)
    )
    return np.stack([alone - without, cropped], axis=-1)


def presence(gallery: Gallery, phrases: Sequence[str], box: Box) -> Floats:
    """The model's belief that the box shows the head noun of each phrase.

    The rest of a phrase often tells of things outside the box. A tight crop can be hard to
    recognise and a small box hard to see, so the better of two views counts.
    """
    heads = [nouns.bare_noun(phrase) or "thing" for phrase in phrases]
    questions = [f"Is there {nouns.article(head)} {head} in the image?" for head in heads]
    shown = [gallery.views(edit, [box])[0] for edit in (views.crop, views.isolate)]
    beliefs: Floats = gallery.agree(shown, questions).max(axis=0)
    return beliefs


def weigh(
    seen: Floats, cues: Sequence[Cue], boxes: Sequence[Box], size: Size, weights: Weights = WEIGHTS
) -> Floats:
    """A probability for each box, from one phrase's row of `looks` and its cues."""
    scores: Floats = seen @ np.array(weights[:2])
    counts = np.exp(np.minimum(scores - scores.max() + _COUNTED_WITHIN, 0))
    for cue in cues:
        scores = scores + weights.lean * geometry.lean(boxes, size, cue)
        scores = scores + weights.order * geometry.in_order(boxes, size, cue, counts)
    return softmax(scores + weights.size * np.log([box.area for box in boxes]))
