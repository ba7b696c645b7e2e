"""Dividing a referring dataset, and telling of the figures on the part that was held out."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from deixis.cli.options import named
from deixis.cli.output import counted, show, show_json
from deixis.core.errors import InputError
from deixis.data.referring import EVERY_SPLIT, read_referring
from deixis.training.examples import Example, Photograph, is_held_out, photographs_of


class Divided(NamedTuple):
    examples: list[Example]
    held_out: list[Photograph]
    problems: list[str]

    def content(self) -> Iterator[object]:
        """What must stay the same for a run to go on."""
        for photo in dict.fromkeys(example.photograph for example in self.examples):
            yield [(region.box, region.label, region.crowd) for region in photo.regions]
        yield from ((example.photograph.scene.name, *example[1:]) for example in self.examples)


def divide(dataset: Path, images: Path | None, splits: list[str] | None, share: float) -> Divided:
    data = read_referring(dataset, images, named(splits) or EVERY_SPLIT)
    references = data.items if splits else [r for r in data.items if r.split == "train"]
    photographs = photographs_of(references or data.items, data.problems)
    held_out = [photo for photo in photographs if is_held_out(photo.scene.name, share)]
    examples = [e for p in photographs if not is_held_out(p.scene.name, share) for e in p.examples]
    if not examples:
        cause = data.problems[0] if data.problems else "lower --hold-out"
        raise InputError(f"{dataset} has no expression to train on: {cause}")
    return Divided(examples, held_out, data.problems)


def tell_of(
    figures: dict[str, Any], unit: str, held_out: list[Photograph], out: Path, as_json: bool
) -> None:
    names = "".join(f"{photo.scene.name}\n" for photo in held_out)
    (out / "held-out.txt").write_text(names, "utf-8", "backslashreplace")
    (out / "held-out.json").write_text(json.dumps(figures, indent=2) + "\n")
    if as_json:
        return show_json({"output": str(out), **figures})
    if figures:
        sample = f"{counted(figures[f'{unit}s'], unit)} of {figures['images']} held-out"
        show(f"In percent, on {sample} image{'s' * (figures['images'] != 1)}:")
    for name, own in figures.get("metrics", {}).items():
        if own:
            show(f"  {own['value']:5.1f} ({own['low']:.1f} to {own['high']:.1f})  {name}")
    return show(f"Written to {out}")
