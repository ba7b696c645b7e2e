"""SAM 3's COCO files, in which a category is a prompt and its annotations are all its matches."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from deixis.formats.writers.corpus import Corpus, Picture, as_coco, write_coco
from deixis.formats.writers.pixels import IMAGES, place

_GUIDE = """\
In a training configuration of SAM 3, set these fields of the dataset, and put this folder on
`PYTHONPATH`:

```yaml
_target_: sam3.train.data.sam3_image_dataset.Sam3ImageDataset
img_folder: {images!r}
ann_file: {train!r}
load_segmentation: {masks}
coco_json_loader:
  _target_: expression_loader.Expressions
  _partial_: true
```

SAM 3's own loader would take every prompt of the other pictures for a negative, though "the cup on
the left" may be true of this one too. `Expressions` asks each picture only its own prompts, and the
negatives in its `neg_category_ids`. With SAM 3's loader instead, set `include_negatives: false`.

Leave `RandomHorizontalFlip` and any crop out of the transforms, since they falsify words of place.
"""
_LOADER = '''\
from sam3.train.data.coco_json_loaders import COCO_FROM_JSON


class Expressions(COCO_FROM_JSON):
    """Each picture with its own prompts, and with the negatives that were checked on it."""

    def __init__(self, annotation_file):
        super().__init__(annotation_file, include_negatives=True)

    def loadQueriesAndAnnotationsFromDatapoint(self, idx):
        own = self._raw_data[idx]
        prompts = {annotation["category_id"] for annotation in own["annotations"]}
        self.category_chunks = [sorted(prompts | set(own["image"]["neg_category_ids"]))]
        return super().loadQueriesAndAnnotationsFromDatapoint(idx)
'''


def write(corpus: Corpus, folder: Path) -> str:
    place(corpus.pictures, folder / IMAGES)
    for split, pictures in corpus.splits.items():
        texts = dict.fromkeys(own.text for picture in pictures for own in picture.sentences)
        prompts = {text: number for number, text in enumerate(texts, 1)}
        lists = {
            "images": (_image(corpus, own, prompts) for own in pictures),
            "annotations": _annotations(corpus, pictures, prompts),
            "categories": ({"id": number, "name": text} for text, number in prompts.items()),
        }
        write_coco(folder / f"{split}.json", lists)
    (folder / "expression_loader.py").write_text(_LOADER)
    masks = all(r.outline for p in corpus.pictures for s in p.sentences for r in p.targets(s))
    files = {"images": str(corpus.home / IMAGES), "train": str(corpus.home / "train.json")}
    return _GUIDE.format(**files, masks=str(masks).lower())


def _image(corpus: Corpus, picture: Picture, prompts: Mapping[str, int]) -> dict[str, Any]:
    negatives = {prompts[own.text] for own in picture.sentences if not own.regions}
    return {**corpus.image(picture), "neg_category_ids": sorted(negatives)}


def _annotations(
    corpus: Corpus, pictures: Sequence[Picture], prompts: Mapping[str, int]
) -> Iterator[dict[str, Any]]:
    numbers = count(1)
    for picture in pictures:
        # Two people may have said the same of one object, which is still one match.
        matches = {(own.text, n): own for own in picture.sentences for n in own.regions}
        for (text, index), sentence in matches.items():
            yield {
                "id": next(numbers),
                "image_id": corpus.image_ids[picture.name],
                "category_id": prompts[text],
                **as_coco((region := picture.regions[index]).box),
                "iscrowd": 0,
                **picture.mask_fields(region),
                **sentence.about(),
            }
