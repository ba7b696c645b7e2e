"""SigLIP's layers in a CPU's narrow precisions. SmolVLM's and Gemma's towers are made of them too.

With bfloat16, everything between a norm and the residual stream stays in it. That halves the
traffic to memory, and moves a yes-or-no answer by less than a tenth of a nat.
"""

from typing import Any

import torch
from torch import nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

_ATTENTION = "deixis_by_head"
_CACHED = 2**19
_LAYERS = "SiglipEncoderLayer", "Idefics3EncoderLayer", "SmolVLMEncoderLayer"


def narrow(model: Any) -> None:
    """For a model whose linear layers are `Bfloat16Linear` or `Int8Linear`."""
    AttentionInterface.register(_ATTENTION, _by_head)
    AttentionMaskInterface.register(_ATTENTION, sdpa_mask)
    for layer in _layers(model):
        attention = layer.self_attn
        for inner in (attention.q_proj, attention.k_proj, attention.v_proj, layer.mlp.fc1):
            inner.stay_narrow()
        attention.config._attn_implementation = _ATTENTION


def use_plain_gelu(model: Any) -> None:
    """It is four times as fast as the tanh form, and differs by less than bfloat16 rounds."""
    for layer in _layers(model):
        if layer.mlp.config.hidden_act == "gelu_pytorch_tanh":
            layer.mlp.activation_fn = nn.GELU()


def _layers(model: Any) -> list[Any]:
    return [layer for layer in model.modules() if type(layer).__name__ in _LAYERS]


def _by_head(
    module: nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None,
    scaling: float,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    """A few heads at a time fit into the cache. On AMD, the fused kernel takes twice as long."""
    if mask is not None:
        return sdpa_attention_forward(module, query, key, value, mask, scaling=scaling, **options)
    step = max(_CACHED // query.shape[-2] ** 2, 1)
    rows = zip(
        *(own.flatten(0, 1).split(step) for own in (query * scaling, key, value)), strict=True
    )
    heads = torch.cat([(q @ k.mT).softmax(-1) @ v for q, k, v in rows])
    return heads.view_as(query).transpose(1, 2), None
