"""MDETR's files for fine-tuning: COCO's layout, with an image entry for each expression."""

import json
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from deixis.formats.writers.corpus import Corpus, Picture, Sentence, as_coco, class_of, write_coco
from deixis.formats.writers.pixels import place

_GUIDE = """\
`config.json` tells MDETR where the files are.

```sh
python main.py --dataset_config {config} --load CHECKPOINT --ema --output-dir out
```

MDETR does not mirror pictures when it trains on referring expressions, so these files hold all of
them. With a trainer that does, turn its flip off, or export again with `--mirror-safe`.
"""


def write(corpus: Corpus, folder: Path) -> str:
    place(corpus.pictures, folder / "train2014")  # MDETR looks there for every split.
    first = 0
    for split in dict.fromkeys([*corpus.splits, "train", "val"]):  # It starts only with both.
        pictures = corpus.splits.get(split, [])
        lists = {
            "images": (_caption(corpus, *entry) for entry in _numbered(pictures, first)),
            "annotations": (_annotation(corpus, *entry) for entry in _numbered(pictures, first)),
            "categories": iter(corpus.categories()),
        }
        write_coco(folder / f"finetune_{corpus.name}_{split}.json", lists)
        first += sum(len(picture.sentences) for picture in pictures)
    config = {
        **{name: ["refexp"] for name in ("combine_datasets", "combine_datasets_val")},
        **{name: str(corpus.home) for name in ("coco_path", "refexp_ann_path")},
        "refexp_dataset_name": corpus.name,
    }
    (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
    return _GUIDE.format(config=shlex.quote(str(corpus.home / "config.json")))


def _numbered(pictures: Sequence[Picture], first: int) -> Iterator[tuple[int, Picture, Sentence]]:
    pairs = ((picture, sentence) for picture in pictures for sentence in picture.sentences)
    return ((number, *pair) for number, pair in enumerate(pairs, first))


def _caption(corpus: Corpus, number: int, picture: Picture, sentence: Sentence) -> dict[str, Any]:
    start, end = sentence.head
    others = ((0, start), (end, len(sentence.text)))
    return {
        "id": number,
        "file_name": picture.name,
        "height": picture.size[1],
        "width": picture.size[0],
        "original_id": corpus.image_ids[picture.name],
        "caption": sentence.text,
        "dataset_name": corpus.name,
        "tokens_negative": [span for own in others if (span := _trimmed(sentence.text, *own))],
        **sentence.about(),
    }


def _annotation(
    corpus: Corpus, number: int, picture: Picture, sentence: Sentence
) -> dict[str, Any]:
    [index], [region] = sentence.regions, picture.targets(sentence)
    return {
        "id": number,
        "image_id": number,
        **as_coco(region.box),
        "iscrowd": 0,
        "category_id": corpus.category_ids[class_of(region)],
        "original_id": corpus.object_ids[picture.name][index],
        "tokens_positive": [sentence.head],
        **picture.mask_fields(region),
    }


def _trimmed(text: str, start: int, end: int) -> tuple[int, int] | None:
    """A tokenizer has no token for a space, so a span neither starts nor ends with one."""
    part = text[start:end]
    start += len(part) - len(part.lstrip())
    return (start, start + len(part.strip())) if part.strip() else None
