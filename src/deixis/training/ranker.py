"""Fitting the light grounder, which is a convex problem."""

import math
import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import torch
from cachetools import LRUCache
from torch import nn
from torch.nn.functional import cross_entropy, pad

from deixis.core.errors import InputError
from deixis.models.trained.box_features import BoxFeatures, Encoders, words_of
from deixis.models.trained.metadata import metadata
from deixis.models.trained.ranker import (
    APPEARANCE,
    BLOCKS,
    NONE_SCALE,
    Inputs,
    Ranker,
    RankerHead,
    stacked,
)
from deixis.training.examples import Example, Photograph
from deixis.training.folder import TrainingFolder
from deixis.training.loop import Stage, Trainer

RATE, BATCH = 0.05, 128
STEPS = 300
"""By default, or one epoch if that is more."""
KNOWN_WORDS = 4096
OTHER_CLASSES = 0.3
"""The weight of choosing among all boxes, beside choosing within the class."""
NEGATIVES = 1.0
"""The weight of a negative, which is a choice among all boxes and none."""
SPARSITY, DECAY = 3.0, 0.3
"""Penalties on a word's weights for each kind of trait, against the loss of all examples."""
PROMINENCE = 3 / 16, 3 / 4
"""An example weighs as its box's area to these powers, for the words and for the priors."""
_FITTED_ON = 2000

Batch = list[torch.Tensor]


class _Loss(nn.Module):
    """People speak of what stands out, whereas `label` speaks of everything.

    So every example teaches the words, beside priors that are then thrown away, and the priors
    that are kept are learnt mostly from large targets.
    """

    def __init__(self, head: RankerHead, examples: int) -> None:
        super().__init__()
        self.head, self._examples = head, examples
        self.as_given = nn.Parameter(torch.zeros_like(head.of_priors))
        self.none_as_given = None if head.of_none is None else nn.Parameter(torch.zeros(1))

    def forward(self, batch: Batch) -> dict[str, torch.Tensor]:
        *parts, others, peers, target, weights = (t.to(self.head.known.device) for t in batch)

        def missed(scores: torch.Tensor, none: torch.Tensor | None) -> torch.Tensor:
            """The first column is the answer "none", which a negative has as its target."""
            first = scores.new_full((1,), -torch.inf) if none is None else NONE_SCALE * none
            scores = torch.cat([first.expand(len(scores), 1), scores], 1)
            among_all, among_peers = (
                cross_entropy(scores.masked_fill(~own, -torch.inf), target[:, 0], reduction="none")
                for own in (others, peers)
            )
            return among_peers + torch.where(target[:, 0] > 0, OTHER_CLASSES, NEGATIVES) * among_all

        head, inputs = self.head, Inputs(*parts)
        by_words = head.by_words(inputs).float()
        squares = torch.stack([own.square().sum(1) for own in head.of_words.split(BLOCKS, 1)])
        penalty = SPARSITY * (squares + 1e-3).sqrt().sum() + DECAY * squares.sum()
        scores = {
            "words": (by_words + inputs.priors @ self.as_given, self.none_as_given),
            "priors": (by_words.detach() + inputs.priors @ head.of_priors, head.of_none),
        }
        pairs = zip(scores.items(), weights.T, strict=True)
        return {
            **{name: (weight * missed(*own)).mean() for (name, own), weight in pairs},
            "penalty": (penalty + head.of_priors.square().sum()) / self._examples,
        }


