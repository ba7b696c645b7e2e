"""Deixis and the textbook loop on stock transformers, in turn, with the same model and precision.

    python benchmarks/speed.py REFCOCO_SAMPLE COCO_SAMPLE [--only tower,token]

Each side has a process of its own, so that each has its own peak memory (Linux only). The flops of
the tower and the tiling are SmolVLM's.
"""

import argparse
import json
import multiprocessing
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import stock
import torch
from PIL import Image

from deixis import Box, Deixis
from deixis.core.options import DEFAULT_MODEL
from deixis.facts.rivals import same_class
from deixis.formats.referring import read_among_objects
from deixis.imaging import views
from deixis.jobs.runs.results import by_image
from deixis.models.allocator import keep_activations_warm
from deixis.models.hardware import pick_device, pick_dtype
from deixis.models.local.packing import PackedLinear, can_pack
from deixis.models.protocol import Contrast, Decoding, Turn
from deixis.models.quiet import quieten_libraries

Side = Callable[..., tuple[Any, float]]
SMALL = "HuggingFaceTB/SmolVLM-256M-Instruct"
PROMPT = "Describe the image in detail."


@cache
def deixis(name: str) -> Deixis:
    return Deixis(name)


def our_tower(name: str, image: Image.Image) -> float:
    engine = deixis(name)._models.engine()
    head, started = engine._chat.head(image), time.perf_counter()
    engine._run(engine._backbone.encode, [head], False)[0].features.pooler_output[0].cpu()
    return time.perf_counter() - started


def our_token(name: str, image: Image.Image, prompt: str, count: int) -> float:
    engine, clock = deixis(name)._models.engine(), stock.Clock()
    half = Box(0, 0, image.width / 2, image.height)
    guided = Contrast(*engine.encode([image, views.blackout(image, half)]))
    engine.answer(guided, Turn(prompt), Decoding(count, cutoff=0.1), clock.put)
    return clock.per_token(skip=0)


def our_ranks(
    name: str, image: Image.Image, asked: dict[Any, list[str]], detail: bool = False
) -> dict[Any, Any]:
    photo = deixis(name).look(image, detail=detail)
    return {
        (boxes, located.text): [candidate.probability for candidate in located.candidates]
        for boxes, texts in asked.items()
        for located in photo.locate_all(texts, boxes, method="crg")
    }


