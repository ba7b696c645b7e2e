"""Measure the listener on a referring dataset, and fit its five weights.

    python benchmarks/listener.py DATASET --cache evidence.jsonl

DATASET is a folder with `instances.json` and `refs.jsonl`. Each expression chooses among all boxes
of its target's category. The images are shuffled; the first `--fit` give the weights, and the
others the figures. Intervals come from resampling images.
"""

import argparse
import json
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rich.progress import track
from scipy.optimize import minimize

from deixis.core.boxes import Box, Size
from deixis.data.coco import read_coco
from deixis.data.scenes import Scene
from deixis.methods import evidence, listener, nouns, positions
from deixis.methods.evidence import Weights
from deixis.methods.gallery import Gallery, softmax
from deixis.methods.geometry import Floats
from deixis.models.engine import Engine


@dataclass(frozen=True)
class Item:
    image: str
    size: Size
    boxes: list[Box]
    target: int
    cues: tuple[positions.Cue, ...]
    looks: Floats
    equations: dict[str, Floats]
    presence: tuple[float, float]
    """Belief that the target shows its expression, and a class that the image has no box of."""

    @classmethod
    def read(cls, row: dict[str, Any]) -> "Item":
        reading = positions.read(row["text"])
        looks = np.array(row["looks"]) * evidence.says_more(reading.rest, [row["label"]])
        equations = {name: np.array(row[name]) for name in ("eq2", "eq3")}
        boxes = [Box(*box) for box in row["boxes"]]
        size = (row["size"][0], row["size"][1])
        presence = (row["present"], row["absent"])
        return cls(
            row["image"], size, boxes, row["target"], reading.cues, looks, equations, presence
        )

    def probabilities(self, weights: Weights) -> Floats:
        return evidence.weigh(self.looks, self.cues, self.boxes, self.size, weights)


def gather(
    scene: Scene, refs: list[dict[str, Any]], classes: set[str], engine: Callable[[], Engine]
) -> Iterator[dict[str, Any]]:
    opened = scene.open()
    gallery = Gallery(opened.image, engine)
    label_of = {region.id: region.label for region in opened.regions}
    strangers = sorted(classes - {nouns.spoken(label) for label in label_of.values()})
    for label in dict.fromkeys(label_of[ref["annotation_id"]] for ref in refs):
        regions = [region for region in opened.regions if region.label == label]
        boxes = [region.box for region in regions]
        asked = [ref for ref in refs if label_of[ref["annotation_id"]] == label]
        texts = [ref["text"] for ref in asked]
        phrases = [nouns.without_article(positions.read(text).rest) or "thing" for text in texts]
        looks = evidence.looks(gallery, phrases, boxes)
        eq2, eq3 = (evidence.contrast(gallery, texts, boxes, number, 1.0) for number in (2, 3))
        for index, ref in enumerate(asked):
            target = [region.id for region in regions].index(ref["annotation_id"])
            stranger = random.Random(ref["text"]).choice(strangers)
            present, absent = evidence.presence(gallery, [phrases[index], stranger], boxes[target])
            yield {
                "image": scene.name,
                "size": opened.image.size,
                "text": ref["text"],
                "label": label,
                "boxes": boxes,
                "target": target,
                "present": present,
                "absent": absent,
                "looks": looks[index].tolist(),
                "eq2": eq2[index].tolist(),
                "eq3": eq3[index].tolist(),
            }


