"""Fewer patches for the vision tower of SmolVLM and Idefics3, which is most of a view's cost.

The language model is given as many tokens as ever, by repeating the tower's outputs. It was trained
on no other number, and does worse with fewer.
"""

import math
from typing import Any

import torch
from torch import nn

_FAMILIES = "idefics3", "smolvlm"


def allow(model: Any) -> None:
    if model.config.model_type in _FAMILIES:
        vision = model.config.vision_config
        model.model.connector.register_forward_pre_hook(
            lambda _, given: (_repeated(given[0], vision.image_size // vision.patch_size),)
        )
        model.takes_small_views = True


def options(model: Any, side: int | None) -> dict[str, Any]:
    """For the model's processor. Without them it would first enlarge a picture to many tiles."""
    if not side or not getattr(model, "takes_small_views", False):
        return {}
    vision = model.config.vision_config
    size = {"longest_edge": min(side // vision.patch_size * vision.patch_size, vision.image_size)}
    return {"size": size, "max_image_size": size}


def _repeated(patches: torch.Tensor, side: int) -> torch.Tensor:
    if (own := math.isqrt(patches.shape[1])) == side:
        return patches
    grid = patches.unflatten(1, (own, own)).permute(0, 3, 1, 2)
    larger = nn.functional.interpolate(grid, (side, side), mode="nearest-exact")
    return larger.permute(0, 2, 3, 1).flatten(1, 2).contiguous()
