"""Time and memory of a large `label` run, with the model's work left out.

    python benchmarks/scale.py plan            # open and plan a COCO file of train2017's size
    python benchmarks/scale.py run 10000       # label that many images with a stand-in model
    python benchmarks/scale.py crowd           # one image with more and more boxes

`run --by location` makes the speaker's own work small too, for the largest runs.
"""

import argparse
import json
import multiprocessing
import os
import random
import tempfile
import time
import zlib
from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch
from PIL import Image

from deixis.cli.app import main
from deixis.cli.groups import Models
from deixis.core.boxes import Box
from deixis.core.regions import Region
from deixis.core.speaker_options import SpeakerOptions
from deixis.facts.scorer import ImageScorer
from deixis.imaging.colors import COLORS
from deixis.jobs.runs.store import Store
from deixis.language.lexicon import GARMENTS
from deixis.models.detection.segmenter import Segmenter
from deixis.models.dual_encoder import DualEncoder
from deixis.models.local.backbone import View
from deixis.models.local.engine import Engine
from deixis.speaker import search

BOXES_AN_IMAGE = 860_000 / 118_000
CLASSES = "person", "person", "person", "car", "chair", "dog", "cup", "bottle"
SIZE = 160, 120


class StandIn:
    """Answers at once, differently for each view, and counts what it is asked."""

    def __init__(self) -> None:
        self.work = Counter[str]()
        self.view_bytes = 2**20

    def encode(self, images: Sequence[Image.Image], detail: bool, side: int | None) -> list[View]:
        self.work["views"] += len(images)
        return [View(torch.zeros(1), {}, torch.zeros(1)) for _ in images]

    def score(self, sources: Sequence[Any], turns: Sequence[Any]) -> list[list[list[float]]]:
        self.work["scores"] += len(sources) * len(turns)
        return [[[-(zlib.crc32(f"{s}{t}".encode()) % 90) / 10] for t in turns] for s in sources]

    def pictures(self, images: Sequence[Image.Image]) -> Any:
        self.work["quick views"] += len(images)
        return np.array([self._vector(image.resize((4, 4)).tobytes()) for image in images])

    def texts(self, texts: Sequence[str]) -> Any:
        return np.array([self._vector(text.encode()) for text in texts])

    @staticmethod
    @cache
    def _vector(seed: bytes) -> Any:
        return np.random.default_rng(zlib.crc32(seed)).normal(size=16) / 12

    def generate(self, requests: Sequence[Any], decoding: Any) -> list[str]:
        self.work["answers"] += len(requests)
        draw = random.Random(self.work["answers"])
        return [f"a {draw.choice(COLORS)} {draw.choice(sorted(GARMENTS))}." for _ in requests]


def write_dataset(folder: Path, images: int, points: int) -> None:
    draw = random.Random(0)
    (folder / "images").mkdir()
    for number in range(images):
        if number % 50_000 == 0:  # File systems limit the links to one file.
            Image.effect_noise(SIZE, 60).convert("RGB").save(first := folder / f"{number}.jpg")
        os.link(first, folder / "images" / f"{number:012}.jpg")
    size = {"width": SIZE[0], "height": SIZE[1]}
    listed = [{"id": n, "file_name": f"{n:012}.jpg", **size} for n in range(images)]
    categories = [{"id": number, "name": name} for number, name in enumerate(CLASSES)]
    outline = [[round(draw.uniform(0, 640), 2) for _ in range(2 * points)]]
    with (folder / "instances.json").open("w") as file:
        file.write(json.dumps({"images": listed, "categories": categories})[:-1])
        for number in range(round(images * BOXES_AN_IMAGE)):
            box = [
                round(draw.uniform(*span), 2) for span in ((0, 100), (0, 60), (10, 60), (10, 60))
            ]
            note = {"id": number, "image_id": number % images, "bbox": box, "iscrowd": 0}
            note |= {"category_id": draw.randrange(len(CLASSES)), "area": box[2] * box[3] / 2}
            file.write(", " if number else ', "annotations": [')
            file.write(json.dumps({**note, "segmentation": outline}))
        file.write("]}")


def stand_in(engine: StandIn) -> None:
    Engine.load = DualEncoder.load = lambda *_: engine
    Segmenter.load = lambda *_: None


def label(folder: Path, *options: str) -> None:
    """Runs the command, and prints the time and memory at each tenth of the images."""
    engine, commit, process = StandIn(), Store.commit, psutil.Process()
    stand_in(engine)
    images = len(os.listdir(folder / "images"))  # noqa: PTH208
    marks, started = [], time.monotonic()

    def marked(store: Store) -> None:
        commit(store)
        if not marks or len(store) % (images // 10) == 0:
            marks.append((len(store), time.monotonic() - started, process.memory_info().rss))

    Store.commit = marked
    command = ["label", str(folder), "--out", str(folder / "out"), "--model", str(folder)]
    with (
        (folder / "log").open("w") as log,
        redirect_stdout(log),
        redirect_stderr(log),
        suppress(SystemExit),
    ):
        main([*command, "--no-detect", *options])
    for count, seconds, memory in marks:
        print(f"  {count:7,} images  {seconds:6.1f} s  {memory / 1e6:5.0f} MB")
    peak = next(
        line for line in Path("/proc/self/status").read_text().split("\n") if "VmHWM" in line
    )
    print(
        f"  in all {time.monotonic() - started:.1f} s, peak {int(peak.split()[1]) / 976.6:.0f} MB"
    )
    print(" ", (folder / "log").read_text().splitlines()[-2])


def apart(folder: Path, *options: str) -> None:
    """In a fresh process, whose memory holds nothing else."""
    process = multiprocessing.get_context("spawn").Process(target=label, args=(folder, *options))
    process.start()
    process.join()


def crowd() -> None:
    for count in (10, 30, 100, 300):
        draw, engine = random.Random(0), StandIn()
        stand_in(engine)
        corners = ((draw.uniform(0, 1900), draw.uniform(0, 1300)) for _ in range(count))
        regions = [
            Region(n, Box(x, y, x + 70, y + 150), "person") for n, (x, y) in enumerate(corners)
        ]
        scorer = ImageScorer(
            Image.effect_mandelbrot((2000, 1500), (-2, -1, 1, 1), 9).convert("RGB"),
            Models().model_set,
        )
        scorer.image.paste("red", (0, 0, 2000, 700))
        for y in range(0, 1500, 50):  # A box on one flat color would not be described.
            scorer.image.paste("gray", (0, y, 2000, y + 1))
        started = time.monotonic()
        search.describe(scorer, regions, SpeakerOptions())
        each = {name: round(total / count, 1) for name, total in engine.work.items()}
        print(f"{count:4} boxes, for each: {each}, {(time.monotonic() - started) / count:.3f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["plan", "run", "crowd"])
    parser.add_argument("images", type=int, nargs="?", default=118_000)
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as name:
        if arguments.what == "crowd":
            crowd()
        else:
            planning = arguments.what == "plan"
            write_dataset(Path(name), arguments.images, points=26 if planning else 0)
            print(f"{(Path(name) / 'instances.json').stat().st_size / 1e6:.0f} MB of COCO JSON")
            apart(Path(name), *options, *(["--limit", "1"] if planning else []))
            if not planning:
                print("The same command again:")
                apart(Path(name), *options)
