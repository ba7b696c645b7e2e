"""Any model that the engine drives as a speaker: the red box and the generation loss, with LoRA."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from cachetools import LRUCache
from peft import LoraConfig, get_peft_model
from torch import nn
from transformers import AutoModelForImageTextToText, AutoProcessor

from deixis.imaging.red_box import RedBox
from deixis.models.hardware import Budget, pick_dtype
from deixis.models.loading import loading, pretrained, weights
from deixis.models.local.backbone import Backbone, View
from deixis.models.local.engine import Engine
from deixis.models.local.scoring import log_likelihood
from deixis.models.protocol import Turn
from deixis.models.trained.metadata import metadata
from deixis.models.trained.speakers import ChatSpeaker
from deixis.speaker.prompted import plainly
from deixis.training.examples import Example, Painter
from deixis.training.folder import TrainingFolder
from deixis.training.loop import Stage, Trainer

RANK = 16
_VIEW_BYTES = 2**31


class _Loss(nn.Module):
    """The vision tower is frozen, so each red box is encoded once. Its texts share its prefix."""

    def __init__(
        self, adapted: Any, processor: Any, style: RedBox, targets: list[list[Example]]
    ) -> None:
        super().__init__()
        self._targets = targets
        self.adapted, self._style, self._painter = adapted, style, Painter(style)
        self.frozen = {n for n, p in self.named_parameters() if not p.requires_grad}
        self.frozen |= {name for name, _ in self.named_buffers()}
        model = adapted.get_base_model()
        self._backbone = Backbone(model, processor, replace(Budget.of(model), cache_bytes=0))
        self._views = LRUCache[object, View](_VIEW_BYTES, lambda view: view.nbytes)

    def forward(self, indices: Sequence[int]) -> dict[str, torch.Tensor]:
        total, tokens = torch.zeros((), device=self._backbone.device), 0
        for said in (self._targets[index] for index in indices):
            # `eval describe` uses the plain prompt, so it is taught every text too.
            photo, prompt = said[0].photograph, self._style.prompt
            hint = plainly(photo.region_at(said[0].box), photo.size)
            asked = {(prompt(a, hint), e.text): None for e in said for a in (e.aspects, ())}
            tails = [self._backbone.chat.tail(Turn(p, text=f"{t.rstrip('.')}.")) for p, t in asked]
            total = total - log_likelihood(self._backbone, self._view(said[0]), tails)
            tokens += sum(len(text) for _, text in tails)
        return {"generation": total / tokens}

    @torch.no_grad()
    def _view(self, example: Example) -> View:
        if (view := self._views.get(key := (example.photograph.number, example.box))) is None:
            head = self._backbone.chat.head(self._painter.shown(example.photograph, example.box))
            view = self._views[key] = self._backbone.encode([head], detail=False)[0]
        return view


def _indices(indices: Sequence[int], _: random.Random) -> Sequence[int]:
    """Nothing can be prepared without the model, so a batch only names its targets."""
    return indices


def train(
    examples: Sequence[Example],
    base: str,
    style: RedBox,
    epochs: float,
    rate: float,
    trainer: Trainer,
    folder: TrainingFolder,
) -> ChatSpeaker:
    by_target: dict[object, list[Example]] = {}
    for example in examples:
        by_target.setdefault((example.photograph.number, example.box), []).append(example)
    targets = list(by_target.values())
    device = trainer.accelerator.device
    dtype = pick_dtype(device) if device.type == "cuda" else torch.float32
    with loading(base, "give --model a checkpoint of BLIP, or a vision-language model for chat"):
        processor = pretrained(AutoProcessor, base)
        model = weights(AutoModelForImageTextToText, base, dtype=dtype).to(device)
        inside = set(model.get_decoder().modules())
        layers = [n for n, own in model.named_modules() if own in inside and type(own) is nn.Linear]
        adapted: Any = get_peft_model(
            model, LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules=layers)
        )
        loss = _Loss(adapted, processor, style, targets)
    trainer.fit(loss, Stage(1, "LoRA", epochs, rate, len(targets), _indices), folder)
    merged = adapted.merge_and_unload().eval()
    if trainer.main:
        parts = merged, processor
        folder.finish(
            lambda path: [part.save_pretrained(path) for part in parts], metadata("speaker", style)
        )
    return ChatSpeaker(Engine(merged, processor), style)
