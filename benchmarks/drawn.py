"""The BLIP recipe from scratch, on drawn scenes in which truth and uniqueness are exact.

    python benchmarks/drawn.py --out DIR

It draws a dataset, trains a small BLIP with `deixis train speaker` for each row of the paper's
Table 4 and each seed, and judges what each says of unseen scenes. The prompt names no aspect, so
the speaker has to find out what tells a thing from its near twins.
"""

import argparse
import json
import random
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import torch
import transformers as hf
from PIL import Image, ImageDraw

from deixis.core.boxes import Box
from deixis.core.regions import Region
from deixis.evaluation.statistics import Mean, Sample, difference
from deixis.imaging.red_box import RedBox
from deixis.models.quiet import quieten_libraries
from deixis.models.trained.speakers import load_speaker
from deixis.speaker.prompted import say

CELL = 32
SCENES, UNSEEN = 2000, 300
COLORS = {
    "blue": "#2040ff",
    "green": "#10a030",
    "yellow": "#f0d000",
    "purple": "#a020d0",
    "white": "#fff",
}
SHAPES = ("round", "square", "triangular")
ACTIONS = ("jumping", "smiling", "sleeping", "crying")
ROWS, COLUMNS = ("top", "middle", "bottom"), ("left", "center", "right")
LOOKS = {"color": [*COLORS], "shape": SHAPES, "action": ACTIONS}


class Thing(NamedTuple):
    color: str
    shape: str
    action: str
    row: str
    column: str

    @property
    def box(self) -> Box:
        x, y = CELL * COLUMNS.index(self.column), CELL * ROWS.index(self.row)
        return Box(x, y, x + CELL, y + CELL)


WORDS = {*COLORS, *SHAPES, *ACTIONS, *ROWS, *COLUMNS}


def near_twins(draw: random.Random) -> list[Thing]:
    """Three to five things, each of which is another's twin but for one look."""
    first, *cells = draw.sample([(r, c) for r in ROWS for c in COLUMNS], draw.randint(3, 5))
    things = [Thing(*map(draw.choice, LOOKS.values()), *first)]
    for row, column in cells:
        twin, look = draw.choice(things), draw.choice([*LOOKS])
        other = draw.choice([own for own in LOOKS[look] if own != getattr(twin, look)])
        things.append(twin._replace(row=row, column=column, **{look: other}))
    return things


Chooser = Callable[[random.Random], list[Thing]]


def scene(draw: random.Random, choose: Chooser = near_twins) -> tuple[Image.Image, list[Thing]]:
    """Neighbours overlap."""
    image = Image.new("RGB", (3 * CELL, 3 * CELL), (draw.randrange(90, 130),) * 3)
    things = choose(draw)
    pen = ImageDraw.Draw(image)
    for thing in things:
        x, y = thing.box.cx + draw.randint(-3, 3), thing.box.cy + draw.randint(-3, 3)
        fill, around = COLORS[thing.color], (x - 14, y - 14, x + 14, y + 14)
        if thing.shape == "triangular":
            pen.polygon([(x, y - 15), (x - 15, y + 14), (x + 15, y + 14)], fill)
        else:
            (pen.ellipse if thing.shape == "round" else pen.rectangle)(around, fill)
        strokes = {
            "jumping": [(-6, 5, 0, -2), (0, -2, 6, 5)],
            "smiling": [(-6, 1, 0, 8), (0, 8, 6, 1)],
            "sleeping": [(-7, 3, 7, 3)],
            "crying": [(-4, -2, -4, 9), (4, -2, 4, 9)],
        }
        for x1, y1, x2, y2 in strokes[thing.action]:
            pen.line((x + x1, y + y1, x + x2, y + y2), "black", 4)
    return image, things


def expressions(thing: Thing, things: Sequence[Thing]) -> list[str]:
    """By the fewest looks that single it out. Only an exact twin is told by its place."""
    for count in (1, 2, 3):
        texts = (f"the {' '.join(own)} one" for own in combinations(thing[:3], count))
        if found := [text for text in texts if fitting(text, things) == [thing]]:
            return found
    return [f"the one at the {thing.row} {thing.column}"]


def fitting(text: str, things: Sequence[Thing]) -> list[Thing]:
    said = WORDS & set(text.split())
    return [thing for thing in things if said <= set(thing)]


