"""Training a speaker of either kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from transformers import AutoConfig

from deixis.core.errors import InputError
from deixis.imaging.red_box import RedBox
from deixis.models.loading import loading, pretrained
from deixis.models.trained.metadata import read_metadata
from deixis.models.trained.speakers import Speaker
from deixis.training import blip, blip_start, lora
from deixis.training.examples import Example
from deixis.training.folder import TrainingFolder
from deixis.training.loop import Trainer

LORA_EPOCHS, LORA_RATE = 2, 5e-4
LORA_DIM = 0.8
"""Behind a frozen vision tower, a few hundred boxes do not teach what an outline means."""
LORA_HINT = "The red box shows: {plainly}. "
"""Small models are blind to left and right, and few texts teach it. The box itself tells."""


@dataclass(frozen=True)
class Base:
    model: str | None
    """None puts a BLIP together from `vision` and `text`."""
    vision: str
    text: str

    @cached_property
    def is_blip(self) -> bool:
        if self.model is None:
            return True
        with loading(self.model, "check the name and the network"):
            read_metadata(self.model, "speaker")
            return bool(pretrained(AutoConfig, self.model).model_type == "blip")

    def start(self) -> blip_start.Start:
        if self.model is None:
            return blip_start.from_parts(self.vision, self.text)
        return blip_start.from_blip(self.model)


def train(
    examples: Sequence[Example],
    base: Base,
    style: RedBox,
    given: dict[str, Any],
    trainer: Trainer,
    folder: TrainingFolder,
) -> Speaker:
    """`given` has what the user set of `blip.Recipe`, with one value or two for each stage."""
    if base.model is not None and not base.is_blip:
        if given.keys() - {"epochs", "rates"} or any(len(own) > 1 for own in given.values()):
            raise InputError(
                f"{base.model} is trained with LoRA, in one stage with one loss; give one number "
                "for --epochs and --rate, and leave --losses, --easy-negatives and --sizes out"
            )
        [epochs], [rate] = given.get("epochs", [LORA_EPOCHS]), given.get("rates", [LORA_RATE])
        return lora.train(examples, base.model, style, epochs, rate, trainer, folder)
    staged: dict[str, Any] = {
        name: own if name in ("losses", "easy_negatives") else (own[0], own[-1])
        for name, own in given.items()
    }
    start, recipe = base.start(), blip.Recipe(**staged)
    patch = start.captioner.config.vision_config.patch_size
    if any(size % patch for size in recipe.sizes):
        raise InputError(f"--sizes must be multiples of this model's patch, {patch} pixels")
    return blip.train(examples, start, style, recipe, trainer, folder)
