"""ms-swift's grounding format. It rescales the boxes for each model itself."""

import json
import random
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from deixis.formats.writers.corpus import Corpus, Picture, corners, write_lines
from deixis.formats.writers.pixels import IMAGES, place

# One wording would tie the model to it. None of these tells how many objects there are.
_PROMPTS = (
    "Locate <ref-object> in the image.",
    "Find <ref-object>, and give the bounding boxes as JSON.",
    "Where in this picture can I see <ref-object>? Answer in JSON.",
    "Detect <ref-object>. If there is no such thing, return an empty list.",
    "Output the box of everything that this describes: <ref-object>",
    "Ground the expression: <ref-object>",
)
_BOX = '\n\t{"bbox_2d": <bbox>, "label": "<ref-object>"}'
_GUIDE = """\
The answers are in the JSON that Qwen2.5-VL and Qwen3-VL give. ms-swift fills it in only with
`QWENVL_BBOX_FORMAT=new`, and rescales the boxes for each model. A set has several boxes, and a
negative an empty list. ms-swift does not mirror pictures.

```sh
QWENVL_BBOX_FORMAT=new swift sft --model Qwen/Qwen3-VL-4B-Instruct {files} --output_dir out
```
"""


def write(corpus: Corpus, folder: Path) -> str:
    place(corpus.pictures, folder / IMAGES)
    for split, pictures in corpus.splits.items():
        lines = (line for picture in pictures for line in _lines(picture, corpus.home / IMAGES))
        write_lines(folder / f"{split}.jsonl", lines)
    options = {"train": "--dataset", "val": "--val_dataset"}
    paths = {options[s]: corpus.home / f"{s}.jsonl" for s in options if s in corpus.splits}
    return _GUIDE.format(files=shlex.join(str(word) for pair in paths.items() for word in pair))


def _lines(picture: Picture, images: Path) -> Iterator[dict[str, Any]]:
    for sentence in picture.sentences:
        # A text must not turn into a placeholder, or into one of a model's control tokens.
        text = " ".join(re.sub(r"[<>]", " ", sentence.text).split())
        # Each placeholder takes an entry. The later ones are in JSON, and ms-swift escapes nothing.
        boxes = [corners(own.box) for own in picture.targets(sentence)]
        refs = [text, *[json.dumps(text, ensure_ascii=False)[1:-1]] * len(boxes)]
        prompt = random.Random(f"{picture.name} {text}").choice(_PROMPTS)
        answer = f"[{','.join([_BOX] * len(boxes))}\n]" if boxes else "[]"
        yield {
            "messages": [
                {"role": "user", "content": f"<image>{prompt}"},
                {"role": "assistant", "content": answer},
            ],
            "images": [str(images / picture.name)],
            "objects": {"ref": refs, "bbox": boxes},
        }