def write_dataset(
    folder: Path,
    count: int,
    choose: Chooser = near_twins,
    texts: Callable[[Thing, Sequence[Thing]], list[str]] = expressions,
) -> None:
    (folder / "images").mkdir(parents=True, exist_ok=True)
    images, notes, refs = [], [], []
    for number in range(count):
        image, things = scene(random.Random(f"train {number}"), choose)
        image.save(folder / "images" / f"{number}.png")
        images.append({"id": number, "file_name": f"{number}.png"})
        for thing in things:
            refs += [{"annotation_id": len(notes), "text": t} for t in texts(thing, things)]
            box = [*thing.box[:2], CELL, CELL]
            notes.append({"id": len(notes), "image_id": number, "category_id": 1, "bbox": box})
    content = {"images": images, "annotations": notes, "categories": [{"id": 1, "name": "thing"}]}
    (folder / "instances.json").write_text(json.dumps(content))
    (folder / "refs.jsonl").write_text("".join(json.dumps(ref) + "\n" for ref in refs))


def write_random_blip(folder: Path, seed: int) -> None:
    prompt = re.findall(r"\w+|\S", RedBox().prompt(()).lower())
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted({*prompt, *WORDS, "one", "at"})]
    tokenizer = hf.BertTokenizer({word: number for number, word in enumerate(words)})
    shape = {"hidden_size": 96, "intermediate_size": 192, "num_attention_heads": 4}
    shape |= {"num_hidden_layers": 2, "initializer_range": 0.06}
    tokens = {"vocab_size": len(words) + 2, "bos_token_id": len(words), "sep_token_id": 3}
    config = hf.BlipConfig(
        text_config=shape | tokens | {"max_position_embeddings": 64},
        vision_config=shape | {"image_size": 48, "patch_size": 16},
        image_text_hidden_size=64,
    )
    torch.manual_seed(seed)
    model = hf.BlipForConditionalGeneration(config)
    # At their usual size, positions drown in the patches' colors and places are never learnt.
    torch.nn.init.normal_(model.vision_model.embeddings.position_embedding)
    model.save_pretrained(folder)
    hf.BlipProcessor(hf.BlipImageProcessor(), tokenizer).save_pretrained(folder)


def verdicts(checkpoint: Path, name: str) -> Iterator[tuple[int, bool, bool]]:
    """For each thing: its scene, whether its text is true, and whether it is unique too."""
    speaker = load_speaker(str(checkpoint), "cpu", None)
    for number in range(UNSEEN):
        image, things = scene(random.Random(f"{name} {number}"))
        regions = [Region(n, own.box) for n, own in enumerate(things)]
        said = say(speaker, image, regions, [[()]] * len(things))
        for thing, [text] in zip(things, said, strict=True):
            yield number, thing in fitting(text, things), fitting(text, things) == [thing]


ALL = "generation,contrastive,matching"
RECIPES = {
    "generation": ["--losses", "generation"],
    "contrastive": ["--losses", "generation,contrastive"],
    "matching": ["--losses", ALL, "--easy-negatives"],
    "hard-negatives": ["--losses", ALL],
}


def trained(out: Path, recipe: str, seed: int, epochs: str) -> Path:
    start, folder = out / f"random-{seed}", out / f"{recipe}-{seed}"
    if not (folder / "deixis.json").exists():
        write_random_blip(start, seed)
        command = ["train", "speaker", out / "scenes", "--out", folder, "--model", start, "--cpu"]
        command += [*RECIPES[recipe], "--prompts", "default", "--seed", seed, "--hold-out", 0]
        command += ["--sizes", 48, "--rate", 2e-3, "--epochs", f"{epochs},0", "--batch", 32]
        subprocess.run([sys.executable, "-m", "deixis", *map(str, command)], check=True)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--epochs", default="4")
    parser.add_argument("--rows", default=",".join(RECIPES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--scenes", default="test", help="Any other name draws others, for tuning.")
    given = parser.parse_args()
    quieten_libraries()
    if not (given.out / "scenes").exists():
        write_dataset(given.out / "scenes", SCENES)
    before = None
    for name in given.rows.split(","):
        folders = (trained(given.out, name, seed, given.epochs) for seed in range(given.seeds))
        seeds = [list(verdicts(folder, given.scenes)) for folder in folders]
        scenes, true, unique = zip(*(row for own in seeds for row in own), strict=True)
        each = ", ".join(f"{sum(row[2] for row in own) / len(own):.1%}" for own in seeds)
        estimate = Sample(scenes).estimate
        print(f"{name}: {len(seeds[0])} things; true {estimate(Mean(true))}")
        print(f"  true and unique {estimate(Mean(unique))}; by seed {each}", flush=True)
        if before:
            print(f"  over the row before {estimate(difference(Mean(unique), before))}", flush=True)
        before = Mean(unique)


if __name__ == "__main__":
    main()
