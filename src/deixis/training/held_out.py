"""Dividing a referring dataset into examples to train on, and photographs to hold out."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from deixis.core.errors import InputError
from deixis.formats.referring import EVERY_SPLIT, read_referring
from deixis.training.examples import Example, Photograph, is_held_out, photographs_of


class Divided(NamedTuple):
    examples: list[Example]
    held_out: list[Photograph]
    problems: list[str]

    def content(self) -> Iterator[object]:
        """What must stay the same for a run to go on."""
        for photo in dict.fromkeys(example.photograph for example in self.examples):
            yield [(region.box, region.label, region.crowd) for region in photo.regions]
            yield from photo.negatives
        yield from ((example.photograph.scene.name, *example[1:]) for example in self.examples)


def divide(
    dataset: Path,
    images: Path | None,
    splits: tuple[str, ...],
    share: float,
    negatives: bool = False,
) -> Divided:
    data = read_referring(dataset, images, splits or EVERY_SPLIT, sets=negatives)
    references = data.items if splits else [r for r in data.items if r.split == "train"]
    photographs = photographs_of(references or data.items, data.problems)
    held_out = [photo for photo in photographs if is_held_out(photo.scene.name, share)]
    examples = [e for p in photographs if not is_held_out(p.scene.name, share) for e in p.examples]
    if not examples:
        cause = data.problems[0] if data.problems else "lower --hold-out"
        raise InputError(f"{dataset} has no expression to train on: {cause}")
    if negatives and not any(example.photograph.negatives for example in examples):
        raise InputError(f"{dataset} has no negative; label with --targets one,none")
    return Divided(examples, held_out, data.problems)
