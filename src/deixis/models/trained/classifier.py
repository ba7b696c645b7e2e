"""The BERT classifier of aspects that `train aspects` makes."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from deixis.core.aspects import Aspect, Aspects
from deixis.core.errors import ModelError
from deixis.models.hardware import pick_device, tell_placement
from deixis.models.loading import loading, pretrained, weights
from deixis.models.local.batches import batches
from deixis.models.trained.metadata import read_metadata

MAX_TOKENS = 64


class Classifier:
    def __init__(self, model: Any, tokenizer: Any, tags_all: bool) -> None:
        """One that learnt from keywords is only for the texts that have none."""
        self._model, self._tokenizer, self.tags_all = model, tokenizer, tags_all

    @classmethod
    def load(cls, name: str, device: str | None = None) -> "Classifier":
        with loading(name, "name the folder of `train aspects`"):
            if (about := read_metadata(name, "aspects")) is None:
                raise ModelError(f"{name} is no tagger; name the folder of `train aspects`")
            model = weights(AutoModelForSequenceClassification, name).to(pick_device(device))
            classifier = cls(model, pretrained(AutoTokenizer, name), bool(about.get("tags_all")))
        tell_placement(name, model.device, model.dtype)
        return classifier

    @torch.inference_mode()
    def aspects(self, texts: Sequence[str]) -> list[Aspects]:
        ids = {
            t: self._tokenizer(t, truncation=True, max_length=MAX_TOKENS).input_ids for t in texts
        }
        found: dict[str, Aspects] = {}
        for batch in batches(ids, lambda text: len(ids[text]), lambda _: 128):
            tokens = torch.tensor([ids[text] for text in batch], device=self._model.device)
            for text, row in zip(batch, self._model(tokens).logits.tolist(), strict=True):
                found[text] = tuple(a for a, logit in zip(Aspect, row, strict=True) if logit > 0)
        return [found[text] for text in texts]