class _Rows:
    """Makes batches. All pictures' features lie in a few large tensors.

    A spawned worker takes each tensor through a file descriptor of its own, and a process may have
    only so many.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        features: Mapping[Photograph, BoxFeatures],
        head: RankerHead,
        meanings: torch.Tensor,
        places: Mapping[str, int],
    ) -> None:
        self._head, self._meanings = head, meanings
        self._features = [torch.cat(column) for column in zip(*features.values(), strict=True)]
        spans, start = {}, 0
        for photo, own in features.items():
            spans[photo] = slice(start, start := start + len(own.classes))
        self._examples = [
            (spans[photo], 1 + photo.boxes.index(box), [places[word] for word in words_of(text)])
            for photo, box, text, _ in examples
        ]
        self._examples += (
            (spans[photo], 0, [places[word] for word in words_of(text)])
            for photo in features
            for text in photo.negatives
        )
        areas = torch.tensor([[e.box.area / math.prod(e.photograph.size)] for e in examples])
        weights = (weights := areas ** torch.tensor(PROMINENCE)) / weights.mean(0)
        self._weights = pad(weights, (0, 0, 0, len(self) - len(examples)), value=1)
        self._rows = LRUCache[int, tuple[torch.Tensor, ...]](2**13)

    def __len__(self) -> int:
        return len(self._examples)

    def __call__(self, indices: Sequence[int], _: random.Random) -> Batch:
        return stacked([self._row(index) for index in indices])

    def _row(self, index: int) -> tuple[torch.Tensor, ...]:
        if (row := self._rows.get(index)) is None:
            span, place, words = self._examples[index]
            boxes, target = (
                BoxFeatures(*(own[span] for own in self._features)),
                torch.tensor([place]),
            )
            classes = pad(boxes.classes, (1, 0), value=len(boxes.classes) + 1)
            others = (classes >= 0).index_fill(0, target, True)
            peers = others & (classes == classes[target])
            inputs = self._head.inputs(self._meanings[words], boxes)
            row = self._rows[index] = (*inputs, others, peers, target, self._weights[index])
        return row


def fit(
    examples: Sequence[Example],
    encoders: Encoders,
    features: Callable[[Photograph], BoxFeatures],
    epochs: float | None,
    rate: float,
    trainer: Trainer,
    folder: TrainingFolder,
) -> RankerHead:
    photographs = dict.fromkeys(example.photograph for example in examples)
    negatives = [text for photo in photographs for text in photo.negatives]
    texts = [*(example.text for example in examples), *negatives]
    counts = Counter(word for text in texts for word in words_of(text))
    places = {word: place for place, (word, _) in enumerate(counts.most_common())}
    meanings = encoders.meanings(list(places))
    seen = {photo: features(photo) for photo in photographs}
    directions = _directions(list(seen.values())[:_FITTED_ON])
    # Batches may be made in other processes, which cannot reach a GPU. One head stays on the CPU.
    head, untrained = (
        RankerHead(meanings[:KNOWN_WORDS], directions, bool(negatives)) for _ in range(2)
    )
    batch_of = _Rows(examples, seen, untrained, meanings, places)
    del seen  # `_Rows` has made its own copy.
    epochs = epochs or max(STEPS * trainer.pace.batch / len(texts), 1)
    stage = Stage(1, "light grounder", epochs, rate, len(texts), batch_of)
    trainer.fit(_Loss(head, len(texts)), stage, folder)
    return head


def _directions(photographs: Sequence[BoxFeatures]) -> torch.Tensor:
    """Those in which the boxes of one picture differ most."""
    spread = torch.cat([own.appearance - own.appearance.mean(0) for own in photographs]).double()
    found = torch.linalg.eigh(spread.T @ spread).eigenvectors[:, -APPEARANCE:].float()
    return pad(found, (0, APPEARANCE - found.shape[1]))


def train(
    examples: Sequence[Example],
    parts: tuple[str, str],
    epochs: float | None,
    rate: float,
    trainer: Trainer,
    folder: TrainingFolder,
) -> Ranker:
    photographs = dict.fromkeys(example.photograph for example in examples)
    if all(len(photo.regions) == 1 for photo in photographs):
        raise InputError(
            "no picture has two boxes, so the light grounder has nothing to choose from; add the "
            "other objects' boxes, or give --model a Grounding DINO"
        )
    encoders, features = Encoders(*parts, trainer.accelerator.device), {}
    for number, photo in enumerate(photographs, 1):
        features[photo] = encoders.features(photo.scene.open().image, photo.regions)
        trainer.tell("encoding", number, len(photographs), {})
    head = fit(examples, encoders, features.pop, epochs, rate, trainer, folder)
    ranker = Ranker(encoders, head)
    if trainer.main:
        folder.finish(ranker.save, {**metadata("grounder"), "light": True})
    return ranker
