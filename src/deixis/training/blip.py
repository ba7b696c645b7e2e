"""The paper's speaker: BLIP, pre-trained on small pictures with three losses, then fine-tuned."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from PIL import Image

from deixis.imaging.red_box import RedBox
from deixis.models.trained.metadata import metadata
from deixis.models.trained.speakers import BlipSpeaker, blip_pixels
from deixis.training.blip_losses import IGNORED, Batch, Losses
from deixis.training.blip_start import Start, resize
from deixis.training.examples import Example, Painter, may_mirror, other_expression, other_region
from deixis.training.folder import TrainingFolder
from deixis.training.loop import Stage, Trainer

_MAX_TOKENS = 64


@dataclass(frozen=True)
class Recipe:
    """The sizes and rates are the paper's. It gives no epochs, and the queue is BLIP's."""

    losses: tuple[str, ...] = ("generation", "contrastive", "matching")
    sizes: tuple[int, int] = (224, 384)
    epochs: tuple[float, float] = (10, 3)
    rates: tuple[float, float] = (1e-5, 1e-6)
    queue: int = 57_600
    easy_negatives: bool = False
    """The matching loss takes its negatives from other images, as BLIP itself does."""


def train(
    examples: Sequence[Example],
    start: Start,
    style: RedBox,
    recipe: Recipe,
    trainer: Trainer,
    folder: TrainingFolder,
) -> BlipSpeaker:
    stages = (("pre-training", recipe.losses), ("fine-tuning", ("generation",)))
    for index, (name, losses) in enumerate(stages):
        if not recipe.epochs[index]:
            continue
        resize(start, recipe.sizes[index])
        style = replace(style, image_size=recipe.sizes[index])
        negatives = ("easy" if recipe.easy_negatives else "hard") if "matching" in losses else None
        batch_of = partial(_batch, examples, start.processor, style, Painter(style), negatives)
        stage = Stage(
            index + 1, name, recipe.epochs[index], recipe.rates[index], len(examples), batch_of
        )
        model = Losses(start, losses, min(recipe.queue, len(examples)), trainer.accelerator.gather)
        trainer.fit(model, stage, folder)
    if trainer.main:
        parts = start.captioner, start.processor
        folder.finish(
            lambda path: [part.save_pretrained(path) for part in parts], metadata("speaker", style)
        )
    return BlipSpeaker(start.captioner.eval(), start.processor, style)


def _batch(
    examples: Sequence[Example],
    processor: Any,
    style: RedBox,
    painter: Painter,
    negatives: str | None,
    indices: Sequence[int],
    draw: random.Random,
) -> Batch:
    own = [examples[index] for index in indices]
    shown, said = [], list(own)
    wrongly_shown, pairs = list[Image.Image](), [(row, row) for row in range(len(own))]
    for row, example in enumerate(own):
        other = other_expression(example, draw) if negatives == "hard" else None
        mirrored = may_mirror(draw, example.text, (other or example).text)
        shown.append(painter.shown(example.photograph, example.box, mirrored))
        if other:
            pairs.append((row, len(said)))
            said.append(other)
        if negatives == "easy":
            strangers = [
                n
                for n, e in enumerate(own)
                if e.photograph is not example.photograph and e.text != example.text
            ]
            if strangers:
                pairs += [(row, draw.choice(strangers)), (draw.choice(strangers), row)]
        if negatives == "hard" and (box := other_region(example, draw)):
            pairs.append((len(own) + len(wrongly_shown), row))
            wrongly_shown.append(painter.shown(example.photograph, box, mirrored))

    tokenizer, prompts = processor.tokenizer, [style.prompt(example.aspects) for example in said]
    texts = [f"{prompt} {example.text}" for prompt, example in zip(prompts, said, strict=True)]
    options = {"padding_side": "right", "truncation": True, "max_length": _MAX_TOKENS}
    tokens = tokenizer(texts, padding=True, return_tensors="pt", **options)
    ids, mask = tokens["input_ids"], tokens["attention_mask"]
    starts = torch.tensor([len(row) - 1 for row in tokenizer(prompts[: len(own)])["input_ids"]])
    scored = (torch.arange(ids.shape[1]) >= starts[:, None]) & mask[: len(own)].bool()
    return Batch(
        blip_pixels(processor, [*shown, *wrongly_shown]),
        ids,
        mask,
        ids[: len(own)].masked_fill(~scored, IGNORED),
        torch.tensor([example.photograph.number for example in own]),
        torch.tensor(pairs),
    )