def tower_flops(name: str) -> float:
    config = stock.loaded(name)[0].config
    vision = config.vision_config
    tokens, width = (vision.image_size // vision.patch_size) ** 2, vision.hidden_size
    layer = 4 * width**2 + 2 * width * vision.intermediate_size + 2 * tokens * width
    ends = width * (3 * vision.patch_size**2 + config.text_config.hidden_size)
    return 2 * tokens * (vision.num_hidden_layers * layer + ends)


@torch.inference_mode()
def peak_flops() -> float:
    """The best of several shapes, and of every kernel that either side uses."""
    device, best = pick_device(), 0.0
    dtype = pick_dtype(device)
    for rows, inner, columns in ((1024, 768, 3072), (1024, 3072, 768), (2048, 2048, 2048)):
        left, right = (torch.randn(n, inner, device=device, dtype=dtype) for n in (rows, columns))
        kernels = [partial(torch.nn.functional.linear, weight=right)]
        if device.type == "cpu" and dtype == torch.float32 and can_pack():
            kernels.append(PackedLinear(right, None))
        for kernel in kernels:
            seconds = [timed(lambda k=kernel, x=left: k(x)[0, 0].item())[1] for _ in range(9)]
            best = max(best, 2 * rows * inner * columns / statistics.median(seconds))
    return best


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started


def peak_memory(process: object = "self") -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9 if "VmHWM" in status else 0


def as_the_command_line() -> None:
    quieten_libraries()
    keep_activations_warm()


def side(name: str) -> Side:
    context = multiprocessing.get_context("spawn")
    process = ProcessPoolExecutor(1, context, initializer=as_the_command_line)

    def call(
        function: Callable[..., Any], *arguments: Any, model: bool = True
    ) -> tuple[Any, float]:
        return process.submit(timed, function, *([name] * model), *arguments).result()

    return call


def ratio(above: Sequence[float], below: Sequence[float], digits: int = 2) -> str:
    """Of the sums, with a 95% interval from resampling the pairs."""
    picks = np.random.default_rng(0).integers(len(above), size=(2000, len(above)))
    low, high = np.percentile(
        np.array(above)[picks].sum(1) / np.array(below)[picks].sum(1), [2.5, 97.5]
    )
    return f"{sum(above) / sum(below):.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def tower(ours: Side, theirs: Side, image: Image.Image) -> None:
    flops = theirs(tower_flops)[0]
    rounds = [
        (
            flops / ours(peak_flops, model=False)[0],
            ours(our_tower, image)[0],
            theirs(stock.tower, image)[0],
        )
        for _ in range(6)
    ]
    least, own, plain = zip(*rounds, strict=True)
    print(f"tower: peak {flops / np.mean(least) / 1e9:.0f} GFLOP/s, {flops / 1e9:.0f} GFLOP a view")
    print(f"  Deixis {np.mean(own):.2f} s, share of the peak {ratio(least, own)}")
    print(f"  stock  {np.mean(plain):.2f} s, share of the peak {ratio(least, plain)}")


def token(ours: Side, theirs: Side, images: Sequence[Image.Image]) -> None:
    rounds = [
        (ours(our_token, i, PROMPT, 40)[0], theirs(stock.token, i, PROMPT, 40)[0]) for i in images
    ]
    own, plain = zip(*rounds, strict=True)
    print(
        f"token: guided {1000 * np.mean(own):.0f} ms, stock unguided {1000 * np.mean(plain):.0f} ms"
    )
    print(f"  time against stock {ratio(own, plain)}, on {len(images)} images")


def crg(ours: Side, theirs: Side, images: Sequence[Sequence[Any]]) -> None:
    """The baseline shares nothing, so it runs one text an image and is scaled by its passes."""
    own, plain, same, texts, largest = [], [], 0, 0, 0.0
    for items in images:
        opened, asked = items[0].scene.open(), {}
        for item in items:
            boxes = tuple(region.box for region in same_class(opened.regions, item.target))
            asked.setdefault(boxes, []).append(" ".join(item.texts[0].split()))
        ranks, seconds = ours(our_ranks, opened.image, asked)
        boxes, text = random.Random(0).choice(list(ranks))
        scores, taken = theirs(stock.rerank, opened.image, text, boxes)
        passes = sum(
            (len(boxes) + 1) * len(said) for boxes, said in asked.items() if len(boxes) > 1
        )
        own.append(seconds)
        plain.append(taken / (len(boxes) + 1) * passes)
        same += np.argsort(scores).tolist() == np.argsort(ranks[boxes, text]).tolist()
        gaps = torch.tensor(scores).softmax(0) - torch.tensor(ranks[boxes, text])
        texts, largest = texts + len(items), max(largest, gaps.abs().max().item())
    print(
        f"crg: {texts} texts on {len(images)} images, {sum(own):.0f} s against {sum(plain):.0f} s"
    )
    print(f"  times the baseline {ratio(plain, own, 1)}")
    print(
        f"  same ranking for {same} of {len(images)}; probabilities differ by {largest:.0e} at most"
    )


def detail(ours: Side, theirs: Side, image: Image.Image) -> None:
    draw = random.Random(0)
    corners = ((draw.uniform(0, 0.9), draw.uniform(0, 0.9)) for _ in range(4))
    boxes = tuple(Box(x, y, x + 0.08, y + 0.08).scaled(*image.size) for x, y in corners)
    ranks, own = ours(our_ranks, image, {boxes: ["a person"]}, True)
    scores, plain = theirs(stock.rerank, image, "a person", boxes, True)
    gap = (torch.tensor(scores).softmax(0) - torch.tensor(ranks[boxes, "a person"])).abs().max()
    print(f"detail: {own:.0f} s against {plain:.0f} s, {plain / own:.1f} times, on one image")
    print(f"  probabilities differ by {gap:.0e} at most")


def label(theirs: Side, image: Image.Image, arguments: argparse.Namespace) -> None:
    """The whole command, with its start. Passes are timed before and after it."""
    passes = [theirs(stock.likelihood, image, "a person")[1] for _ in range(4)]
    with tempfile.TemporaryDirectory() as scratch:
        out = arguments.out or Path(scratch)
        command = ["label", arguments.coco, "--out", out, "--limit", arguments.label_images]
        command = [sys.executable, "-m", "deixis", *map(str, command), "--model", arguments.model]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        marks, peak, store = [(time.perf_counter(), 0)], 0.0, out / "items.jsonl"
        while process.poll() is None:
            peak = max(peak, peak_memory(process.pid))
            done = store.read_bytes().count(b"\n") if store.exists() else 0
            marks += [(time.perf_counter(), process.memory_info().rss)] * (done + 1 - len(marks))
            time.sleep(0.2)
        results = [json.loads(line)["result"] for line in store.read_text().splitlines()]
    passes += [theirs(stock.likelihood, image, "a person")[1] for _ in range(4)]
    one, (times, memory) = statistics.median(passes), zip(*marks, strict=True)
    results = results[: len(times) - 1]
    described = [sum(bool(line["expressions"]) for line in own["objects"]) for own in results]
    objects, seconds = sum(len(own["objects"]) for own in results), times[-1] - times[0]
    print(f"label: {seconds:.0f} s, {len(results)} images, {sum(described)} of {objects} described")
    print(f"  passes of {one:.2f} s a described object {ratio(np.diff(times) / one, described)}")
    quarters = ", ".join(f"{np.median(part) / 1e9:.2f}" for part in np.array_split(memory[1:], 4))
    print(f"  peak {peak:.2f} GB; after an image, by quarter of the run, {quarters} GB")


def our_choices(name: str, items: Sequence[Any]) -> list[bool]:
    """Whether the default listener picks each text's box among those of its class."""
    opened, right = items[0].scene.open(), []
    photo = deixis(name).look(opened.image)
    for regions in dict.fromkeys(tuple(same_class(opened.regions, item.target)) for item in items):
        own = [item for item in items if any(region.id == item.target for region in regions)]
        boxes, labels = [r.box for r in regions], [r.label for r in regions]
        found = photo.locate_all([item.texts[0] for item in own], boxes, labels=labels)
        right += [
            located.index == item.index(regions) for item, located in zip(own, found, strict=True)
        ]
    return right


def models(sides: dict[str, Side], images: Sequence[Sequence[Any]]) -> None:
    rounds = [[own(our_choices, items) for own in sides.values()] for items in images]
    counts, scores = [len(items) for items in images], []
    print(f"models: {sum(counts)} texts on {len(images)} images")
    for (name, own), results in zip(sides.items(), zip(*rounds, strict=True), strict=True):
        right, seconds = zip(*results, strict=True)
        scores.append(np.array([100 * sum(one) for one in right]))
        memory = own(peak_memory, model=False)[0]
        print(f"  {name}: right {ratio(scores[-1], counts, 1)}, {np.mean(seconds):.1f} s an image")
        print(f"    peak {memory:.2f} GB, gain {ratio(scores[-1] - scores[0], counts, 1)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("refcoco", type=Path)
    parser.add_argument("coco", type=Path)
    parser.add_argument("--only", default="tower,token,crg,detail,models,label")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--images", type=int, default=12)
    parser.add_argument("--label-images", type=int, default=40)
    parser.add_argument("--out", type=Path, help="A new folder in which to keep the labels.")
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    items = read_among_objects(arguments.refcoco).items
    chosen = by_image(items, lambda item: item.scene.name, 0, arguments.images)
    images = [own[0].scene.open().image for own in chosen[:4]]

    def warmed(name: str) -> Side:
        (own := side(name))(our_token, images[0], PROMPT, 3)
        return own

    ours, theirs = warmed(arguments.model), side(arguments.model)
    theirs(stock.token, images[0], PROMPT, 3)
    parts = {
        "tower": lambda: tower(ours, theirs, images[0]),
        "token": lambda: token(ours, theirs, images),
        "crg": lambda: crg(ours, theirs, chosen),
        "detail": lambda: detail(ours, theirs, images[0]),
        "models": lambda: models({arguments.model: ours, SMALL: warmed(SMALL)}, chosen),
        "label": lambda: label(theirs, images[0], arguments),
    }
    for name in arguments.only.split(","):
        parts[name]()
    peaks = (own(peak_memory, model=False)[0] for own in (ours, theirs))
    print("peak memory without label: Deixis {:.2f} GB, stock {:.2f} GB".format(*peaks))


if __name__ == "__main__":
    main()
