"""The CRG paper's ways to rank boxes for a text, exactly as it has them."""

from collections.abc import Sequence

from deixis.core.boxes import Box
from deixis.facts.geometry import Floats
from deixis.facts.scorer import ImageScorer
from deixis.imaging import overlays, views
from deixis.language.statements import CAPTION_PROMPT, STEM
from deixis.models.protocol import Contrast, Turn


def contrast(
    scorer: ImageScorer, texts: Sequence[str], boxes: Sequence[Box], equation: int, alpha: float
) -> Floats:
    """The CRG paper's score of each box, up to a constant for each text: (texts, boxes).

    Eq. 2's score is (1 + alpha) log p(text | image) - alpha log p(text | masked image). Its first
    term is the same for all boxes, so the unmasked image is never run.
    """
    turns = [Turn(CAPTION_PROMPT, STEM, text) for text in texts]
    masked = scorer.views(views.blackout, boxes)
    if equation == 2:
        return -alpha * scorer.likelihoods(masked, turns).T
    return scorer.likelihoods([Contrast(scorer.whole, view, alpha) for view in masked], turns).T


def outlined(scorer: ImageScorer, texts: Sequence[str], boxes: Sequence[Box]) -> Floats:
    """The paper's baseline: each text's likelihood with the box drawn in, as (texts, boxes)."""
    turns = [Turn(CAPTION_PROMPT, STEM, text) for text in texts]
    return scorer.likelihoods(scorer.views(overlays.outline, boxes), turns).T
