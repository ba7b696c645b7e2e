"""Hugging Face datasets, as an imagefolder or as Parquet: a row for each image."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from deixis.core.errors import InputError
from deixis.core.regions import Region
from deixis.formats.writers.corpus import (
    Corpus,
    Picture,
    class_of,
    corners,
    has_masks,
    has_sets,
    is_made,
    write_lines,
)
from deixis.formats.writers.pixels import content, place

_ROWS = 100  # In a row group, which a reader holds whole.
_SHARD = 2000
_GUIDE = """\
---
{card}---

```python
dataset = datasets.load_dataset({root!r})
```

A `box` is `[x1, y1, x2, y2]` in pixels. If you mirror a picture, leave out the expressions whose
`mirror_safe` is false. If there are expressions for several objects or none, the column `sets` has
them as JSON text.
"""


def write_imagefolder(corpus: Corpus, folder: Path) -> str:
    for split, pictures in corpus.splits.items():
        place(pictures, folder / split)
        pictures = sorted(pictures, key=_has_single, reverse=True)  # The first row sets the types.
        rows = (
            {"file_name": picture.name, **_row(picture, corpus.has_masks, corpus.has_sets)}
            for picture in pictures
        )
        write_lines(folder / split / "metadata.jsonl", rows)
    return _guide(corpus, "{}/**")


def write_parquet(corpus: Corpus, folder: Path) -> str:
    import pyarrow as pa
    from pyarrow import parquet

    def row(picture: Picture) -> dict[str, Any]:
        return {
            "image": {"bytes": content(picture), "path": picture.name},
            **_row(picture, corpus.has_masks, corpus.has_sets),
        }

    # `datasets` decodes a column as pictures where the schema's notes tell it to.
    notes = {"huggingface": json.dumps({"info": {"features": {"image": {"_type": "Image"}}}})}
    schema = pa.Table.from_pylist(
        [row(max(corpus.pictures, key=_has_single))]
    ).schema.with_metadata(notes)
    (folder / "data").mkdir()
    for split, pictures in corpus.splits.items():
        starts = range(0, len(pictures), _SHARD)
        for number, start in enumerate(starts):
            shard = pictures[start : start + _SHARD]
            path = folder / "data" / f"{split}-{number:05}-of-{len(starts):05}.parquet"
            with parquet.ParquetWriter(path, schema) as writer:
                for first in range(0, len(shard), _ROWS):
                    rows = [row(picture) for picture in shard[first : first + _ROWS]]
                    writer.write_table(pa.Table.from_pylist(rows, schema))
    return _guide(corpus, "data/{}-*.parquet")


def as_dataset(pictures: Sequence[Picture]) -> Any:
    """The same rows in memory, each with its split. A picture stays in its file where it can."""
    try:
        import datasets
    except ImportError:
        raise InputError("a Hugging Face dataset needs the package datasets; install it") from None

    masks, sets = has_masks(pictures), has_sets(pictures)
    rows = [
        {
            "image": {"path": str(own.source.resolve()), "bytes": None}
            if own.ordinary
            else {"path": own.name, "bytes": content(own)},
            **_row(own, masks, sets),
            "split": own.split,
        }
        for own in pictures
    ]
    return datasets.Dataset.from_list(rows).cast_column("image", datasets.Image())


def _has_single(picture: Picture) -> bool:
    return any(len(own.regions) == 1 for own in picture.sentences)


def _guide(corpus: Corpus, pattern: str) -> str:
    """Without a card that lists the splits, `datasets` silently leaves out such as testA."""
    usual = {} if "validation" in corpus.splits else {"val": "validation"}
    files = [{"split": usual.get(own, own), "path": pattern.format(own)} for own in corpus.splits]
    card = yaml.safe_dump({"configs": [{"config_name": "default", "data_files": files}]})
    return _GUIDE.format(card=card, root=str(corpus.home))


def _row(picture: Picture, masks: bool, sets: bool) -> dict[str, Any]:
    """Every field has one type in every row, since loaders infer it from the first.

    So a mask, which may be polygons or runs, is JSON text, and so are the sets, which may be none.
    """
    expressions = [
        {
            "text": sentence.text,
            "box": corners(region.box),
            "label": class_of(region),
            "object_id": str(region.id),
            "head_span": list(sentence.head),
            **sentence.about(),
            **(_mask(picture, region) if masks else {}),
        }
        for sentence in picture.sentences
        if len(sentence.regions) == 1
        for region in picture.targets(sentence)
    ]
    others = [
        {
            "text": sentence.text,
            "boxes": [corners(own.box) for own in picture.targets(sentence)],
            "object_ids": [str(own.id) for own in picture.targets(sentence)],
            **sentence.about(),
            **({"masks": [_mask(picture, r) for r in picture.targets(sentence)]} if masks else {}),
        }
        for sentence in picture.sentences
        if len(sentence.regions) != 1
    ]
    row = {"width": picture.size[0], "height": picture.size[1], "expressions": expressions}
    return row | ({"sets": json.dumps(others)} if sets else {})


def _mask(picture: Picture, region: Region) -> dict[str, Any]:
    return {"segmentation": json.dumps(picture.mask(region) or []), "made_mask": is_made(region)}
