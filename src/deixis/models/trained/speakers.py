"""Models that are shown a red box and a prompt: BLIP, or any that the engine drives."""

import threading
from collections.abc import Sequence
from typing import Any, Protocol

import torch
from PIL import Image
from transformers import AutoConfig, AutoProcessor, BlipForConditionalGeneration

from deixis.core.stopping import stop_if_abandoned
from deixis.imaging.red_box import RedBox
from deixis.models.hardware import pick_device, tell_placement
from deixis.models.loading import loading, pretrained, weights
from deixis.models.local.engine import Engine
from deixis.models.protocol import Decoding, Turn
from deixis.models.trained.metadata import read_style

MAX_TOKENS = 24
DECODING = Decoding(MAX_TOKENS, stop=".\n")
_AT_ONCE = 32


class Speaker(Protocol):
    style: RedBox

    def say(
        self, shown: Sequence[Image.Image], prompts: Sequence[Sequence[str]]
    ) -> list[list[str]]:
        """For each picture, the likeliest words after each of its prompts."""

    def beams(self, shown: Image.Image, prompt: str, width: int) -> list[str]: ...


def load_speaker(name: str, device: str | None, dtype: str | None) -> Speaker:
    with loading(name, "check the name, or give `speaker` the folder of `train speaker`"):
        style, config = read_style(name), pretrained(AutoConfig, name)
        if config.model_type != "blip":
            return ChatSpeaker(Engine.load(name, device, dtype), style or RedBox())
        model = weights(BlipForConditionalGeneration, name, dtype=torch.float32)
        style = style or RedBox(config.vision_config.image_size)
        speaker = BlipSpeaker(model.to(pick_device(device)), pretrained(AutoProcessor, name), style)
    tell_placement(name, model.device, model.dtype)
    return speaker


class ChatSpeaker:
    def __init__(self, engine: Engine, style: RedBox) -> None:
        self._engine, self.style = engine, style

    def say(
        self, shown: Sequence[Image.Image], prompts: Sequence[Sequence[str]]
    ) -> list[list[str]]:
        pairs = zip(self._engine.encode(shown), prompts, strict=True)
        requests = [(view, Turn(prompt)) for view, own in pairs for prompt in own]
        texts = iter(self._engine.generate(requests, DECODING))
        return [[next(texts) for _ in own] for own in prompts]

    def beams(self, shown: Image.Image, prompt: str, width: int) -> list[str]:
        [view] = self._engine.encode([shown])
        return [text for text, _ in self._engine.beams(view, Turn(prompt), width, DECODING)]


class BlipSpeaker:
    def __init__(self, model: Any, processor: Any, style: RedBox) -> None:
        self._model, self._processor, self.style = model, processor, style
        self._lock = threading.Lock()

    def say(
        self, shown: Sequence[Image.Image], prompts: Sequence[Sequence[str]]
    ) -> list[list[str]]:
        texts: dict[tuple[int, str], str] = {}
        for start in range(0, len(shown), _AT_ONCE):
            seen, own = (
                self._see(shown[start : start + _AT_ONCE]),
                prompts[start : start + _AT_ONCE],
            )
            # BLIP's positions are absolute, so rows that share a prompt go together, unpadded.
            for prompt in dict.fromkeys(prompt for asked in own for prompt in asked):
                rows = [row for row, asked in enumerate(own) if prompt in asked]
                said = self._generate(seen[rows], prompt, 1)
                texts |= {(start + row, prompt): text for row, text in zip(rows, said, strict=True)}
        return [[texts[row, prompt] for prompt in own] for row, own in enumerate(prompts)]

    def beams(self, shown: Image.Image, prompt: str, width: int) -> list[str]:
        return self._generate(self._see([shown]), prompt, width)

    def _see(self, shown: Sequence[Image.Image]) -> Any:
        stop_if_abandoned()
        with self._lock, torch.inference_mode():
            pixels = blip_pixels(self._processor, shown).to(self._model.device)
            return self._model.vision_model(pixels).last_hidden_state

    def _generate(self, seen: torch.Tensor, prompt: str, width: int) -> list[str]:
        tokenizer, config = self._processor.tokenizer, self._model.config.text_config
        with self._lock, torch.inference_mode():
            ids = [config.bos_token_id, *tokenizer(prompt, add_special_tokens=False)["input_ids"]]
            tokens = self._model.text_decoder.generate(
                torch.tensor([ids] * len(seen), device=seen.device),
                encoder_hidden_states=seen,
                eos_token_id=config.sep_token_id,
                pad_token_id=config.pad_token_id,
                max_new_tokens=MAX_TOKENS,
                num_beams=width,
                num_return_sequences=width,
            )
            texts = tokenizer.batch_decode(tokens[:, len(ids) :], skip_special_tokens=True)
        # WordPiece sets every mark apart.
        return [text.replace(" ' ", "'").replace(" - ", "-").replace(" ,", ",") for text in texts]


def blip_pixels(processor: Any, shown: Sequence[Image.Image]) -> torch.Tensor:
    """For pictures that have the model's size already."""
    pixels: torch.Tensor = processor.image_processor(
        list(shown), do_resize=False, return_tensors="pt"
    )["pixel_values"]
    return pixels
