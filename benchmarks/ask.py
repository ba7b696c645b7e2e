"""Measure how well each method of `ask` and `score` keeps to a given box.

    python benchmarks/ask.py DATASET --skip 40 --images 40

DATASET is a folder with `instances.json` and `refs.jsonl`, and the truth comes from its labels.
"What color is the shirt?" is asked of each person whose expressions name a shirt of one color, and
"What is this?" of one target an image, not a person. An answer is right when the first color or
class that it names is the true one. `score` must prefer the true color to the ten others.
"""

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from deixis import Deixis, Photo
from deixis.core.regions import Region
from deixis.evaluation.statistics import Mean, Sample
from deixis.formats.folders.recognise import read_scenes
from deixis.jobs.runs.results import in_shuffled_order
from deixis.language import nouns

COLOR = "red|blue|green|yellow|orange|pink|purple|white|black|gray|brown"
COLORS = COLOR.split("|")
SHIRT = re.compile(rf"(?<!and )\b({COLOR}) (?:t-?|t )?shirt|\bin ({COLOR})$")
METHODS = {
    "plain": {"alpha": 0},
    "crg": {"method": "crg"},
    "overlay-boxes": {"method": "overlay-boxes"},
    "crop, almost unguided": {"method": "crop", "alpha": 1e-6},
    "default": {},
}


def shirt_color(texts: list[str]) -> str | None:
    found = (SHIRT.search(text.lower().replace("grey", "gray")) for text in texts)
    colors = {match[1] or match[2] for match in found if match}
    return colors.pop() if len(colors) == 1 else None


def about_a_shirt(photo: Photo, region: Region, color: str) -> Iterator[tuple[str, str, bool]]:
    for name, options in METHODS.items():
        answer = photo.ask("What color is the shirt?", region.box, max_tokens=12, **options)
        named = re.findall(COLOR, answer.text.lower().replace("grey", "gray"))
        yield "ask: shirt", name, named[:1] == [color]


def of_a_shirt(photo: Photo, region: Region, color: str) -> Iterator[tuple[str, str, bool]]:
    captions = [f"A person in {nouns.article(name)} {name} shirt." for name in COLORS]
    for name, options in {"plain": {"alpha": 0}, "crg": {"method": "crg"}, "auto": {}}.items():
        scores = photo.score(captions, region.box, explain=False, **options)
        yield "score: shirt", name, COLORS[int(np.argmax(scores.scores))] == color


def about_a_thing(photo: Photo, region: Region) -> Iterator[tuple[str, str, bool]]:
    for name, options in METHODS.items():
        answer = photo.ask("What is this? Answer briefly.", region.box, max_tokens=12, **options)
        words = re.findall(r"[a-z]+", answer.text.lower())
        endings = (" ".join(words[max(end - 2, 0) : end]) for end in range(1, len(words) + 1))
        first = next(filter(nouns.coco_classes, endings), "")
        yield "ask: thing", name, nouns.named_by(first, region.label)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--score", action="store_true", help="measure score in place of ask")
    parser.add_argument("--skip", type=int, default=0, help="images to pass over")
    parser.add_argument("--images", type=int, help="use only so many; by default all")
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-500M-Instruct")
    arguments = parser.parse_args()
    texts = defaultdict(list)
    for ref in map(json.loads, (arguments.dataset / "refs.jsonl").read_text().splitlines()):
        texts[ref["annotation_id"]].append(ref["text"])
    scenes = {scene.name: scene for scene in read_scenes(arguments.dataset).scenes}

    deixis = Deixis(arguments.model)
    results = defaultdict(list)
    for name in tqdm(in_shuffled_order(scenes)[arguments.skip :][: arguments.images]):
        scene = scenes[name].open()
        photo = deixis.look(scene.image)
        targets = [region for region in scene.regions if region.id in texts]
        things = [region for region in targets if region.label != "person" and not arguments.score]
        tests = [about_a_thing(photo, region) for region in things[:1]] + [
            (of_a_shirt if arguments.score else about_a_shirt)(photo, region, color)
            for region in targets
            if region.label == "person" and (color := shirt_color(texts[region.id]))
        ]
        for task, method, right in (result for test in tests for result in test):
            results[task, method].append((name, right))
    for (task, method), rows in sorted(results.items()):
        images, right = zip(*rows, strict=True)
        print(f"| {task} | {method} | {Sample(images).estimate(Mean(right))} | {len(rows)} |")


if __name__ == "__main__":
    main()
