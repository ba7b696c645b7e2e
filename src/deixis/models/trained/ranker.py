"""The light grounder: each word of a text weighs the features of each given box."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from deixis.core.regions import Region
from deixis.models.trained.box_features import COLORS, GEOMETRY, BoxFeatures, Encoders, nearness
from deixis.results.listener import Candidate

WEIGHTS = "model.safetensors"
APPEARANCE = 32
"""Directions that are kept of the image encoder's features."""
BLOCKS = GEOMETRY, COLORS, APPEARANCE
# Stored weights rest on these and on `BoxFeatures`, so a change needs a new format version.
_SCALES = 1.0, 3.0, 3.0
NONE_SCALE = 8
_KINSHIP, _NAMING = 0.15, 0.25


class Inputs(NamedTuple):
    """Of texts and their boxes. No weight that is learnt goes into them."""

    words: torch.Tensor
    """(texts, known words): how much of each a text holds."""
    features: torch.Tensor
    """(texts, boxes, features)"""
    priors: torch.Tensor
    """(texts, boxes, 7): features that count for any text, and how well it names the label."""


class RankerHead(nn.Module):
    def __init__(self, known: torch.Tensor, directions: torch.Tensor, none: bool = False) -> None:
        """`known` has the meanings of the words that were trained on. Others borrow from them.

        With `none`, it has a score for the answer that no box fits, the same for all texts.
        """
        super().__init__()
        self.known, self.directions = nn.Buffer(known), nn.Buffer(directions)
        self.of_words = nn.Parameter(torch.zeros(len(known), sum(BLOCKS)))
        self.of_priors = nn.Parameter(torch.zeros(7))
        self.of_none = nn.Parameter(torch.zeros(1)) if none else None

    def kinship(self, meanings: torch.Tensor) -> torch.Tensor:
        return ((meanings @ self.known.T - 1) / _KINSHIP).exp().sum(0)

    def inputs(self, meanings: torch.Tensor, boxes: BoxFeatures) -> tuple[torch.Tensor, ...]:
        """One row of `Inputs`, from the meanings of a text's words."""
        parts = boxes.geometry, boxes.colors, boxes.appearance @ self.directions
        features = torch.cat([scale * part for scale, part in zip(_SCALES, parts, strict=True)], 1)
        size, off_centre, lead = boxes.geometry[:, [0, 4, 5]].T
        named = (boxes.names @ meanings.T).amax(1)
        # "Holding a cup", "beside the table": how near it is to another thing that the text names.
        beside = (nearness(boxes) * ((named - 1) / _NAMING).exp()).amax(1)
        priors = 2 * size.log(), size, off_centre, lead, 8 * named, 8 * named**2, 4 * beside
        return self.kinship(meanings), features, torch.stack(priors, 1)

    @torch.no_grad()
    def scores(self, meanings: torch.Tensor, boxes: BoxFeatures) -> torch.Tensor:
        """Of each box, and then of none if it has learnt that answer."""
        inputs = Inputs(*stacked([self.inputs(meanings, boxes)]))
        scores = (self.by_words(inputs) + inputs.priors @ self.of_priors)[0]
        return scores if self.of_none is None else torch.cat([scores, NONE_SCALE * self.of_none])

    def by_words(self, inputs: Inputs) -> torch.Tensor:
        """Scores, of shape (texts, boxes)."""
        wanted = (inputs.words @ self.of_words)[..., None]
        return (inputs.features @ wanted)[..., 0]


def stacked(rows: Sequence[Sequence[torch.Tensor]]) -> list[torch.Tensor]:
    return [pad_sequence(list(column), batch_first=True) for column in zip(*rows, strict=True)]


class Ranker:
    proposes = False

    def __init__(self, encoders: Encoders, head: RankerHead) -> None:
        self._encoders, self._head, self._lock = encoders, head.cpu(), threading.Lock()
        self.answers_none = head.of_none is not None
        self._last: tuple[Image.Image, list[Region], BoxFeatures] | None = None

    @classmethod
    def load(cls, name: str, device: torch.device) -> "Ranker":
        tensors = load_file((folder := Path(name)) / WEIGHTS)
        head = RankerHead(tensors["known"], tensors["directions"], "of_none" in tensors)
        head.load_state_dict(tensors)
        return cls(Encoders(str(folder / "vision"), str(folder / "text"), device), head)

    def save(self, folder: Path) -> None:
        self._encoders.save(folder)
        save_file({n: t.contiguous() for n, t in self._head.state_dict().items()}, folder / WEIGHTS)

    def rank(
        self, image: Image.Image, texts: Sequence[str], regions: Sequence[Region] | None
    ) -> list[list[Candidate]]:
        if not regions:
            return [[] for _ in texts]
        with self._lock:
            if not (self._last and self._last[0] is image and self._last[1] == list(regions)):
                self._last = image, list(regions), self._encoders.features(image, regions)
            ranked = []
            for text in texts:
                scores = self._head.scores(self._encoders.meanings_in(text), self._last[2])
                pairs = zip(regions, scores.double().softmax(0).tolist(), strict=False)
                ranked.append([Candidate(r.box, share, r.label) for r, share in pairs])
        return ranked
