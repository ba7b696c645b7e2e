import json
from pathlib import Path

import pytest
from mock_endpoint import Mock, serving
from painted import scene

from deixis.models.local.engine import Engine
from deixis.models.served import client


@pytest.fixture
def mock(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Engine, "load", None)  # No local model may be loaded.
    monkeypatch.setattr(client, "RETRIES", 1)
    with serving(Mock()) as running:
        running.options = "--endpoint", running.url, "--model", "m"
        yield running


@pytest.fixture
def cups(mock):
    """Writes a dataset with so many pictures of a red, a blue and a green cup."""

    def write(count=1, name="cup"):
        Path("data").mkdir(exist_ok=True)
        images, boxes = [], []
        for number in range(count):
            corners = [(40 + 280 * n, 100 + 8 * number) for n in range(3)]
            own = [(x, y, x + 200, y + 200) for x, y in corners]
            things = zip([name] * 3, ("red", "blue", "green"), own, strict=True)
            scene(*things)[0].image.save(f"data/{number}.png")
            images.append({"id": number, "file_name": f"{number}.png", "width": 900, "height": 500})
            boxes += [{"image_id": number, "bbox": [x, y, 200, 200]} for x, y in corners]
        boxes = [{"id": n, "category_id": 1, **own} for n, own in enumerate(boxes)]
        whole = {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": name}]}
        Path("data/instances.json").write_text(json.dumps(whole))

    write()
    return write


@pytest.fixture
def label(run, mock, cups):
    return lambda *more, out="out": run("label", "data", "--out", out, *mock.options, *more)
