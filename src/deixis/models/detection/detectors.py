"""Object detectors: those with fixed classes, such as DETR, and those that take a phrase."""

import re
import threading
from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image
from torchvision.ops import batched_nms
from transformers import (
    MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING,
    AutoConfig,
    AutoImageProcessor,
    AutoModelForObjectDetection,
    AutoModelForZeroShotObjectDetection,
    AutoProcessor,
)

from deixis.core.boxes import Box
from deixis.core.errors import DetectorError
from deixis.imaging import views
from deixis.models.allocator import return_free_memory
from deixis.models.hardware import is_a_cpu_with_bfloat16, pick_device
from deixis.models.loading import loading, pretrained, weights

# DETR's softmax scores crowd near 1. The threshold for phrases is the CRG paper's.
CLASS_THRESHOLD = 0.7
PHRASE_THRESHOLD = 0.3
SAME_OBJECT = 0.7


@dataclass(frozen=True)
class Detection:
    box: Box
    label: str
    score: float


def one_phrase(text: str) -> str:
    """Grounding DINO would split it at "." and "?"."""
    return re.sub(r"[.?]", " ", text.lower()).strip()


class _Rescaling(torch.nn.Module):
    """A frozen batch norm that works in place. The original copies its feature map twice."""

    def __init__(self, norm: Any) -> None:
        super().__init__()
        scale = norm.weight * (norm.running_var + 1e-5).rsqrt()
        self.scale = torch.nn.Buffer(scale[:, None, None])
        self.shift = torch.nn.Buffer((norm.bias - norm.running_mean * scale)[:, None, None])

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return features.mul_(self.scale).add_(self.shift)


def _in_bfloat16(backbone: torch.nn.Module) -> None:
    """The transformer behind it stays in float32, since bfloat16 cannot hold a box to a pixel."""
    backbone.bfloat16()
    backbone.register_forward_pre_hook(lambda _, given: (given[0].bfloat16(), *given[1:]))
    backbone.register_forward_hook(lambda _, __, maps: [(own.float(), m) for own, m in maps[-1:]])


class Detector:
    def __init__(self, model: Any, processor: Any) -> None:
        self._model = model
        self._processor = processor
        self._lock = threading.Lock()
        self.takes_phrases = type(model.config) in MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING
        self.classes: list[str] = [] if self.takes_phrases else [*model.config.id2label.values()]

    @classmethod
    def load(cls, name: str, device: str | None, exact: bool = True) -> "Detector":
        """Unless it is to be `exact`, a CPU that has bfloat16 runs DETR's ResNet in that."""
        place = pick_device(device)
        remedy = (
            "name another with `detector`, or give `boxes` (describe and label: `detect=False`)"
        )
        with loading(name, remedy, DetectorError):
            kinds: tuple[Any, Any] = AutoModelForObjectDetection, AutoImageProcessor
            if type(pretrained(AutoConfig, name)) in MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING:
                kinds = AutoModelForZeroShotObjectDetection, AutoProcessor
            # Read, since a mapped file would stay in memory beside the weights that are rearranged.
            model = weights(kinds[0], name, dtype=torch.float32, disable_mmap=True)
            for path, module in list(model.named_modules()):
                if type(module).__name__ == "DetrFrozenBatchNorm2d":
                    model.set_submodule(path, _Rescaling(module))
            # Convolutions on a CPU would otherwise copy each feature map to this layout and back.
            model = model.to(place, memory_format=torch.channels_last)
            halved = not exact and is_a_cpu_with_bfloat16(place)
            if halved and model.config.model_type == "detr":
                _in_bfloat16(model.model.backbone)
            return cls(model, pretrained(kinds[1], name))

    def detect(self, image: Image.Image, phrase: str = "object") -> list[Detection]:
        """Objects from left to right. A detector with fixed classes ignores the phrase."""
        picture = views.whole(image)
        sizes = [(image.height, image.width)]
        with self._lock, torch.inference_mode():
            if self.takes_phrases:
                text = [[one_phrase(phrase)]]
                inputs = self._processor(images=picture, text=text, return_tensors="pt")
                found = self._processor.post_process_grounded_object_detection(
                    self._run(inputs), threshold=PHRASE_THRESHOLD, target_sizes=sizes
                )[0]
                names = [phrase] * len(found["boxes"])
            else:
                inputs = self._processor(images=picture, return_tensors="pt")
                found = self._processor.post_process_object_detection(
                    self._run(inputs), threshold=CLASS_THRESHOLD, target_sizes=sizes
                )[0]
                names = [self._model.config.id2label[n] for n in found["labels"].tolist()]
        groups = torch.tensor([names.index(name) for name in names], dtype=torch.long)
        kept = batched_nms(found["boxes"].cpu(), found["scores"].cpu(), groups, SAME_OBJECT)
        frame = Box(0, 0, *image.size)
        detections = [
            Detection(box.clipped(image.size), names[index], float(found["scores"][index]))
            for index in kept.tolist()
            if (box := Box(*(round(v, 1) for v in found["boxes"][index].tolist()))).overlap(frame)
            > 1
        ]
        return sorted(detections, key=lambda detection: detection.box)

    def _run(self, inputs: Any) -> Any:
        if self._model.device.type == "cpu":
            return_free_memory()  # A detector's feature maps are the peak of a whole run.
        return self._model(**inputs.to(self._model.device))