def collect(arguments: argparse.Namespace) -> list[list[Item]]:
    refs = defaultdict(list)
    for line in (arguments.dataset / "refs.jsonl").read_text().splitlines():
        ref = json.loads(line)
        refs[ref["annotation_id"]].append(ref)
    scenes = list(read_coco(arguments.dataset).scenes)
    classes = {str(nouns.spoken(region.label)) for scene in scenes for region in scene.regions}
    random.Random(0).shuffle(scenes)
    scenes = scenes[: arguments.images]

    engine = cache(lambda: Engine.load(arguments.model))
    arguments.cache.touch()
    rows = [json.loads(line) for line in arguments.cache.read_text().splitlines()]
    done = {row["image"] for row in rows}
    for scene in track([scene for scene in scenes if scene.name not in done], "Scoring"):
        asked = [ref for region in scene.regions for ref in refs[region.id]]
        new = list(gather(scene, asked, classes, engine))
        with arguments.cache.open("a") as file:
            file.writelines(json.dumps(row) + "\n" for row in new)
        rows += new
    return [[Item.read(row) for row in rows if row["image"] == scene.name] for scene in scenes]


def fit(items: Sequence[Item], used: Sequence[str]) -> Weights:
    def weights(values: Floats) -> Weights:
        chosen = dict(zip(used, values, strict=True))
        return Weights(*(float(chosen.get(name, 0)) for name in Weights._fields))

    def loss(values: Floats) -> float:
        chances = [item.probabilities(weights(values))[item.target] for item in items]
        return float(-np.log(np.maximum(chances, 1e-12)).mean())

    bounds = [(0, None)] * len(used)
    return weights(minimize(loss, np.full(len(used), 0.3), bounds=bounds, tol=1e-5).x)


def share(items: Sequence[Item], values: Floats) -> str:
    """The mean of one value an item, with its 95% interval."""
    _, image = np.unique([item.image for item in items], return_inverse=True)
    hits, totals = np.bincount(image, values), np.bincount(image)
    draws = np.random.default_rng(0).integers(len(hits), size=(2000, len(hits)))
    low, high = np.percentile(100 * hits[draws].sum(1) / totals[draws].sum(1), [2.5, 97.5])
    return f"{values.mean():.1%} ({low:.1f} to {high:.1f})"


def report(name: str, items: Sequence[Item], answers: Sequence[Floats]) -> None:
    # A tie counts as a guess among the tied.
    right = np.array(
        [
            (p[i.target] == p.max()) / (p == p.max()).sum()
            for i, p in zip(items, answers, strict=True)
        ]
    )
    confidence = np.array([answer.max() for answer in answers])
    bins = np.minimum((confidence * 10).astype(int), 9)
    error = np.abs(np.bincount(bins, right - confidence)).sum() / len(items)
    print(f"| {name} | {share(items, right)} | {error:.3f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--images", type=int, help="use only so many; by default all")
    parser.add_argument("--fit", type=int, default=60, help="images to fit on")
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-500M-Instruct")
    parser.add_argument(
        "--cache", type=Path, required=True, help="one model's scores are kept here"
    )
    arguments = parser.parse_args()
    found = collect(arguments)
    fitting = [item for image in found[: arguments.fit] for item in image]
    items = [item for image in found[arguments.fit :] for item in image]
    everything = Weights._fields
    print(f"Fitted on {len(fitting)} expressions: {fit(fitting, everything)}")
    print(f"Measured on {len(items)} expressions, {len(found) - arguments.fit} other images\n")

    print("| Listener | Accuracy (95% interval) | Calibration error |\n|---|---|---|")
    report("Chance", items, [softmax(np.zeros(len(item.boxes))) for item in items])
    for number in (3, 2):
        answers = [softmax(item.equations[f"eq{number}"]) for item in items]
        report(f"CRG alone, Eq. {number}", items, answers)
    for name, weights in {
        "Position and size, no model": fit(fitting, everything[2:]),
        "The three views, no geometry": fit(fitting, everything[:2]),
        "Default without its contrast": fit(fitting, everything[1:]),
        "Default": evidence.WEIGHTS,
    }.items():
        report(name, items, [item.probabilities(weights) for item in items])
    true, stranger = (np.array([item.presence for item in items]) < listener.PRESENT).T
    print("\nCalled absent: true expressions", share(items, true))
    print("Called absent: classes that the image has no box of", share(items, stranger))


if __name__ == "__main__":
    main()
