"""Segment Anything, prompted with boxes."""

import threading
from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image
from transformers import AutoModelForMaskGeneration, AutoProcessor

from deixis.core.boxes import Box
from deixis.core.errors import SegmenterError
from deixis.imaging import views
from deixis.imaging.masks import Area, Mask
from deixis.models.hardware import pick_device
from deixis.models.loading import loading, pretrained, weights
from deixis.models.local.packing import narrow_products


class Segmenter:
    def __init__(self, model: Any, processor: Any) -> None:
        self._model = model
        self._processor = processor
        self._lock = threading.Lock()

    @classmethod
    def load(
        cls, name: str, device: str | None, rough: bool = False, exact: bool = True
    ) -> "Segmenter":
        """A `rough` SAM looks at under half the resolution, in a tenth of the time."""
        place = pick_device(device)
        with loading(name, "name another with `segmenter`, or give `masks`", SegmenterError):
            model = weights(AutoModelForMaskGeneration, name, dtype=torch.float32).to(place)
            options = {}
            if rough and model.config.model_type == "sam":
                side = _shrink(model)
                options = {"size": {"longest_edge": side}}
                options["pad_size"] = {"height": side, "width": side}
                if not exact:
                    narrow_products(model)
            return cls(model, pretrained(AutoProcessor, name, **options))

    def encode(self, image: Image.Image) -> Any:
        """The costly half of the work, which serves every box in the image."""
        with self._lock, torch.inference_mode():
            pixels = self._processor(images=views.whole(image), return_tensors="pt")["pixel_values"]
            return self._model.get_image_embeddings(pixels.to(self._model.device))

    def segment(self, image: Image.Image, encoded: Any, boxes: Sequence[Box]) -> list[Area]:
        """The object in each box. Where the model finds none, the box itself."""
        view = views.whole(image)
        found: list[Area] = []
        with self._lock, torch.inference_mode():
            prompts = [[list(views.in_view(box, image.size, view.size)) for box in boxes]]
            inputs = self._processor(images=view, input_boxes=prompts, return_tensors="pt")
            for index, box in enumerate(boxes):  # One by one: a full-size mask is large.
                prompt = inputs["input_boxes"][:, index : index + 1].float()
                coarse = self._model(
                    image_embeddings=encoded,
                    input_boxes=prompt.to(self._model.device),
                    multimask_output=False,
                ).pred_masks.cpu()
                [mask] = self._processor.post_process_masks(
                    coarse, [(image.height, image.width)], inputs["reshaped_input_sizes"]
                )
                found.append(Mask.parse(mask.numpy(), image.size) if mask.any() else box)
        return found


def _shrink(model: Any) -> int:
    """Returns the new side. SAM resizes its relative positions by itself, but not the absolute."""
    tower, prompts, config = model.vision_encoder, model.prompt_encoder, model.config
    # Whole windows of attention, since a part of one costs as much.
    cells = 2 * config.vision_config.window_size
    side = cells * config.vision_config.patch_size
    table = torch.nn.functional.interpolate(
        tower.pos_embed.data.permute(0, 3, 1, 2), (cells, cells), mode="bicubic"
    )
    tower.pos_embed.data = table.permute(0, 2, 3, 1)
    tower.patch_embed.image_size, prompts.input_image_size = (side, side), side
    prompts.image_embedding_size = cells, cells
    config.prompt_encoder_config.image_embedding_size = cells
    return int(side)
