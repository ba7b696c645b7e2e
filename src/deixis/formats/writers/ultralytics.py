"""Ultralytics' grounding data, for YOLO-World and YOLOE: an entry for each picture."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import accumulate, count
from pathlib import Path
from typing import Any

import yaml

from deixis.formats.writers.corpus import Corpus, Picture, as_coco, class_of, is_made, write_coco
from deixis.formats.writers.pixels import IMAGES, place

_JOINT = " . "
_GUIDE = """\
```sh
python {script}
```

That trains YOLO-World on `train.json`. For YOLOE, give `YOLOE("yoloe-11s-seg.pt").train` the same
arguments, with `YOLOESegTrainerFromScratch` as its trainer.

Keep its settings: a flip falsifies "the cup on the left", and a mosaic or a strong shift falsifies
every place. Ultralytics validates by detection alone, so `detection.yaml` has the classes and boxes
of the pictures in `val`, or of a few training pictures if there is no `val`.

Masks are polygons, since Ultralytics reads no others. Where a picture has masks, it fits each box
to its mask, and takes the box for the mask of an object that has none.
"""
_SCRIPT = """\
from pathlib import Path

from ultralytics import YOLOWorld
from ultralytics.models.yolo.world.train_world import WorldTrainerFromScratch

HERE = Path(__file__).resolve().parent
GROUNDING = {"img_path": str(HERE / "images"), "json_file": str(HERE / "train.json")}
SETTINGS = {
    "data": {
        "train": {"grounding_data": [GROUNDING]},
        "val": {"yolo_data": [str(HERE / "detection.yaml")]},
    },
    # These would make words of place or color false.
    "fliplr": 0.0,
    "flipud": 0.0,
    "mosaic": 0.0,
    "translate": 0.0,
    "scale": 0.1,
    "hsv_h": 0.0,
    "hsv_s": 0.2,
}

if __name__ == "__main__":
    YOLOWorld("yolov8s-worldv2.pt").train(trainer=WorldTrainerFromScratch, epochs=10, **SETTINGS)
"""
_FEW = 8


def write(corpus: Corpus, folder: Path) -> str:
    place(corpus.pictures, folder / IMAGES)
    for split, pictures in corpus.splits.items():
        images = ({**corpus.image(own), "caption": _JOINT.join(_phrases(own))} for own in pictures)
        lists = {"images": images, "annotations": _annotations(corpus, pictures)}
        write_coco(folder / f"{split}.json", {**lists, "categories": corpus.categories()})
    _write_detections(corpus, corpus.splits.get("val") or corpus.pictures[:_FEW], folder)
    (folder / "train.py").write_text(_SCRIPT)
    return _GUIDE.format(script=shlex.quote(str(corpus.home / "train.py")))


def _phrases(picture: Picture) -> list[str]:
    return [own.text for own in picture.sentences]


def _annotations(corpus: Corpus, pictures: Sequence[Picture]) -> Iterator[dict[str, Any]]:
    """A span is the whole expression, since Ultralytics takes it for the name of a class."""
    numbers = count(1)
    for picture in pictures:
        starts = accumulate((len(own) + len(_JOINT) for own in _phrases(picture)), initial=0)
        masks: dict[int, dict[str, Any]] = {}
        for sentence, start in zip(picture.sentences, starts, strict=False):
            for index, region in zip(sentence.regions, picture.targets(sentence), strict=True):
                if index not in masks:
                    polygons = region.outline.polygons(picture.size) if region.outline else []
                    made = {"made_mask": True} if is_made(region) else {}
                    masks[index] = {"segmentation": polygons, **made} if polygons else {}
                yield {
                    "id": next(numbers),
                    "image_id": corpus.image_ids[picture.name],
                    **as_coco(region.box),
                    "iscrowd": 0,
                    "category_id": corpus.category_ids[class_of(region)],
                    "tokens_positive": [[start, start + len(sentence.text)]],
                    **masks[index],
                    **sentence.about(),
                }


def _write_detections(corpus: Corpus, pictures: Sequence[Picture], folder: Path) -> None:
    (labels := folder / "labels").mkdir()
    for picture in pictures:
        shares = 1 / picture.size[0], 1 / picture.size[1]
        boxes = ((class_of(r), r.box.scaled(*shares)) for r in picture.regions if not r.crowd)
        numbers = ((corpus.category_ids[c] - 1, b.cx, b.cy, b.width, b.height) for c, b in boxes)
        rows = (" ".join(f"{round(n, 6):g}" for n in own) + "\n" for own in numbers)
        (labels / picture.name).with_suffix(".txt").write_text("".join(rows))
    listed = "".join(f"./{IMAGES}/{own.name}\n" for own in pictures)
    (folder / "detection.txt").write_text(listed, "utf-8")
    settings = {"train": "detection.txt", "val": "detection.txt", "names": [*corpus.category_ids]}
    (folder / "detection.yaml").write_text(yaml.safe_dump(settings), "utf-8")
