import json
import multiprocessing
import pickle
import shutil
from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace

import layouts
import pytest
import tiny
from exporting import line, write_lines
from hypothesis import settings
from PIL import Image
from playwright.sync_api import sync_playwright
from torch.utils.data import DataLoader

from deixis import Box
from deixis.cli.app import main
from deixis.core.errors import DetectorError
from deixis.core.options import DEFAULT_ENCODER, DEFAULT_SEGMENTER
from deixis.facts.proposals import COCO_DETECTOR
from deixis.models.detection.detectors import Detection, Detector
from deixis.models.detection.segmenter import Segmenter
from deixis.models.dual_encoder import DualEncoder
from deixis.models.model_set import ModelSet
from deixis.training import loop

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=150
)
settings.load_profile("seeded")


def _saved(folder, parts):
    for part in parts:
        part.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    return _saved(tmp_path_factory.mktemp("llava"), tiny.build("llava"))


@pytest.fixture(scope="session")
def tiny_detector(tmp_path_factory):
    return _saved(tmp_path_factory.mktemp("grounding-dino"), tiny.grounding_dino())


@pytest.fixture(scope="session")
def tiny_segmenter(tmp_path_factory):
    return _saved(tmp_path_factory.mktemp("sam"), tiny.sam())


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    return _saved(tmp_path_factory.mktemp("clip"), tiny.dual_encoder("clip"))


@pytest.fixture(scope="session")
def tiny_options(tiny_model, tiny_encoder, tiny_segmenter):
    """For a command in another process."""
    return "--model", tiny_model, "--encoder", tiny_encoder, "--segmenter", tiny_segmenter


@pytest.fixture(autouse=True)
def tiny_defaults(request, monkeypatch, tiny_encoder, tiny_segmenter):
    """Only the tests that are marked for it download the default encoder and segmenter."""
    small = {DEFAULT_ENCODER: tiny_encoder, DEFAULT_SEGMENTER: tiny_segmenter}
    for kind in () if request.node.get_closest_marker("weights") else (DualEncoder, Segmenter):
        monkeypatch.setattr(
            kind, "load", lambda name, *more, load=kind.load: load(small.get(name, name), *more)
        )


@pytest.fixture
def detects(monkeypatch):
    """Stands in for DETR with the detections that a test lists. No other detector loads."""
    listed = []

    def load(name, device, exact):
        if name != COCO_DETECTOR:
            raise DetectorError(f"cannot load detector {name!r}")
        return SimpleNamespace(
            takes_phrases=False,
            classes=["person", "dog", "cat", "sports ball", "cup"],
            detect=lambda image, phrase, rough: [
                Detection(Box(*box), *rest) for box, *rest in listed
            ],
        )

    monkeypatch.setattr(Detector, "load", load)
    monkeypatch.setattr(ModelSet, "features", lambda self, name: None)
    return listed


@pytest.fixture(scope="session")
def examples():
    return files("deixis") / "examples"


@pytest.fixture
def run(capsys):
    """Runs the command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(
            status=ended.value.code,
            out=out,
            err=err,
            json=lambda: [json.loads(line) for line in out.splitlines()],
        )

    return run


@pytest.fixture
def folder(tmp_path, examples, monkeypatch):
    shutil.copytree(examples, tmp_path / "data")
    monkeypatch.chdir(tmp_path / "data")
    return tmp_path / "data"


@pytest.fixture
def label(run, folder, tiny_model, detects):
    return lambda *more: run("label", ".", "--out", "out", "--model", tiny_model, *more)


@pytest.fixture
def spawning(monkeypatch):
    """Once it is called, a spawned worker makes the batches, as for a GPU on Windows."""
    sent, before = [], multiprocessing.get_start_method(allow_none=True)

    def loader(source, *arguments, **options):
        sent.append(pickle.dumps(source))
        return DataLoader(source, *arguments, **options)

    def start():
        multiprocessing.set_start_method("spawn", force=True)
        monkeypatch.setattr(loop, "_workers", lambda device: 1)
        monkeypatch.setattr(loop, "DataLoader", loader)

    yield start
    multiprocessing.set_start_method(before, force=True)
    assert sent
    assert not any(b".modeling_" in own for own in sent), "a model was sent to the worker"


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def make(tmp_path):
    """Writes files from text, bytes or JSON. None stands for a blank picture."""

    def make(files):
        for name, content in files.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                Image.new("L", layouts.SIZE).save(path)
            elif isinstance(content, bytes):
                path.write_bytes(content)
            else:
                path.write_bytes(
                    (content if isinstance(content, str) else json.dumps(content)).encode()
                )
        return tmp_path

    return make


@pytest.fixture
def export(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("run/images").mkdir(parents=True)
    lines = []
    for number in range(10):
        Image.new("RGB", (60, 40), (number, 0, 0)).save(f"run/images/{number}.png")
        lines += [line(f"{number}.png"), line(f"{number}.png", 2, {}, [40, 5, 50, 25])]
    write_lines("run/expressions.jsonl", lines)
    return lambda kind, *more: run("export", "run", "--format", kind, "--out", "out", *more)


@pytest.fixture(autouse=True)
def own_cache_of_pictures(tmp_path_factory, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", tmp_path_factory.getbasetemp())


@pytest.fixture(autouse=True)
def own_cache_of_answers(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("DEIXIS_CACHE", str(tmp_path_factory.mktemp("answers")))
    monkeypatch.delenv("DEIXIS_API_KEY", raising=False)
