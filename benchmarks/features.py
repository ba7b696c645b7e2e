"""Every feature through every interface, beside another checkout's source in the same run.

    git worktree add ../baseline a883430
    python benchmarks/features.py REFCOCO_SAMPLE ../baseline/src [--only score,demo]

Each row runs once on each side, in a process of its own. A command's time includes its start and
the loading of its models. Python and HTTP are timed warm, on a picture that they have not seen.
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
from typing import Any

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
    from deixis.facts.rivals import same_class
    from deixis.formats.referring import read_among_objects
    from deixis.jobs.runs.results import by_image

    chosen = by_image(read_among_objects(refcoco).items, lambda own: own.scene.name, 40, images)
    lines = []
    for item in (item for own in chosen for item in own):
        boxes = [own.box for own in same_class(item.scene.regions, item.target)]
        request = {"id": len(lines), "image": str(item.scene.paths[0].resolve()), "boxes": boxes}
        lines.append(json.dumps({**request, "text": item.texts[0]}) + "\n")
    file.write_text("".join(lines))
    return len(lines)


def commands(refcoco: Path, batch: Path, images: int) -> Iterator[tuple[str, list[object]]]:
    soccer, boxes = EXAMPLES / "soccer.jpg", [f"--box={','.join(map(str, b))}" for b in BOXES]
    yield "demo", ["demo"]
    yield "describe", ["describe", soccer, *boxes]
    yield "locate", ["locate", soccer, TEXT]
    yield "ground", ["ground", soccer, CAPTIONS[0]]
    yield "ask", ["ask", soccer, QUESTION, boxes[0], "--max-tokens", 12]
    yield "score", ["score", soccer, *CAPTIONS]
    yield "inspect", ["inspect", refcoco]
    yield (
        f"locate --batch, {write_batch(refcoco, batch, images)} texts",
        ["locate", "--batch", batch],
    )
    yield f"audit, {images} pictures", ["audit", refcoco, "--limit", images]


def run(source: Path, command: list[object]) -> tuple[float, str]:
    with tempfile.TemporaryDirectory() as folder:
        settings, started = os.environ | {"PYTHONPATH": str(source)}, time.perf_counter()
        done = subprocess.run(
            [*map(str, command)], cwd=folder, env=settings, capture_output=True, text=True
        )
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - started, done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("refcoco", type=Path)
    parser.add_argument("baseline", type=Path)
    parser.add_argument("--images", type=int, default=8)
    parser.add_argument("--only", help="The first words of the rows to run, or Python, or HTTP.")
    given = parser.parse_args()
    sources = EXAMPLES.parents[1], given.baseline.resolve()

    def wanted(name: str) -> bool:
        return not given.only or name.split()[0].strip(",") in given.only.split(",")

    def show(name: str, ours: float, theirs: float) -> None:
        print(f"| {name} | {ours:.1f} s | {theirs:.1f} s | {theirs / ours:.1f} |", flush=True)

    print("| Work | Deixis | Baseline | Times as fast |")
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as batch:
        for name, words in commands(given.refcoco.resolve(), Path(batch.name), given.images):
            if wanted(name):
                show(name, *(run(own, [*DEIXIS, *words])[0] for own in sources))
    for interface in filter(wanted, ("Python", "HTTP")):
        command: list[object] = [sys.executable, Path(__file__).resolve(), interface]
        ours, theirs = (json.loads(run(own, command)[1]) for own in sources)
        for name in REQUESTS:
            show(f"{interface}: {name}", ours[name], theirs[name])
    print(f"peak memory {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 976_563:.1f} GB")


if __name__ == "__main__":
    {"Python": lambda: warm(in_python()), "HTTP": serving}.get(sys.argv[-1], main)()
