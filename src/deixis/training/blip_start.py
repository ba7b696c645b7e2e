"""A BLIP captioner to start from: a checkpoint of BLIP, or one put together from ViT and BERT."""

import copy
from typing import Any, NamedTuple

import torch
import transformers as hf

from deixis.models.loading import loading, pretrained, weights

_SHAPE = (
    "hidden_size",
    "intermediate_size",
    "num_hidden_layers",
    "num_attention_heads",
    "layer_norm_eps",
    "hidden_act",
)
_VIT_LAYERS = {
    "self_attn.projection": "attention.o_proj",
    "layer_norm1": "layernorm_before",
    "layer_norm2": "layernorm_after",
    "mlp.fc1": "mlp.fc1",
    "mlp.fc2": "mlp.fc2",
}


class Start(NamedTuple):
    captioner: Any
    processor: Any
    retriever: Any = None
    """A checkpoint for retrieval also has the text encoder and the heads."""


def from_blip(name: str) -> Start:
    with loading(name, "give --model a checkpoint of BLIP for captioning or retrieval"):
        config, processor = pretrained(hf.AutoConfig, name), pretrained(hf.AutoProcessor, name)
        if "BlipForImageTextRetrieval" not in (config.architectures or ()):
            return Start(
                weights(hf.BlipForConditionalGeneration, name, dtype=torch.float32), processor
            )
        retriever = weights(hf.BlipForImageTextRetrieval, name, dtype=torch.float32)
        captioner = hf.BlipForConditionalGeneration(copy.deepcopy(config))
        captioner.vision_model.load_state_dict(retriever.vision_model.state_dict())
        captioner.text_decoder.bert.load_state_dict(retriever.text_encoder.state_dict())
        return Start(captioner, processor, retriever)


def from_parts(vision: str, text: str) -> Start:
    """Only the cross-attention, and the two tokens that tell the text model its role, are new."""
    with loading(vision, "give --vision a ViT"):
        vit = _of_kind(hf.ViTModel, vision, "vit", add_pooling_layer=False)
        pictures = pretrained(hf.AutoImageProcessor, vision)
    with loading(text, "give --text a BERT"):
        bert, tokenizer = (
            _of_kind(hf.BertForMaskedLM, text, "bert"),
            pretrained(hf.AutoTokenizer, text),
        )
    words = bert.config.vocab_size
    tokenizer.add_special_tokens({"bos_token": "[DEC]"})
    tokenizer.add_tokens(["[ENC]"], special_tokens=True)
    tokens = {"pad_token_id": tokenizer.pad_token_id, "sep_token_id": tokenizer.sep_token_id}
    config = hf.BlipConfig(
        text_config=_copied(bert.config, "max_position_embeddings")
        | {"vocab_size": words + 2, "bos_token_id": words, **tokens},
        vision_config=_copied(vit.config, "image_size", "patch_size", "initializer_range"),
    )
    captioner = hf.BlipForConditionalGeneration(config)
    captioner.vision_model.load_state_dict(_vision_weights(vit))
    captioner.text_decoder.load_state_dict(
        _text_weights(bert, tokenizer.cls_token_id), strict=False
    )
    colors = {"image_mean": pictures.image_mean, "image_std": pictures.image_std}
    return Start(captioner, hf.BlipProcessor(hf.BlipImageProcessor(**colors), tokenizer))


def resize(start: Start, side: int) -> None:
    """Make the model and its processor take pictures of this side."""
    embeddings = start.captioner.vision_model.embeddings
    count = (side // embeddings.patch_size) ** 2 + 1
    shape = torch.empty(1, count, embeddings.embed_dim)
    table = embeddings.interpolate_pos_encoding(shape, side, side).detach().clone()
    embeddings.position_embedding = torch.nn.Parameter(table)
    for config in (start.captioner.config.vision_config, start.captioner.vision_model.config):
        config.image_size = side
    start.processor.image_processor.size = hf.BlipImageProcessor(size=side).size


def _of_kind(kind: Any, name: str, model_type: str, **options: Any) -> Any:
    if (found := pretrained(hf.AutoConfig, name).model_type) != model_type:
        raise ValueError(f"it is a {found} model")
    return weights(kind, name, dtype=torch.float32, **options)


def _copied(config: Any, *more: str) -> dict[str, Any]:
    return {name: getattr(config, name) for name in (*_SHAPE, *more)}


def _vision_weights(vit: Any) -> dict[str, torch.Tensor]:
    given = vit.state_dict()
    found = {
        "embeddings.class_embedding": given["embeddings.cls_token"],
        "embeddings.position_embedding": given["embeddings.position_embeddings"],
    }
    for part in ("weight", "bias"):
        patches = given[f"embeddings.patch_embeddings.projection.{part}"]
        found[f"embeddings.patch_embedding.{part}"] = patches
        found[f"post_layernorm.{part}"] = given[f"layernorm.{part}"]
        for layer in (f"layers.{number}" for number in range(vit.config.num_hidden_layers)):
            fused = torch.cat([given[f"{layer}.attention.{role}_proj.{part}"] for role in "qkv"])
            found[f"encoder.{layer}.self_attn.qkv.{part}"] = fused
            for ours, theirs in _VIT_LAYERS.items():
                found[f"encoder.{layer}.{ours}.{part}"] = given[f"{layer}.{theirs}.{part}"]
    return found


def _text_weights(bert: Any, cls_token: int) -> dict[str, torch.Tensor]:
    found = dict(bert.state_dict())
    # BLIP has no token types, so the first one's row goes into every position.
    first_type = found.pop("bert.embeddings.token_type_embeddings.weight")[0]
    positions = "bert.embeddings.position_embeddings.weight"
    found[positions] = found[positions] + first_type
    for name, table in list(found.items()):
        if name.endswith(("word_embeddings.weight", "predictions.bias")) or ".decoder." in name:
            found[name] = torch.cat([table, table[[cls_token, cls_token]]])
    return found
