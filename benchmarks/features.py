"""Every feature through every interface, beside another checkout's source in the same run.

    git worktree add ../baseline a883430
    python benchmarks/features.py DATA ../baseline/src [--only score,demo]

Each row runs once on each side, in a process of its own. A command's time includes its start and
the loading of its models. Python and HTTP are timed warm, on a picture that they have not seen.
Work that the baseline cannot do is set beside plain `label`.
"""

import argparse
import base64
import json
import os
import resource
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import requests

import deixis

EXAMPLES = Path(__file__).resolve().parents[1] / "src/deixis/examples"
BOXES = [[55, 203, 338, 778], [265, 175, 845, 780], [793, 196, 1110, 787]]
TEXT, QUESTION = "the player in blue", "What color is the shirt?"
CAPTIONS = ["A player in blue runs after a ball", "A player in green holds a ball"]
REQUESTS: dict[str, dict[str, Any]] = {
    "describe": {"boxes": BOXES, "labels": ["person"] * 3},
    "locate": {"text": TEXT, "boxes": BOXES},
    "ask": {"text": QUESTION, "boxes": BOXES[:1], "max_tokens": 12},
    "score": {"texts": CAPTIONS},
}
SMALL_MODEL, MINILM = (
    "HuggingFaceTB/SmolVLM-256M-Instruct",
    "sentence-transformers/all-MiniLM-L6-v2",
)
LARGE = 100_000
DEIXIS = sys.executable, "-m", "deixis"


def in_python() -> Callable[[str, Path], object]:
    models = deixis.Deixis()

    def call(name: str, picture: Path) -> object:
        photo = models.look(picture)
        return {
            "describe": lambda: photo.describe_all(BOXES, labels=["person"] * 3),
            "locate": lambda: photo.locate(TEXT, BOXES),
            "ask": lambda: photo.ask(QUESTION, BOXES[0], max_tokens=12),
            "score": lambda: photo.score(CAPTIONS),
        }[name]()

    return call


def over_http(address: str) -> Callable[[str, Path], object]:
    def call(name: str, picture: Path) -> None:
        image = base64.b64encode(picture.read_bytes()).decode()
        requests.post(
            f"{address}/{name}", json={"image": image, **REQUESTS[name]}
        ).raise_for_status()

    return call


def warm(call: Callable[[str, Path], object]) -> None:
    """Prints each feature's time, on a copy of a picture that differs by one pixel."""
    from PIL import Image

    times = {}
    call("score", EXAMPLES / "dog.jpg")
    for number, name in enumerate(["describe", *REQUESTS]):
        (image := Image.open(EXAMPLES / "soccer.jpg")).putpixel((0, 0), (number, 0, 0))
        image.save(picture := Path(f"{number}.png"), compress_level=1)
        started = time.perf_counter()
        call(name, picture)
        times[name] = time.perf_counter() - started
    print(json.dumps(times))


def serving() -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = subprocess.Popen([*DEIXIS, "serve", "--port", str(port)], stdout=subprocess.DEVNULL)
    try:
        while server.poll() is None:
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", port)):
                    break
            time.sleep(0.2)
        warm(over_http(f"http://127.0.0.1:{port}"))
    finally:
        server.terminate()


def write_batch(refcoco: Path, file: Path, images: int) -> int:
    """Its lines serve `locate`, `ground` and `audit`."""
    from deixis.facts.rivals import same_class
    from deixis.formats.referring import read_among_objects
    from deixis.jobs.runs.results import by_image

    chosen = by_image(read_among_objects(refcoco).items, lambda own: own.scene.name, 40, images)
    lines = []
    for item in (item for own in chosen for item in own):
        boxes = [own.box for own in same_class(item.scene.regions, item.target)]
        request = {"image": str(item.scene.paths[0]), "boxes": boxes, "text": item.texts[0]}
        lines.append({"id": len(lines), **request})
    return write_lines(file, lines)


def write_pairs(sugarcrepe: Path, file: Path, count: int) -> int:
    from deixis.formats.benchmarks.sugarcrepe import read_sugarcrepe

    items = read_sugarcrepe(sugarcrepe).items[-count:]
    lines = [{"id": i.id, "image": str(i.scene.paths[0]), "texts": i.texts} for i in items]
    return write_lines(file, lines)


def write_lines(file: Path, lines: list[dict[str, Any]]) -> int:
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return len(lines)


def write_large(folder: Path, images: int) -> None:
    """A COCO dataset, and a run of `label` on it that has described two objects in three."""
    import scale

    folder.mkdir()
    scale.write_dataset(folder, images, points=0)
    content, lines = json.loads((folder / "instances.json").read_bytes()), []
    for note in sorted(content["annotations"], key=lambda own: own["image_id"]):
        (x, y, width, height), label = note["bbox"], scale.CLASSES[note["category_id"]]
        text = f"the {scale.COLORS[note['id'] % 11]} {label}"
        said = [{"text": text, "aspects": ["color"], "confidence": 0.9}] * bool(note["id"] % 3)
        line = {"image": f"{note['image_id']:012}.jpg", "object_id": note["id"], "label": label}
        box = [round(own, 2) for own in (x, y, x + width, y + height)]
        lines.append(line | {"box": box, "expressions": said, "declined": []})
    (folder / "run").mkdir()
    write_lines(folder / "run" / "expressions.jsonl", lines)


