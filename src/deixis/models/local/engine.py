"""One engine for transformers' decoder-only vision-language models."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from deixis.core.errors import InputError
from deixis.models.hardware import (
    EVERY_GPU,
    FOUR_BITS,
    Budget,
    pick_device,
    pick_dtype,
    tell_placement,
)
from deixis.models.loading import in_four_bits, loading, pretrained, spare_odd_layers, weights
from deixis.models.local import small_views
from deixis.models.local.backbone import Backbone, View
from deixis.models.local.beams import beam_search
from deixis.models.local.call_queue import CallQueue
from deixis.models.local.contrast import views_of
from deixis.models.local.generation import generate
from deixis.models.local.packing import can_pack, mixed, widened
from deixis.models.local.scoring import score
from deixis.models.memory import empty_cache, shortage
from deixis.models.protocol import Contrast, Decoding, Turn

T = TypeVar("T")
_FEWEST_TOKENS = 32
_MORE_ROOM = "try `dtype='4bit'`, `device='auto'` or a smaller model"


class Engine:
    """Pay for a picture once with `encode`; then `score` and `generate` cost only their text.

    Calls from several threads take turns, and share a batch where they can.
    """

    def __init__(self, model: Any, processor: Any, budget: Budget | None = None) -> None:
        if hasattr(model, "get_base_model"):  # PEFT's adapters sit inside the model it wraps.
            model = model.get_base_model()
        self._backbone = Backbone(model, processor, budget or Budget.of(model))
        self._chat = self._backbone.chat
        self._queue = CallQueue()
        self._max_length = getattr(model.config.get_text_config(), "max_position_embeddings", None)
        ends = model.generation_config.eos_token_id
        self._ends = {*(ends if isinstance(ends, list) else [ends])}
        self._ends.add(processor.tokenizer.eos_token_id)

    @classmethod
    def load(
        cls, name: str, device: str | None = None, dtype: str | None = None, rough: bool = False
    ) -> "Engine":
        """Load a model by its hub name or folder, on the best device unless one is named.

        A `rough` one multiplies in int8, which is for a CPU that has it.
        """
        place = pick_device(device)
        precision = pick_dtype(place, dtype)
        remedy = "check the name and the network, or give `model` a downloaded model's folder"
        with loading(name, remedy, more_room=_MORE_ROOM):
            processor = pretrained(AutoProcessor, name)
            kind = AutoModelForImageTextToText
            if dtype == FOUR_BITS or device == EVERY_GPU:
                options = in_four_bits(precision) if dtype == FOUR_BITS else {}
                layout = device if device == EVERY_GPU else {"": place}
                model = weights(kind, name, dtype=precision, device_map=layout, **options)
                spare_odd_layers(model)
            elif rough:
                model = mixed(weights(kind, name), rough=True)
            elif place.type == "cpu" and precision == torch.float32:
                # Weights that were read, and not mapped, are freed one by one as they widen.
                model = widened(weights(kind, name, disable_mmap=not can_pack()))
            elif place.type == "cpu" and precision == torch.bfloat16:
                model = mixed(weights(kind, name, dtype=precision))
            else:
                model = weights(kind, name, dtype=precision).to(place)
            small_views.allow(model)
            engine = cls(model, processor)
        spread = dict.fromkeys(str(weight.device) for weight in model.parameters())
        where = " and ".join(spread).replace("meta", "cpu")  # Offloaded weights leave a stub.
        tell_placement(name, where, "int8" if rough else dtype or precision)
        return engine

    @property
    def budget(self) -> Budget:
        return self._backbone.budget

    @property
    def view_bytes(self) -> int:
        return self.budget.view_bytes

    def encode(
        self, images: Sequence[Image.Image], detail: bool = False, side: int | None = None
    ) -> list[View]:
        """Run RGB pictures through the vision tower: one tile each, or as many as it takes.

        `side` asks for a smaller tile than the model's own, where the model allows that.
        """
        options = small_views.options(self._backbone.model, side)
        heads = [self._chat.head(own, detail, **options) for own in images]  # While it is busy.
        return self._queue.together(
            ("encode", detail), heads, lambda own: self._run(self._backbone.encode, own, detail)
        )

    def score(
        self, sources: Sequence[View | Contrast], turns: Sequence[Turn]
    ) -> list[list[list[float]]]:
        """The log-probability of each token of each turn's text, indexed [source][turn][token]."""
        tails = [self._chat.tail(turn) for turn in turns]
        if not all(text for _, text in tails):
            raise InputError("a text to score is empty; give at least one word")
        self._check_length(sources, max((len(a) + len(b) for a, b in tails), default=0))
        [scores] = self._queue.together(
            "score", [(sources, tails)], lambda own: self._run(score, self._backbone, own)
        )
        return scores

    def generate(
        self, requests: Sequence[tuple[View | Contrast, Turn]], decoding: Decoding
    ) -> list[str]:
        """What the model says after each turn's stem. Request i samples with `seed + i`."""
        contexts = [(source, self._chat.tail(turn)[0]) for source, turn in requests]
        for source, context in contexts:
            self._check_length([source], len(context) + decoding.max_tokens)
        answers = self._queue.together(
            # A sample's seed follows from its place in the batch, so sampling shares no batch.
            object() if decoding.temperature else decoding,
            contexts,
            lambda own: self._run(generate, self._backbone, own, decoding, self._ends),
        )
        return [_up_to(decoding.stop, self._chat.decode(tokens)) for tokens in answers]

    def beams(
        self, view: View, turn: Turn, width: int, decoding: Decoding
    ) -> list[tuple[str, float]]:
        """The best answers that a beam search ends, with their log-probabilities."""
        context, stop = self._chat.tail(turn)[0], decoding.stop
        self._check_length([view], len(context) + decoding.max_tokens)
        found = self._run(
            beam_search, self._backbone, view, context, width, decoding.max_tokens, self._ends, stop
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

        context = self._chat.tail(turn)[0]
        self._check_length([source], len(context) + decoding.max_tokens)
        requests = [(source, context)]
        [tokens] = self._run(generate, self._backbone, requests, decoding, self._ends, tell)
        return self._chat.settled(tokens).strip(), len(tokens) < decoding.max_tokens

    def pieces(self, turn: Turn) -> list[str]:
        """The text of each token that `score` gives a value for."""
        return self._chat.pieces(turn)

    def _run(self, work: Callable[..., T], *arguments: Any) -> T:
        """When memory runs out, try again with half the budget. One that works is kept."""
        with self._queue.lock, self._evaluating():
            budget = first = self.budget
            while True:
                try:
                    return work(*arguments)
                except (RuntimeError, MemoryError) as error:
                    # Its traceback holds the tensors, so they are free only after this block.
                    if not (memory := shortage(error)):
                        raise
                spent = budget.images == 1 and budget.tokens <= _FEWEST_TOKENS
                self._backbone.keep_within(budget := first if spent else budget.halved())
                empty_cache(self._backbone.device)
                if spent:
                    raise InputError(
                        f"{memory} is too small for this; shorten the text, or {_MORE_ROOM}"
                    )

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        """A caller's own model may be in training. It runs without dropout, and is put back."""
        training = [module for module in self._backbone.model.modules() if module.training]
        try:
            for module in training:
                module.training = False
            with torch.inference_mode():
                yield
        finally:
            for module in training:
                module.training = True

    def _check_length(self, sources: Sequence[View | Contrast], tokens: int) -> None:
        picture = max((view.length for source in sources for view in views_of(source)), default=0)
        if self._max_length and picture + tokens > self._max_length:
            raise InputError(
                f"picture, text and answer take {picture + tokens} tokens, and the model reads "
                f"{self._max_length}; shorten the text, or an answer with `max_tokens`"
            )


def _up_to(stop: str, text: str) -> str:
    return (re.split(f"[{re.escape(stop)}]", text)[0] if stop else text).strip()
