"""SigLIP, CLIP and their like, which compare one vector for a picture with one for a text."""

import threading
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from cachetools import LRUCache
from numpy.typing import NDArray
from PIL import Image
from transformers import AutoImageProcessor, AutoModel, AutoProcessor, PreTrainedTokenizerFast

from deixis.core.errors import InputError
from deixis.core.stopping import stop_if_abandoned
from deixis.models.allocator import return_free_memory
from deixis.models.hardware import is_a_cpu_with_bfloat16, pick_device, tell_placement
from deixis.models.loading import loading, pretrained, weights
from deixis.models.local.packing import in_bfloat16

Vectors = NDArray[np.float32]
"""Rows of length one."""

_KEPT_TEXTS = 20_000
_GPU_BATCH = 64
_SIGLIP2_WORDS = 256_000


def _processor(name: str, config: Any) -> Any:
    """SigLIP 2's tokenizer is read as it is stored. Its own class takes seconds to rebuild it."""
    if getattr(getattr(config, "text_config", None), "vocab_size", 0) != _SIGLIP2_WORDS:
        return pretrained(AutoProcessor, name)
    return SimpleNamespace(
        image_processor=pretrained(AutoImageProcessor, name),
        tokenizer=pretrained(PreTrainedTokenizerFast, name),
    )


class DualEncoder:
    def __init__(self, model: Any, processor: Any) -> None:
        if not (hasattr(model, "get_text_features") and hasattr(model, "get_image_features")):
            raise ValueError(f"{type(model).__name__} is not a dual encoder")
        self._model = model
        self._processor = processor
        self._max_length: int = model.config.text_config.max_position_embeddings
        # Alone in its batch, a text gets the same vector whatever a run has read before it.
        self._batch = 1 if model.device.type == "cpu" else _GPU_BATCH
        self._texts: LRUCache[str, Vectors] = LRUCache(_KEPT_TEXTS)
        self._lock = threading.Lock()

    @classmethod
    def load(cls, name: str, device: str | None, exact: bool = True) -> "DualEncoder":
        """Unless it is to be `exact`, a CPU that has bfloat16 multiplies in that."""
        place = pick_device(device)
        halved = not exact and is_a_cpu_with_bfloat16(place)
        with loading(name, "check the name and the network"):
            model = weights(AutoModel, name, dtype=torch.float32)
            if halved:
                in_bfloat16(model)
            encoder = cls(model.to(place), _processor(name, model.config))
        return_free_memory()
        tell_placement(name, place, torch.bfloat16 if halved else torch.float32)
        return encoder

    def pictures(self, images: Sequence[Image.Image]) -> Vectors:
        found: list[Vectors] = []
        for start in range(0, len(images), self._batch):
            some = list(images[start : start + self._batch])
            pixels = self._processor.image_processor(images=some, return_tensors="pt")
            with self._lock:
                found.extend(self._vectors(self._model.get_image_features, pixels))
        return np.array(found)

    def texts(self, texts: Sequence[str]) -> Vectors:
        """What the model cannot read of a long text is cut off."""
        with self._lock:
            found = {text: self._texts[text] for text in texts if text in self._texts}
            new = [text for text in dict.fromkeys(texts) if text not in found]
            for some in (new[at : at + self._batch] for at in range(0, len(new), self._batch)):
                # SigLIP pools at the last slot, so it needs the padding that it was trained with.
                words = self._processor.tokenizer(
                    some,
                    padding="max_length",
                    truncation=True,
                    max_length=self._max_length,
                    return_tensors="pt",
                )
                vectors = self._vectors(self._model.get_text_features, words)
                found.update(zip(some, vectors, strict=True))
            self._texts.update({text: found[text] for text in new})
        return np.array([found[text] for text in texts])

    def score(self, image: Image.Image, texts: Sequence[str]) -> list[float]:
        """The cosine between the picture and each whole text."""
        longest = max(map(len, self._processor.tokenizer(list(texts))["input_ids"]))
        if longest > self._max_length:
            raise InputError(
                f"a text has {longest} tokens, and the dual encoder reads {self._max_length}"
            )
        cosines: list[float] = (self.texts(texts) @ self.pictures([image])[0]).tolist()
        return cosines

    @torch.inference_mode()
    def _vectors(self, tower: Any, inputs: Any) -> Vectors:
        stop_if_abandoned()
        pooled = tower(**inputs.to(self._model.device)).pooler_output
        # FLAVA projects every token, and was trained to compare the first.
        pooled = pooled[:, 0] if pooled.ndim == 3 else pooled
        return torch.nn.functional.normalize(pooled.float(), dim=-1).cpu().numpy()
