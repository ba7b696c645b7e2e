"""Has the trainers' own loaders read our exports, and compares what they give back with the run.

    make trainers RUN=labelled

RUN is a folder of `label`, best with sets, negatives and masks. This runs in an environment of its
own, without Deixis. EXPORTS holds an export of RUN in each format, under that format's name.
"""

import argparse
import importlib
import json
import os
import runpy
import sys
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pycocotools import mask as runs

Said = dict[tuple[str, str], list["Thing"]]
"""For a picture's name and a text, its objects."""


class Thing(NamedTuple):
    box: Any
    mask: Any = None


def lines(path: Path) -> Iterator[dict[str, Any]]:
    return map(json.loads, path.read_text().splitlines() if path.exists() else ())


def as_runs(mask: Any, height: int, width: int) -> Any:
    return runs.merge(runs.frPyObjects(mask, height, width)) if isinstance(mask, list) else mask


def expected(run: Path) -> Said:
    masks = {(m["image"], m["object_id"]): m["segmentation"] for m in lines(run / "objects.jsonl")}
    things, said = {}, {}
    for line in lines(run / "expressions.jsonl"):
        mask = masks.get(key := (line["image"], line["object_id"]))
        things[key] = Thing(line["box"], mask and as_runs(mask, line["height"], line["width"]))
        said |= {(Path(key[0]).name, own["text"]): [things[key]] for own in line["expressions"]}
    for line in lines(run / "sets.jsonl"):
        key = Path(line["image"]).name, line["text"]
        said[key] = [things[line["image"], own] for own in line["object_ids"]]
    return said


def compare(name: str, found: Said, wanted: Said, masks: bool = False, slack: float = 0.51) -> None:
    assert found.keys() == wanted.keys(), (name, [*found.keys() ^ wanted.keys()][:5])
    overlaps = []
    for key, things in wanted.items():
        assert len(found[key]) == len(things), (name, key)
        for ours in things:
            theirs = min(found[key], key=lambda own: np.abs(np.subtract(own.box, ours.box)).sum())
            assert np.abs(np.subtract(theirs.box, ours.box)).max() <= slack, (name, key)
            if masks and ours.mask:
                overlaps.append(runs.iou([theirs.mask], [ours.mask], [0])[0, 0])
    assert not overlaps or np.mean(overlaps) > 0.9, (name, np.mean(overlaps))
    counts = np.bincount([min(len(own), 2) for own in found.values()], minlength=3)
    told = f"; {len(overlaps)} masks, mean IoU {np.mean(overlaps):.3f}" if overlaps else ""
    print(f"{name}: {counts[1]} expressions, {counts[2]} sets, {counts[0]} negatives{told}")


def ultralytics(folder: Path, wanted: Said) -> None:
    from ultralytics.data.dataset import GroundingDataset

    data = GroundingDataset(
        img_path=str(folder / "images"),
        json_file=str(folder / "train.json"),
        task="segment",
        augment=False,
    )
    found: Said = {}
    for own in data.labels:
        height, width = own["shape"]
        for number, (kind, (x, y, w, h)) in enumerate(zip(own["cls"], own["bboxes"], strict=True)):
            box = np.multiply([x - w / 2, y - h / 2, x + w / 2, y + h / 2], [width, height] * 2)
            outline = (
                [(own["segments"][number] * (width, height)).ravel().tolist()]
                if own["segments"]
                else None
            )
            key = Path(own["im_file"]).name, own["texts"][int(kind[0])][0]
            found.setdefault(key, []).append(
                Thing(box, outline and as_runs(outline, height, width))
            )
    # It fits a box to its mask.
    fitted = {
        (image, text.lower()): [
            t._replace(box=np.cumsum(runs.toBbox(t.mask).reshape(2, 2), 0).ravel()) if t.mask else t
            for t in own
        ]
        for (image, text), own in wanted.items()
        if own
    }
    compare("Ultralytics", found, fitted, masks=True, slack=8)
    _train_yolo_world(folder)