def commands(
    data: Path, scratch: Path, images: int, wanted: Callable[[str], bool]
) -> Iterator[tuple[str, list[object]]]:
    soccer, boxes = EXAMPLES / "soccer.jpg", [f"--box={','.join(map(str, b))}" for b in BOXES]
    refcoco, batch, pairs = data / "refcoco", scratch / "batch.jsonl", scratch / "pairs.jsonl"
    yield "demo", ["demo"]
    yield "describe", ["describe", soccer, *boxes]
    yield "locate", ["locate", soccer, TEXT]
    yield "ground", ["ground", soccer, CAPTIONS[0]]
    yield "ask", ["ask", soccer, QUESTION, boxes[0], "--max-tokens", 12]
    yield "score", ["score", soccer, *CAPTIONS]
    yield "inspect", ["inspect", refcoco]
    count = write_batch(refcoco, batch, images)
    yield f"batch of locate, {count} texts on {images} pictures", ["locate", "--batch", batch]
    count = write_pairs(data / "sugarcrepe", pairs, images // 2)
    yield f"batch of score, {count} pairs", ["score", "--batch", pairs]
    yield f"audit, {images} pictures", ["audit", refcoco, "--limit", images]
    small = ["--out", "trained", "--hold-out", 0, "--epochs"]
    yield "train aspects", ["train", "aspects", refcoco, "--model", MINILM, *small, 0.3]
    yield "train speaker", ["train", "speaker", refcoco, "--model", SMALL_MODEL, *small, 0.015]
    yield "train grounder", ["train", "grounder", refcoco, "--split", "testB", *small, 1]
    if wanted("large"):
        write_large(large := scratch / "large", LARGE)
        yield f"large inspect, {LARGE:,} images", ["inspect", large / "instances.json"]
        export = ["export", large / "run", "--images", large / "images", "--out", "exported"]
        yield f"large export, {LARGE:,} images", [*export, "--format", "odvg"]


class Timed(NamedTuple):
    seconds: float
    computing: float
    """The processor's time outside the kernel, which leaves out the copying of files."""
    printed: str


def run(source: Path, command: list[object], folder: str) -> Timed:
    settings, started = os.environ | {"PYTHONPATH": str(source)}, time.perf_counter()
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    done = subprocess.run(
        [*map(str, command)], cwd=folder, env=settings, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    computing = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
    return Timed(time.perf_counter() - started, computing, done.stdout)


def afresh(source: Path, command: list[object]) -> Timed:
    with tempfile.TemporaryDirectory() as folder:
        return run(source, command, folder)


def show(name: str, ours: float, theirs: float) -> None:
    print(f"| {name} | {ours:.1f} s | {theirs:.1f} s | {theirs / ours:.1f} |", flush=True)


def labelling(source: Path, dataset: Path, images: int) -> None:
    label: list[object] = [*DEIXIS, "label", dataset, "--limit", images, "--out", "labelled"]
    with tempfile.TemporaryDirectory() as folder:
        plain, again = (run(source, label, folder).seconds for _ in range(2))
    show(f"label again, for the report of {images} pictures", again, plain)
    for more in (["--targets", "one,several,none"], ["--masks"]):
        show(f"label {' '.join(more)}", afresh(source, [*label, *more]).seconds, plain)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="It holds refcoco, sugarcrepe and pope.")
    parser.add_argument("baseline", type=Path)
    parser.add_argument("--images", type=int, default=24)
    parser.add_argument("--only", help="The first words of the rows to run, joined by commas.")
    given = parser.parse_args()
    sources, data = (EXAMPLES.parents[1], given.baseline.resolve()), given.data.resolve()

    def wanted(name: str) -> bool:
        return not given.only or name.split()[0].strip(",") in given.only.split(",")

    print("| Work | Deixis | Baseline | Times as fast |")
    with tempfile.TemporaryDirectory() as scratch:
        for name, words in commands(data, Path(scratch), given.images, wanted):
            if wanted(name):
                ours, theirs = (afresh(own, [*DEIXIS, *words]) for own in sources)
                show(name, ours.seconds, theirs.seconds)
                if name.startswith("large"):
                    show("the same, outside the kernel", ours.computing, theirs.computing)
    for interface in filter(wanted, ("Python", "HTTP")):
        command: list[object] = [sys.executable, Path(__file__).resolve(), interface]
        here, there = (json.loads(afresh(own, command).printed) for own in sources)
        for name in REQUESTS:
            show(f"{interface}: {name}", here[name], there[name])
    if wanted("label"):
        labelling(sources[0], data / "pope/instances.json", given.images // 4)


if __name__ == "__main__":
    {"Python": lambda: warm(in_python()), "HTTP": serving}.get(sys.argv[-1], main)()
