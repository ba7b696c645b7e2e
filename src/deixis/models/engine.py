"""One engine for transformers' decoder-only vision-language models."""

import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from deixis.core.errors import InputError
from deixis.models.backbone import Backbone, View
from deixis.models.beams import beam_search
from deixis.models.chat import Turn
from deixis.models.generation import Decoding, generate
from deixis.models.guidance import Contrast, views_of
from deixis.models.hardware import Budget, pick_device, pick_dtype
from deixis.models.loading import loading, pretrained, weights
from deixis.models.scoring import score

__all__ = ["Contrast", "Decoding", "Engine", "Turn", "View"]


class Engine:
    """Pay for a picture once with `encode`; then `score` and `generate` cost only their text.

    Calls from several threads take turns.
    """

    def __init__(self, model: Any, processor: Any, budget: Budget | None = None) -> None:
        if hasattr(model, "get_base_model"):  # PEFT's adapters sit inside the model it wraps.
            model = model.get_base_model()
        self._backbone = Backbone(model, processor, budget or Budget.of(model.device))
        self._chat = self._backbone.chat
        self._lock = threading.Lock()
        self._max_length = getattr(model.config.get_text_config(), "max_position_embeddings", None)
        ends = model.generation_config.eos_token_id
        self._ends = {*(ends if isinstance(ends, list) else [ends])}
        self._ends.add(processor.tokenizer.eos_token_id)

    @classmethod
    def load(cls, name: str, device: str | None = None, dtype: str | None = None) -> "Engine":
        """Load a model by its hub name or folder, on the best device unless one is named."""
        place = pick_device(device)
        precision = pick_dtype(place, dtype)
        remedy = "check the name and the network, or give --model a downloaded model's folder"
        with loading(name, remedy):
            processor = pretrained(AutoProcessor, name)
            if place.type == "cpu" and precision == torch.float32:
                # Widening a mapped 16-bit file holds the file and its copy at once, which would
                # be the peak of a whole run. Read weights are freed one by one as they widen.
                model = weights(AutoModelForImageTextToText, name, disable_mmap=True).float()
            else:
                model = weights(AutoModelForImageTextToText, name, dtype=precision)
            return cls(model.to(place), processor)

    def encode(self, images: Sequence[Image.Image]) -> list[View]:
        """Run RGB pictures through the vision tower."""
        with self._running():
            return self._backbone.encode(images)

    def score(
        self, sources: Sequence[View | Contrast], turns: Sequence[Turn]
    ) -> list[list[list[float]]]:
        """The log-probability of each token of each turn's text, indexed [source][turn][token]."""
        with self._running():
            tails = [self._chat.tail(turn) for turn in turns]
            if not all(text for _, text in tails):
                raise InputError("a text to score is empty; give at least one word")
            self._check_length(sources, max((len(a) + len(b) for a, b in tails), default=0))
            return score(self._backbone, sources, tails)

    def generate(
        self, requests: Sequence[tuple[View | Contrast, Turn]], decoding: Decoding
    ) -> list[str]:
        """What the model says after each turn's stem. Request i samples with `seed + i`."""
        with self._running():
            contexts = [(source, self._chat.tail(turn)[0]) for source, turn in requests]
            for source, context in contexts:
                self._check_length([source], len(context) + decoding.max_tokens)
            answers = generate(self._backbone, contexts, decoding, self._ends)
            texts = [self._chat.decode(tokens) for tokens in answers]
        return [_up_to(decoding.stop, text) for text in texts]

    def beams(
        self, view: View, turn: Turn, width: int, decoding: Decoding
    ) -> list[tuple[str, float]]:
        """The best answers that a beam search ends, with their log-probabilities."""
        with self._running():
            context, stop = self._chat.tail(turn)[0], decoding.stop
            self._check_length([view], len(context) + decoding.max_tokens)
            found = beam_search(
                self._backbone, view, context, width, decoding.max_tokens, self._ends, stop
            )
            return [(_up_to(stop, self._chat.decode(tokens)), total) for tokens, total in found]

    def answer(
        self,
        source: View | Contrast,
        turn: Turn,
        decoding: Decoding,
        on_text: Callable[[str], object] | None = None,
    ) -> tuple[str, bool]:
        """One answer, and whether the model ended it. `on_text` is given each longer beginning."""

        def tell(tokens: list[int]) -> None:
            if on_text:
                on_text(self._chat.settled(tokens).strip())

        with self._running():
            context = self._chat.tail(turn)[0]
            self._check_length([source], len(context) + decoding.max_tokens)
            [tokens] = generate(self._backbone, [(source, context)], decoding, self._ends, tell)
            return self._chat.settled(tokens).strip(), len(tokens) < decoding.max_tokens

    def pieces(self, turn: Turn) -> list[str]:
        """The text of each token that `score` gives a value for."""
        with self._lock:
            return self._chat.pieces(turn)

    @contextmanager
    def _running(self) -> Iterator[None]:
        """A caller's own model may be in training. It runs without dropout, and is put back."""
        model = self._backbone.model
        with self._lock, torch.inference_mode():
            training = [module for module in model.modules() if module.training]
            try:
                for module in training:
                    module.training = False
                yield
            finally:
                for module in training:
                    module.training = True

    def _check_length(self, sources: Sequence[View | Contrast], tokens: int) -> None:
        picture = max((view.length for source in sources for view in views_of(source)), default=0)
        if self._max_length and picture + tokens > self._max_length:
            raise InputError(
                f"picture, text and answer take {picture + tokens} tokens, and the model reads "
                f"{self._max_length}; shorten the text, or an answer with --max-tokens"
            )


def _up_to(stop: str, text: str) -> str:
    return (re.split(f"[{re.escape(stop)}]", text)[0] if stop else text).strip()
