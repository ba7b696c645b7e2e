"""SigLIP, CLIP and their like, which compare one vector for a picture with one for a text."""

from collections.abc import Sequence
from functools import partial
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
from deixis.models.hardware import pick_device, tell_placement
from deixis.models.loading import loading, pretrained, weights
from deixis.models.local.batches import joined
from deixis.models.local.call_queue import CallQueue
from deixis.models.local.int8 import Int8Linear
from deixis.models.local.packing import narrow_products

Vectors = NDArray[np.float32]
"""Rows of length one."""

_KEPT_TEXTS = 20_000
_GPU_BATCH, _INT8_BATCH = 64, 4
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
        # Sums of integers are exact, so that in int8 it does in any batch.
        in_int8 = any(isinstance(own, Int8Linear) for own in model.modules())
        self._text_batch = _INT8_BATCH if in_int8 else self._batch
        self._texts: LRUCache[str, Vectors] = LRUCache(_KEPT_TEXTS)
        self._queue = CallQueue()

    @classmethod
    def load(cls, name: str, device: str | None, exact: bool = True) -> "DualEncoder":
        """Unless it is to be `exact`, a CPU multiplies in int8 or bfloat16 if it has them."""
        place = pick_device(device)
        with loading(name, "check the name and the network"):
            model = weights(AutoModel, name, dtype=torch.float32).to(place)
            precision = "float32" if exact else narrow_products(model)
            encoder = cls(model, _processor(name, model.config))
        return_free_memory()
        tell_placement(name, place, precision)
        return encoder

    def pictures(self, images: Sequence[Image.Image]) -> Vectors:
        processor = self._processor.image_processor
        pixels = [processor(images=[image], return_tensors="pt") for image in images]
        tower = partial(self._vectors, self._model.get_image_features, self._batch)
        return np.array(self._queue.together("pictures", pixels, tower))

    def texts(self, texts: Sequence[str]) -> Vectors:
        """What the model cannot read of a long text is cut off."""
        return np.array(self._queue.together("texts", texts, self._of_texts))

    def _of_texts(self, texts: list[str]) -> list[Vectors]:
        found = {text: self._texts[text] for text in texts if text in self._texts}
        new = [text for text in dict.fromkeys(texts) if text not in found]
        # SigLIP pools at the last slot, so it needs the padding that it was trained with.
        options = {"padding": "max_length", "truncation": True, "max_length": self._max_length}
        words = [self._processor.tokenizer([t], return_tensors="pt", **options) for t in new]
        vectors = self._vectors(self._model.get_text_features, self._text_batch, words)
        found.update(zip(new, vectors, strict=True))
        self._texts.update({text: found[text] for text in new})
        return [found[text] for text in texts]

    def score(self, image: Image.Image, texts: Sequence[str]) -> list[float]:
        """The cosine between the picture and each whole text."""
        with self._queue.lock:  # A tokenizer changes its own settings at each call.
            longest = max(map(len, self._processor.tokenizer(list(texts))["input_ids"]))
        if longest > self._max_length:
            raise InputError(
                f"a text has {longest} tokens, and the dual encoder reads {self._max_length}"
            )
        cosines: list[float] = (self.texts(texts) @ self.pictures([image])[0]).tolist()
        return cosines

    @torch.inference_mode()
    def _vectors(self, tower: Any, batch: int, inputs: Sequence[Any]) -> list[Vectors]:
        found: list[Vectors] = []
        for start in range(0, len(inputs), batch):
            stop_if_abandoned()
            pooled = tower(**joined(inputs[start : start + batch], self._model.device))
            pooled = pooled.pooler_output
            # FLAVA projects every token, and was trained to compare the first.
            pooled = pooled[:, 0] if pooled.ndim == 3 else pooled
            found.extend(torch.nn.functional.normalize(pooled.float(), dim=-1).cpu().numpy())
        return found