def _train_yolo_world(folder: Path) -> None:
    """From random weights, and with random vectors for CLIP's, so that nothing is downloaded."""
    import torch
    from ultralytics import YOLOWorld
    from ultralytics.models.yolo.world.train_world import WorldTrainerFromScratch
    from ultralytics.nn.tasks import WorldModel

    def vectors(self: Any, text: list[str], *more: Any, **options: Any) -> Any:
        return torch.nn.functional.normalize(torch.randn(1, len(text), 512), dim=-1)

    WorldModel.get_text_pe = vectors
    settings = runpy.run_path(str(folder / "train.py"))["SETTINGS"]
    small = {"epochs": 1, "imgsz": 160, "batch": 4, "workers": 0, "plots": False, "amp": False}
    model = YOLOWorld("yolov8n-worldv2.yaml")
    model.train(
        trainer=WorldTrainerFromScratch, project=folder.parent / "runs", **settings, **small
    )
    loss = float(model.trainer.loss.detach())
    assert np.isfinite(loss)
    print(f"Ultralytics: trained YOLO-World for an epoch, last loss {loss:.2f}")


def sam3(folder: Path, wanted: Said) -> None:
    # Its package imports the model, which needs a GPU. The loader needs nothing of that.
    _bare_package("sam3")
    sys.path.insert(0, str(folder))
    loader = importlib.import_module("expression_loader").Expressions(str(folder / "train.json"))
    sizes = {
        o["file_name"]: (o["width"], o["height"])
        for o in json.loads((folder / "train.json").read_text())["images"]
    }
    found: Said = {}
    for index in loader.getDatapointIds():
        name = loader.loadImagesFromDatapoint(index)[0]["file_name"]
        queries, annotations = loader.loadQueriesAndAnnotationsFromDatapoint(index)
        for query in queries:
            own = (annotations[n] for n in query["object_ids_output"])
            found[name, query["query_text"]] = [
                Thing(
                    (a["bbox"].reshape(2, 2).cumsum(0).numpy() * sizes[name]).ravel(),
                    a["segmentation"],
                )
                for a in own
            ]
    compare("SAM 3", found, wanted, masks=True)


def mmdetection(folder: Path, wanted: Said) -> None:
    # Its package asks for compiled operators, which the dataset does not use.
    for name in ("mmdet", "mmdet.datasets"):
        _bare_package(name)
    from mmdet.datasets.odvg import ODVGDataset

    found: Said = {}
    for file in sorted(folder.glob("train*.jsonl")):
        data = ODVGDataset(
            data_root=str(folder),
            ann_file=file.name,
            data_prefix={"img": "images/"},
            filter_cfg={"filter_empty_gt": False},
            return_classes=True,
        )
        for own in map(data.get_data_info, range(len(data))):
            name, text = Path(own["img_path"]).name, own["text"]
            [(start, end)] = own["phrases"][0]["tokens_positive"]
            found[name, text[start:end]] = [Thing(one["bbox"]) for one in own["instances"]]
            if negative := (text[:start] + text[end:]).strip(". "):
                found[name, negative] = []
    described = {name for (name, _), own in wanted.items() if own}
    compare("mmdetection", found, {key: own for key, own in wanted.items() if key[0] in described})


def swift(folder: Path, wanted: Said) -> None:
    from swift.dataset import load_dataset

    found: Said = {}
    for row in load_dataset([str(folder / "train.jsonl")], split_dataset_ratio=0, strict=True)[0]:
        objects, text = row["objects"], "".join(own["content"] for own in row["messages"])
        assert (text.count("<ref-object>"), text.count("<bbox>")) == (
            len(objects["ref"]),
            len(objects["bbox"]),
        )
        found[Path(row["images"][0]["path"]).name, objects["ref"][0]] = [
            *map(Thing, objects["bbox"])
        ]
    compare("ms-swift", found, wanted)


def _bare_package(name: str) -> None:
    """Lets its modules be imported without running its `__init__.py`."""
    sys.modules[name] = package = types.ModuleType(name)
    homes = (Path(own, *name.split(".")) for own in sys.path)
    package.__path__ = [str(next(own for own in homes if own.is_dir()))]


CHECKS: dict[str, Callable[[Path, Said], None]] = {
    "sam3": sam3,
    "odvg": mmdetection,
    "ms-swift": swift,
    "ultralytics": ultralytics,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("exports", type=Path)
    given = parser.parse_args()
    os.environ |= {"YOLO_OFFLINE": "true", "YOLO_VERBOSE": "false", "YOLO_AUTOINSTALL": "false"}
    os.environ["YOLO_CONFIG_DIR"] = str(given.exports.resolve())
    for format_name, check in CHECKS.items():
        check(given.exports.resolve() / format_name, expected(given.run))
