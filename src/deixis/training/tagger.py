"""Section 3.3: a BERT classifier learns the keyword rules' labels, or else given ones."""

import random
import re
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import nn
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from deixis.core.aspects import Aspect
from deixis.core.errors import InputError, ModelError
from deixis.formats.texts import Text
from deixis.language.tagger import keywords
from deixis.models.loading import loading, pretrained
from deixis.models.trained.classifier import MAX_TOKENS
from deixis.models.trained.metadata import metadata
from deixis.training.folder import TrainingFolder
from deixis.training.loop import Stage, Trainer

# A hidden keyword leaves only its context to go by. Other words are hidden too, or the mask itself
# would give the answer away.
HIDDEN_KEYWORDS, HIDDEN_OTHERS = 0.3, 0.1


class _Example(NamedTuple):
    text: str
    aspects: Collection[Aspect]
    keywords: set[str] | None
    """Those that gave the aspects, if any did."""


class _Loss(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        return {
            "aspects": self.model(**{n: v.to(self.model.device) for n, v in batch.items()}).loss
        }


def train(
    texts: Sequence[Text],
    given: bool,
    base: str,
    epochs: float,
    rate: float,
    trainer: Trainer,
    folder: TrainingFolder,
) -> None:
    """With `given`, it learns each text's own aspects."""
    labelled = [
        _Example(text, aspects, None) if given else _Example(text, {*found.values()}, {*found})
        for text, _, aspects in {own.text: own for own in texts}.values()
        if given or (found := keywords(text))
    ]
    if not labelled:
        raise InputError("no expression has a keyword of any aspect, so there is nothing to learn")
    with loading(base, "give --model a BERT, such as google-bert/bert-base-uncased"):
        tokenizer = pretrained(AutoTokenizer, base)
        if tokenizer.mask_token is None:
            raise ModelError(f"{base} cannot hide a word; give --model a BERT or the like")
        names = {"id2label": dict(enumerate(map(str, Aspect))), "dtype": torch.float32}
        kind = AutoModelForSequenceClassification
        model = pretrained(kind, base, problem_type="multi_label_classification", **names)

    batch_of = partial(_batch, labelled, tokenizer)
    trainer.fit(_Loss(model), Stage(1, "tagger", epochs, rate, len(labelled), batch_of), folder)
    if trainer.main:
        folder.finish(
            lambda path: [p.save_pretrained(path) for p in (model, tokenizer)],
            {**metadata("aspects"), "tags_all": given},
        )


def _batch(
    labelled: Sequence[_Example],
    tokenizer: Any,
    indices: Sequence[int],
    draw: random.Random,
) -> dict[str, torch.Tensor]:
    own = [labelled[index] for index in indices]
    hidden = [hide(t, found, tokenizer.mask_token, draw) if found else t for t, _, found in own]
    options = {"padding": True, "truncation": True, "max_length": MAX_TOKENS}
    labels = [[float(aspect in one.aspects) for aspect in Aspect] for one in own]
    return {**tokenizer(hidden, return_tensors="pt", **options), "labels": torch.tensor(labels)}


def hide(text: str, found: set[str], mask: str, draw: random.Random) -> str:
    def shown(word: re.Match[str]) -> str:
        chance = HIDDEN_KEYWORDS if word[0].lower() in found else HIDDEN_OTHERS
        return mask if draw.random() < chance else word[0]

    return re.sub(r"[A-Za-z']+", shown, text)
