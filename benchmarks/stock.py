"""The baseline: textbook loops on stock transformers. A pass is one forward of image and prompt."""

import time
from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from deixis.core.boxes import Box
from deixis.imaging import views
from deixis.language.statements import CAPTION_PROMPT, STEM
from deixis.models.hardware import pick_device, pick_dtype


@cache
def loaded(name: str) -> tuple[Any, Any]:
    device = pick_device()
    model = AutoModelForImageTextToText.from_pretrained(name, dtype=pick_dtype(device))
    return model.to(device).eval(), AutoProcessor.from_pretrained(name)


def inputs_for(
    name: str, image: Image.Image, prompt: str, answer: str = "", detail: bool = False
) -> Any:
    model, processor = loaded(name)
    chat = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": prompt}]}]
    if answer:
        chat.append({"role": "assistant", "content": [{"type": "text", "text": answer}]})
    text = processor.apply_chat_template(
        chat, add_generation_prompt=not answer, continue_final_message=bool(answer)
    )
    inputs = processor(
        text=[text], images=[[image]], do_image_splitting=detail, return_tensors="pt"
    )
    return inputs.to(model.device, model.dtype)


@torch.inference_mode()
def likelihood(name: str, image: Image.Image, text: str, detail: bool = False) -> float:
    """One pass."""
    model, processor = loaded(name)
    inputs = inputs_for(name, image, CAPTION_PROMPT, f"{STEM} {text}", detail)
    count = len(processor.tokenizer(f" {text}", add_special_tokens=False)["input_ids"])
    logits = model(**inputs, use_cache=False).logits[0, -count - 1 : -1].float()
    return logits.log_softmax(-1).gather(1, inputs["input_ids"][0, -count:, None]).sum().item()


def rerank(
    name: str, image: Image.Image, text: str, boxes: Sequence[Box], detail: bool = False
) -> list[float]:
    """Eq. 2 with alpha 1: a pass for the image, and one for each box."""
    side = views.DETAIL_SIDE if detail else views.MAX_SIDE
    whole = likelihood(name, views.whole(image, side=side), text, detail)
    masked = (
        likelihood(name, views.blackout(image, box, side=side), text, detail) for box in boxes
    )
    return [2 * whole - own for own in masked]


@torch.inference_mode()
def tower(name: str, image: Image.Image) -> float:
    inputs, started = inputs_for(name, image, CAPTION_PROMPT), time.perf_counter()
    loaded(name)[0].get_image_features(inputs["pixel_values"]).pooler_output[0].cpu()
    return time.perf_counter() - started


class Clock:
    """A streamer for `generate`, which notes when each token comes."""

    def __init__(self) -> None:
        self.times: list[float] = []

    def put(self, _: object) -> None:
        self.times.append(time.perf_counter())

    def end(self) -> None:
        pass

    def per_token(self, skip: int) -> float:
        return (self.times[-1] - self.times[skip]) / (len(self.times) - skip - 1)


def token(name: str, image: Image.Image, prompt: str, count: int) -> float:
    """Seconds for each unguided token after the first."""
    options = {"max_new_tokens": count, "do_sample": False, "streamer": (clock := Clock())}
    loaded(name)[0].generate(**inputs_for(name, image, prompt), **options)
    return clock.per_token(skip=1)  # It is given the prompt first.
