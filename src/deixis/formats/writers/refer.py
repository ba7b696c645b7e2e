"""refer's folder, for VL-T5 and most code for RefCOCO, and gRefCOCO's, which has sets too."""

import json
import pickle
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import regex

from deixis.formats.writers.corpus import Corpus, as_coco, class_of, write_coco
from deixis.formats.writers.pixels import place

_GUIDE = """\
```python
refer = REFER({root!r}, {name!r}, {split_by!r})
```

An object has a `segmentation` only if its dataset had one or `label --masks` made one.
"""
_GENERAL_GUIDE = """\
```python
refer = G_REFER({root!r}, "grefcoco", "unc")
```

A ref's `ann_id` lists all its objects, and is `[-1]` where there is none. An object has a
`segmentation` only if its dataset had one or `label --masks` made one. Turn the trainer's flip off,
or export again with `--mirror-safe`.
"""


def write(corpus: Corpus, folder: Path) -> str:
    place(corpus.pictures, folder / "images/mscoco/images/train2014")
    _write_objects(corpus, home := folder / corpus.name)
    split_by = "umd" if corpus.name == "refcocog" else "unc"
    refs = [r | {name: r[name][0] for name in ("ann_id", "category_id")} for r in _refs(corpus)]
    with (home / f"refs({split_by}).p").open("wb") as file:
        pickle.dump(refs, file, protocol=2)  # The last that Python 2 reads.
    return _GUIDE.format(root=str(corpus.home), name=corpus.name, split_by=split_by)


def write_grefcoco(corpus: Corpus, folder: Path) -> str:
    place(corpus.pictures, folder / "images/train2014")
    _write_objects(corpus, home := folder / "grefcoco")
    refs = [ref | {"no_target": ref["ann_id"] == [-1]} for ref in _refs(corpus)]
    (home / "grefs(unc).json").write_text(json.dumps(refs) + "\n")
    return _GENERAL_GUIDE.format(root=str(corpus.home))


def _write_objects(corpus: Corpus, home: Path) -> None:
    home.mkdir()
    lists = {"images": map(corpus.image, corpus.pictures), "annotations": _annotations(corpus)}
    write_coco(home / "instances.json", {**lists, "categories": corpus.categories()})


def _annotations(corpus: Corpus) -> Iterator[dict[str, Any]]:
    for picture in corpus.pictures:
        for region, number in zip(picture.regions, corpus.object_ids[picture.name], strict=True):
            yield {
                "id": number,
                "image_id": corpus.image_ids[picture.name],
                "category_id": corpus.category_ids[class_of(region)],
                **as_coco(region.box),
                "iscrowd": int(region.crowd),
                "segmentation": [],
                **picture.mask_fields(region),
            }


def _refs(corpus: Corpus) -> Iterator[dict[str, Any]]:
    ref_ids, sentence_ids = count(), count()
    for picture in corpus.pictures:
        by_region: dict[tuple[int, ...], list[dict[str, Any]]] = {}
        for sentence in picture.sentences:
            tokens = regex.findall(r"\w+(?:['-]\w+)*", sentence.text.lower())
            said = {"sent_id": next(sentence_ids), "raw": sentence.text, "sent": " ".join(tokens)}
            said |= {"tokens": tokens, **sentence.about()}
            by_region.setdefault(sentence.regions, []).append(said)
        file = Path(picture.name)
        for number, (indices, sentences) in enumerate(by_region.items()):
            yield {
                "ref_id": next(ref_ids),
                "ann_id": [corpus.object_ids[picture.name][n] for n in indices] or [-1],
                "image_id": corpus.image_ids[picture.name],
                "category_id": [corpus.category_ids[class_of(picture.regions[n])] for n in indices]
                or [-1],
                "split": picture.split,
                "file_name": f"{file.stem}_{number}{file.suffix}",
                "sent_ids": [sentence["sent_id"] for sentence in sentences],
                "sentences": sentences,
            }
