"""Section 3.4: the contrastive, matching and generation losses on one BLIP."""

import copy
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn import functional

from deixis.training.blip_start import Start

MOMENTUM = 0.995
DISTILLATION = 0.4
"""The share of the contrastive targets that the momentum encoders give."""
SMOOTHING = 0.1
IGNORED = -100


class Batch(NamedTuple):
    pixels: torch.Tensor
    """The examples' pictures, and then those with another region."""
    ids: torch.Tensor
    """Prompt and text, padded on the right: the examples', and then those of other objects."""
    mask: torch.Tensor
    labels: torch.Tensor
    """For each example, its `ids` with all but the text `IGNORED`."""
    images: torch.Tensor
    """For each example, its photograph's number."""
    pairs: torch.Tensor
    """Rows of `pixels` and of `ids` to match: the examples, and then the negatives."""


class _Encoders(nn.Module):
    def __init__(self, start: Start) -> None:
        super().__init__()
        decoder, config, given = (
            start.captioner.text_decoder.bert,
            start.captioner.config,
            start.retriever,
        )
        self.vision = start.captioner.vision_model
        # As in BLIP, encoder and decoder share everything but their self-attention.
        self.text = copy.deepcopy(decoder)
        self.text.embeddings = decoder.embeddings
        for own, shared in zip(self.text.encoder.layer, decoder.encoder.layer, strict=True):
            for part in ("crossattention", "intermediate", "output"):
                setattr(own, part, getattr(shared, part))
        width = config.image_text_hidden_size
        self.of_vision = (
            given.vision_proj if given else nn.Linear(config.vision_config.hidden_size, width)
        )
        self.of_text = (
            given.text_proj if given else nn.Linear(config.text_config.hidden_size, width)
        )

    def features(self, seen: torch.Tensor, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """Of shape (2, examples, width): the regions', and the texts'."""
        read = self.text(ids, attention_mask=mask).last_hidden_state
        both = torch.stack([self.of_vision(seen[:, 0]), self.of_text(read[:, 0])])
        return functional.normalize(both.float(), dim=-1)


class Losses(nn.Module):
    def __init__(
        self, start: Start, names: Collection[str], queue: int, gather: Callable[[Any], Any]
    ) -> None:
        """`gather` joins a tensor's rows from all processes."""
        super().__init__()
        self.captioner, self._names, self._gather = start.captioner, names, gather
        config = start.captioner.config
        self._decoding = config.text_config.bos_token_id
        self._encoding = min(self._decoding + 1, config.text_config.vocab_size - 1)
        if {"contrastive", "matching"} & {*names}:
            self.encoders = _Encoders(start)
        if "matching" in names:
            head = nn.Linear(config.text_config.hidden_size, 2)
            self.matches = start.retriever.itm_head if start.retriever else head
        if "contrastive" in names:
            self.momentum = copy.deepcopy(self.encoders).requires_grad_(False)
            self.temperature = nn.Parameter(torch.tensor(0.07))
            self.queue = nn.Buffer(torch.zeros(2, queue, config.image_text_hidden_size))
            self.queued_images = nn.Buffer(torch.full((queue,), -1))

    def forward(self, batch: Batch) -> dict[str, torch.Tensor]:
        batch = Batch(*(part.to(self.captioner.device) for part in batch))
        seen, count = self.captioner.vision_model(batch.pixels).last_hidden_state, len(batch.labels)
        ids, mask = batch.ids[:count], batch.mask[:count]
        losses = {"generation": self._generation(seen[:count], ids, mask, batch.labels)}
        if "contrastive" in self._names:
            losses["contrastive"] = self._contrastive(seen[:count], ids, mask, batch)
        if "matching" in self._names:
            losses["matching"] = self._matching(seen, batch)
        return losses

    def _generation(self, seen: Any, ids: Any, mask: Any, labels: Any) -> torch.Tensor:
        decoder = self.captioner.text_decoder
        options = {"encoder_hidden_states": seen, "is_decoder": True, "use_cache": False}
        states = decoder.bert(_led_by(self._decoding, ids), mask, **options).last_hidden_state
        scored = labels[:, 1:] != IGNORED  # The vocabulary is large, and most tokens are prompt.
        logits = decoder.cls(states[:, :-1][scored])
        return functional.cross_entropy(logits, labels[:, 1:][scored], label_smoothing=SMOOTHING)

    def _contrastive(self, seen: Any, ids: Any, mask: Any, batch: Batch) -> torch.Tensor:
        """Across images: another region or text of the same photograph is no negative here."""
        count, temperature = len(ids), self.temperature.clamp(0.001, 0.5)
        with torch.no_grad():
            for slow, fast in zip(
                self.momentum.parameters(), self.encoders.parameters(), strict=True
            ):
                slow.lerp_(fast, 1 - MOMENTUM)
            slowly_seen = self.momentum.vision(batch.pixels[:count]).last_hidden_state
            steady = self.momentum.features(slowly_seen, ids, mask)
            # Regions are compared with texts, and texts with regions.
            others = torch.cat([steady, self.queue], dim=1).flip(0).mT
            images = torch.cat([batch.images, self.queued_images])
            own = torch.eye(count, len(images), device=ids.device)
            hidden = ((images == batch.images[:, None]) | (images < 0)) & (own == 0)
            beliefs = (steady @ others / temperature).masked_fill(hidden, -1e4).softmax(-1)
            targets = DISTILLATION * beliefs + (1 - DISTILLATION) * own
            self._enqueue(steady, batch.images)
        logits = self.encoders.features(seen, ids, mask) @ others / temperature
        return -(logits.masked_fill(hidden, -1e4).log_softmax(-1) * targets).sum(-1).mean()

    def _enqueue(self, steady: torch.Tensor, images: torch.Tensor) -> None:
        size, new = len(self.queued_images), self._gather(steady.transpose(0, 1).contiguous())
        self.queue.copy_(torch.cat([new.transpose(0, 1), self.queue], dim=1)[:, :size])
        self.queued_images.copy_(torch.cat([self._gather(images), self.queued_images])[:size])

    def _matching(self, seen: torch.Tensor, batch: Batch) -> torch.Tensor:
        pictures, texts = batch.pairs.T
        ids, mask = _led_by(self._encoding, batch.ids[texts]), batch.mask[texts]
        read = self.encoders.text(ids, mask, encoder_hidden_states=seen[pictures]).last_hidden_state
        true = torch.arange(len(texts), device=ids.device) < len(batch.labels)
        return functional.cross_entropy(self.matches(read[:, 0]), true.long())


def _led_by(token: int, ids: torch.Tensor) -> torch.Tensor:
    return torch.cat([torch.full_like(ids[:, :1], token), ids[:, 1:]], dim=1)
