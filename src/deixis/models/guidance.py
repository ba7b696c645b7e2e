"""Contrastive Region Guidance over next-token distributions."""

import math
from dataclasses import dataclass

import torch

from deixis.models.backbone import View


@dataclass(frozen=True)
class Contrast:
    """`view`, pushed away from what the model says about `against` with strength `alpha`."""

    view: View
    against: View
    alpha: float = 1.0


def views_of(source: View | Contrast) -> list[View]:
    """The views that must run: one without guidance, two with it."""
    if isinstance(source, View):
        return [source]
    return [source.view, source.against] if source.alpha else [source.view]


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
