"""ODVG, for Grounding DINO in mmdetection and Open-GroundingDino: a line for each expression."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from deixis.formats.writers.corpus import (
    Corpus,
    Picture,
    Sentence,
    as_coco,
    class_of,
    corners,
    write_coco,
    write_lines,
)
from deixis.formats.writers.pixels import IMAGES, place

NO_FLIP = "-no-flip"
_GUIDE = """\
`SPLIT.jsonl` holds the expressions that stay true when a picture is mirrored, so it is safe with
a trainer's default settings. `SPLIT-no-flip.jsonl` holds the rest, such as "the cup on the left".
Add it only after you have turned the trainer's flip off.

A set has a region for each of its objects. A negative shares its caption with a true expression,
and has no region. Open-GroundingDino ignores captions, and so learns nothing from negatives.

## mmdetection

```python
dataset = dict(
    type="ODVGDataset",
    data_root={root!r},
    ann_file="train.jsonl",
    data_prefix=dict(img="images/"),
    filter_cfg=dict(filter_empty_gt=False),
    pipeline=train_pipeline,
    return_classes=True,
)
```

To train on `train-no-flip.jsonl` too, put `dict(type="RandomFlip", prob=0.0)` in `train_pipeline`.

## Open-GroundingDino

Give `--datasets datasets.json`, and add these lines to the configuration. This trainer validates
by detection alone, so `val-coco.json` has the boxes and classes of the pictures in `val`.

```python
use_coco_eval = False
label_list = {labels!r}
```

Its flip has no switch. To add `train-no-flip.jsonl` to `datasets.json`, first delete each
`T.RandomHorizontalFlip()` from `make_coco_transforms` in its `datasets/odvg.py`.
"""


def write(corpus: Corpus, folder: Path) -> str:
    place(corpus.pictures, folder / IMAGES)
    for split, pictures in corpus.splits.items():
        write_lines(folder / f"{split}.jsonl", _lines(pictures, mirror_safe=True))
        if any(not sentence.mirror_safe for p in pictures for sentence in p.sentences):
            write_lines(folder / f"{split}{NO_FLIP}.jsonl", _lines(pictures, mirror_safe=False))
    _write_detections(corpus, corpus.splits.get("val", []), folder / "val-coco.json")
    root = {"root": f"{corpus.home / IMAGES}/", "label_map": None}
    datasets = {
        "train": [{**root, "anno": str(corpus.home / "train.jsonl"), "dataset_mode": "odvg"}],
        "val": [{**root, "anno": str(corpus.home / "val-coco.json"), "dataset_mode": "coco"}],
    }
    (folder / "datasets.json").write_text(json.dumps(datasets, indent=2) + "\n")
    return _GUIDE.format(root=f"{corpus.home}/", labels=[*map(_phrase, corpus.category_ids)])


def _lines(pictures: Sequence[Picture], mirror_safe: bool) -> Iterator[dict[str, Any]]:
    for picture in pictures:
        for number, sentence in enumerate(picture.sentences):
            found = sentence if sentence.regions else _partner(picture, sentence)
            if (safe := sentence.mirror_safe and found.mirror_safe) is not mirror_safe:
                continue
            phrase = caption = _phrase(found.text)
            start, more = 0, {}
            if found is not sentence:  # Half of the negatives come first.
                negative, first = _phrase(sentence.text), bool(number % 2)
                caption = f"{negative}. {phrase}." if first else f"{phrase}. {negative}."
                start, more = (len(negative) + 2) * first, {"negative": negative}
            regions = [
                {
                    "bbox": corners(target.box),
                    "phrase": phrase,
                    "tokens_positive": [[start, start + len(phrase)]],
                    "label": target.label,
                    "object_id": target.id,
                }
                for target in picture.targets(found)
            ]
            yield {
                "filename": picture.name,
                "height": picture.size[1],
                "width": picture.size[0],
                "grounding": {"caption": caption, "regions": regions},
                **sentence.about(),
                "mirror_safe": safe,
                **more,
            }


def _partner(picture: Picture, negative: Sentence) -> Sentence:
    """A line needs a region, so a negative stands beside the true text that is most like it."""
    words = {*negative.text.split()}
    return max(
        (own for own in picture.sentences if own.regions),
        key=lambda own: (
            own.mirror_safe or not negative.mirror_safe,
            len(words & {*own.text.split()}),
        ),
    )


def _write_detections(corpus: Corpus, pictures: Sequence[Picture], path: Path) -> None:
    """Open-GroundingDino takes a category's id for its place in `label_list`, from 0."""
    annotations = (
        {
            "id": number,
            "image_id": corpus.image_ids[picture.name],
            "category_id": corpus.category_ids[class_of(region)] - 1,
            **as_coco(region.box),
            "iscrowd": int(region.crowd),
        }
        for picture in pictures
        for region, number in zip(picture.regions, corpus.object_ids[picture.name], strict=True)
    )
    categories = [{**own, "id": own["id"] - 1} for own in corpus.categories()]
    lists = {"images": map(corpus.image, pictures), "annotations": annotations}
    write_coco(path, {**lists, "categories": categories})


@lru_cache(maxsize=2**16)
def _phrase(text: str) -> str:
    """Grounding DINO would split a phrase at a full stop or a question mark."""
    return " ".join(re.sub(r"[.?]", " ", re.sub(r"(?<=\d)\.(?=\d)", " point ", text)).split())
