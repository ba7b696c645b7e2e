"""Contrastive Region Guidance over next-token distributions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from deixis.models.backbone import View


@dataclass(frozen=True)
class Contrast:
    """`view`, pushed away from what the model says about `against` with strength `alpha`.

    The logits of several views to push away from are averaged.
    """

    view: View
    against: View | tuple[View, ...]
    alpha: float = 1.0


def views_of(source: View | Contrast) -> list[View]:
    """The views that must run: the first alone without guidance."""
    if isinstance(source, View):
        return [source]
    against = source.against if isinstance(source.against, tuple) else (source.against,)
    return [source.view, *against] if source.alpha else [source.view]


def distribution(
    source: View | Contrast, logits: Sequence[torch.Tensor], cutoff: float = 0.0
) -> torch.Tensor:
    """A source's log-probabilities, from the logits of each of its `views_of`."""
    plain, *against = logits
    if isinstance(source, View) or not against:
        return guide(plain, plain, 0.0, cutoff) if cutoff else plain.log_softmax(-1)
    return guide(plain, torch.stack(against).mean(0), source.alpha, cutoff)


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
