"""Contrastive Region Guidance over next-token distributions."""

import math
from collections.abc import Sequence

import torch

from deixis.models.local.backbone import View
from deixis.models.protocol import Contrast


def views_of(source: View | Contrast) -> list[View]:
    """The views that must run. Without guidance, those to push away from need not."""
    if isinstance(source, View):
        return [source]
    return [*_several(source.view), *(_several(source.against) if source.alpha else ())]


def distribution(
    source: View | Contrast, logits: Sequence[torch.Tensor], cutoff: float = 0.0
) -> torch.Tensor:
    """A source's log-probabilities, from the logits of each of its `views_of`."""
    if isinstance(source, View):
        return guide(logits[0], logits[0], 0.0, cutoff) if cutoff else logits[0].log_softmax(-1)
    shown = len(_several(source.view))
    plain, against = (
        torch.stack([*part]).mean(0) for part in (logits[:shown], logits[shown:] or logits)
    )
    return guide(plain, against, source.alpha, cutoff)


def guide(
    logits: torch.Tensor, against: torch.Tensor, alpha: float, cutoff: float = 0.0
) -> torch.Tensor:
    """Log-probabilities by Eq. 3 of the CRG paper. The last axis is the vocabulary.

    Tokens less than `cutoff` times as likely as the unguided favourite are ruled out, so that
    the contrast cannot promote nonsense. The paper has no cut-off.
    """
    guided = (1 + alpha) * logits - alpha * against
    if cutoff:
        floor = logits.amax(-1, keepdim=True) + math.log(cutoff)
        guided = guided.masked_fill(logits < floor, -math.inf)
    return guided.log_softmax(-1)


def _several(views: View | tuple[View, ...]) -> tuple[View, ...]:
    return views if isinstance(views, tuple) else (views,)
