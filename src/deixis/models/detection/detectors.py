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
from deixis.models.hardware import (
    IMAGES_ON_A_GPU,
    is_a_cpu_with_bfloat16,
    is_a_cpu_with_int8,
    pick_device,
)
from deixis.models.loading import loading, pretrained, weights
from deixis.models.local import int8
from deixis.models.local.batches import batches, joined
from deixis.models.local.call_queue import CallQueue

# DETR's softmax scores crowd near 1. The threshold for phrases is the CRG paper's.
CLASS_THRESHOLD = 0.7
PHRASE_THRESHOLD = 0.3
SAME_OBJECT = 0.7
# DETR was trained on shorter sides from 480 to 800. At this one it finds as many objects as at 800,
# and below it more that are not there.
_ROUGH_SIZE = {"shortest_edge": 640, "longest_edge": 1066}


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
    """Its features are widened again, since bfloat16 cannot hold a box to a pixel."""
    backbone.bfloat16()
    backbone.register_forward_pre_hook(lambda _, given: (given[0].bfloat16(), *given[1:]))
    backbone.register_forward_hook(lambda _, __, maps: [(own.float(), m) for own, m in maps[-1:]])


class Detector:
    def __init__(self, model: Any, processor: Any) -> None:
        self._model = model
        self._processor = processor
        self._queue = CallQueue()
        self._processing = threading.Lock()  # A tokenizer changes its own settings at each call.
        self._batch = 1 if model.device.type == "cpu" else IMAGES_ON_A_GPU
        self.takes_phrases = type(model.config) in MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING
        self.classes: list[str] = [] if self.takes_phrases else [*model.config.id2label.values()]

    @classmethod
    def load(cls, name: str, device: str | None, exact: bool = True) -> "Detector":
        """Unless it is to be `exact`, a CPU that has bfloat16 runs DETR's ResNet in that.

        One that has int8 runs its transformer in that, but never the layers that give the boxes.
        """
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
            if not exact and model.config.model_type == "detr":
                if is_a_cpu_with_bfloat16(place):
                    _in_bfloat16(model.model.backbone)
                if is_a_cpu_with_int8(place):
                    int8.quantise(model.model)
            return cls(model, pretrained(kinds[1], name))

    def detect(
        self, image: Image.Image, phrase: str = "object", rough: bool = False
    ) -> list[Detection]:
        """Objects from left to right. A detector with fixed classes ignores the phrase.

        For `rough` boxes, DETR looks at a third fewer pixels.
        """
        options: dict[str, Any] = {"text": [[one_phrase(phrase)]]} if self.takes_phrases else {}
        if rough and self._model.config.model_type == "detr":
            options["size"] = _ROUGH_SIZE
        with self._processing:
            inputs = self._processor(images=views.whole(image), return_tensors="pt", **options)
        [found] = self._queue.together("detect", [(inputs, image.size[::-1])], self._run)
        if self.takes_phrases:
            names = [phrase] * len(found["boxes"])
        else:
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

    @torch.inference_mode()
    def _run(self, asked: list[tuple[Any, tuple[int, int]]]) -> list[Any]:
        """Pictures of one shape share a batch. Padding would change what is found."""

        def shape(index: int) -> tuple[torch.Size, ...]:
            return tuple(value.shape for value in asked[index][0].values())

        if self.takes_phrases:
            read, least = self._processor.post_process_grounded_object_detection, PHRASE_THRESHOLD
        else:
            read, least = self._processor.post_process_object_detection, CLASS_THRESHOLD
        found: dict[int, Any] = {}
        for batch in batches(range(len(asked)), shape, lambda _: self._batch):
            inputs, sizes = zip(*(asked[index] for index in batch), strict=True)
            outputs = self._model(**joined(inputs, self._model.device))
            with self._processing:
                own = read(outputs, threshold=least, target_sizes=list(sizes))
            found.update(zip(batch, own, strict=True))
        return [found[index] for index in range(len(asked))]
