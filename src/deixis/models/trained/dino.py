"""Grounding DINO as a grounder: the whole expression is one phrase, which has one box."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image
from torchvision.ops import box_convert, box_iou, nms
from transformers import AutoConfig, AutoProcessor, GroundingDinoForObjectDetection

from deixis.core.boxes import Box
from deixis.core.errors import ModelError
from deixis.core.regions import Region
from deixis.imaging import views
from deixis.models.detection.detectors import SAME_OBJECT, one_phrase
from deixis.models.loading import loading, pretrained, weights
from deixis.models.trained.metadata import read_metadata
from deixis.results.listener import Candidate

_CANDIDATES = 5


@dataclass(frozen=True)
class Inputs:
    """Makes the model's inputs. It holds no weights, so it can be sent to another process."""

    processor: Any
    max_length: int

    def __call__(self, pictures: Sequence[Image.Image], texts: Sequence[str]) -> Any:
        options = {"padding": True, "truncation": True, "max_length": self.max_length}
        phrases = [f"{one_phrase(text)}." for text in texts]
        return self.processor(images=list(pictures), text=phrases, return_tensors="pt", **options)


class Dino:
    proposes = True
    answers_none = False

    def __init__(self, model: Any, processor: Any) -> None:
        self.model, self.processor = model, processor
        self.inputs = Inputs(processor, model.config.max_text_len)
        self._lock = threading.Lock()
        self._last: tuple[Image.Image, str, torch.Tensor, torch.Tensor] | None = None

    @classmethod
    def load(cls, name: str, device: torch.device) -> "Dino":
        with loading(name, "name a Grounding DINO, or the folder of `train grounder`"):
            if (read_metadata(name, "grounder") or {}).get("light"):
                raise ModelError(f"{name} is a light grounder; leave --model out to fit one anew")
            if (kind := pretrained(AutoConfig, name).model_type) != "grounding-dino":
                raise ModelError(
                    f"{name} is a {kind} model; name a Grounding DINO, or the folder of "
                    "`train grounder`"
                )
            model = weights(GroundingDinoForObjectDetection, name, dtype=torch.float32)
            return cls(model.to(device), pretrained(AutoProcessor, name))

    def rank(
        self, image: Image.Image, texts: Sequence[str], regions: Sequence[Region] | None
    ) -> list[list[Candidate]]:
        ranked = []
        for text in texts:
            with self._lock:
                if not (self._last and self._last[0] is image and self._last[1] == text):
                    self._last = image, text, *self._answer(image, text)
                _, _, boxes, chances = self._last
            if regions is None:
                kept = nms(boxes, chances, SAME_OBJECT)[:_CANDIDATES]
                found = [Region(0, Box(*box).rounded()) for box in boxes[kept].tolist()]
                scores = chances[kept]
            else:  # Each given box is as good as the best of the model's own that covers it.
                found, given = list(regions), torch.tensor([r.box for r in regions]).double()
                scores = (box_iou(given, boxes) * chances).amax(-1)
            shares = (scores.clamp(min=1e-12).log().softmax(0)).tolist()
            ranked.append(
                [Candidate(r.box, p, r.label) for r, p in zip(found, shares, strict=True)]
            )
        return ranked

    @torch.no_grad()
    def _answer(self, image: Image.Image, text: str) -> tuple[torch.Tensor, torch.Tensor]:
        """Each query's box in the image's pixels, and its mean belief in the text's tokens."""
        inputs = self.inputs([views.whole(image)], [text]).to(self.model.device)
        output, [words] = self.model(**inputs), phrase_tokens(inputs)
        chances = output.logits[0, :, : len(words)][:, words].sigmoid().mean(-1).cpu()
        corners = box_convert(output.pred_boxes[0], "cxcywh", "xyxy").clamp(0, 1).cpu()
        return corners.double() * torch.tensor([*image.size, *image.size]), chances.double()


def phrase_tokens(inputs: Any) -> torch.Tensor:
    """(rows, tokens): True but for [CLS], the full stop, [SEP] and padding."""
    mask: torch.Tensor = inputs["attention_mask"]
    place = mask.cumsum(1)
    return (place > 1) & (place <= (mask.sum(1, keepdim=True) - 2).clamp(min=2)) & mask.bool()
