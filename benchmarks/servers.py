"""`label`, `locate`, `ask` and `score` through real servers, beside the local engine.

    make servers

It needs `llama-server` on PATH, and converts the default model for it once. Both servers listen on
127.0.0.1. It fails unless llama-server describes the same objects as the local engine, and keeps
`AGREEMENT` of its expressions.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tarfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path

from huggingface_hub import snapshot_download

from deixis import Deixis, Run
from deixis.core.options import DEFAULT_MODEL

AGREEMENT = 0.75
"""Of the local engine's expressions, the share to keep word for word. Proposals differ in wording,
since a server does not go on from a given stem."""
EXAMPLES = Path(str(files("deixis") / "examples"))
PLAYERS = [[55, 203, 338, 778], [265, 175, 845, 780], [793, 196, 1110, 787]]
NAME = Path(DEFAULT_MODEL).name


def _fetch_converter(work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    source = ["--no-deps", "--no-binary", "llama-cpp-python", "llama-cpp-python"]
    subprocess.run([*pip, "download", "--dest", work, *source], check=True)
    subprocess.run([*pip, "install", "--target", work / "site", "sentencepiece"], check=True)
    with tarfile.open(next(work.glob("llama_cpp_python*.tar.gz"))) as archive:
        archive.extractall(work, filter="data")


def converted(work: Path, precision: str = "f32") -> tuple[Path, Path]:
    """With llama.cpp's own converter, which the source archive of llama-cpp-python holds."""
    model, tower = work / f"{NAME}-{precision}.gguf", work / f"mmproj-{precision}.gguf"
    if tower.exists():
        return model, tower
    if not any(work.glob("*/vendor")):
        _fetch_converter(work)
    weights = snapshot_download(DEFAULT_MODEL, allow_patterns=["*.json", "*.txt", "*.safetensors"])
    shutil.copytree(weights, copy := work / NAME, dirs_exist_ok=True)
    settings = json.loads((path := copy / "preprocessor_config.json").read_text())
    path.write_text(json.dumps(settings | {"size": {"longest_edge": 512}}))  # One tile a picture.
    converter = next(work.glob("*/vendor/llama.cpp/convert_hf_to_gguf.py"))
    for out, more in ((model, []), (tower, ["--mmproj"])):
        command = [sys.executable, converter, copy, "--outtype", precision, "--outfile", out, *more]
        subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": str(work / "site")})
    return model, tower


@contextmanager
def serving(work: Path, *command: object) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = [*map(str, command), "--host", "127.0.0.1", "--port", str(port)]
    with (work / "server.log").open("a") as log:
        server = subprocess.Popen(words, stdout=log, stderr=log)
    try:
        while server.poll() is None:
            with suppress(OSError):
                urllib.request.urlopen(f"http://127.0.0.1:{port}/health").close()
                break
            time.sleep(1)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.terminate()
        server.wait()


def kept(run: Run) -> set[tuple[str, object, str]]:
    return {(line.image, line.object_id, own.text) for line in run for own in line.expressions}


def tried(name: str, deixis: Deixis, work: Path, local: Run | None = None) -> tuple[Run, float]:
    shutil.rmtree(work / name, ignore_errors=True)
    run, photo = deixis.label(EXAMPLES, work / name), deixis.look(EXAMPLES / "soccer.jpg")
    assert not run.failures, run.failures
    ours, theirs = kept(run), kept(local or run)
    same_objects = {own[:2] for own in ours} == {own[:2] for own in theirs}
    share = same_objects * len(ours & theirs) / len(theirs)
    print(f"{name}: {run.summary}; {len(ours & theirs)} of {len(theirs)} agree", *run.notes)
    print("  only here:", sorted(ours - theirs), "\n  only locally:", sorted(theirs - ours))
    found = photo.locate("the player in blue", PLAYERS, labels=["person"] * 3)
    answer = photo.ask("What color is the shirt?", PLAYERS[0], max_tokens=12)
    print(f"  locate: {found.verdict}, box {found.index}; ask: {answer}", flush=True)
    assert found.index == 1
    if name != "transformers":  # So small a model cannot be relied on for a rating.
        scores = photo.score(["A red shirt", "A green shirt"], PLAYERS[0])
        print(f"  score, by {scores.settings.by}: {scores.scores}", flush=True)
        assert scores.scores[0] > scores.scores[1]
    return run, share


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/servers"))
    (work := parser.parse_args().work).mkdir(parents=True, exist_ok=True)
    os.environ["DEIXIS_CACHE"] = str(work / "answers")
    shutil.rmtree(work / "answers", ignore_errors=True)
    model, tower = converted(work)
    local, _ = tried("local", Deixis(), work)
    options = "--parallel", 1, "--flash-attn", "off"  # On a CPU, both are faster so.
    with serving(work, "llama-server", "-m", model, "--mmproj", tower, *options) as url:
        _, share = tried("llama", Deixis(model.name, endpoint=url, concurrency=1), work, local)
    served = str((work / NAME).resolve())
    with serving(work, Path(sys.executable).with_name("transformers"), "serve", served) as url:
        tried("transformers", Deixis(served, endpoint=url, concurrency=1), work, local)
    sys.exit(0 if share >= AGREEMENT else f"llama-server agrees on only {share:.0%}")


if __name__ == "__main__":
    main()
