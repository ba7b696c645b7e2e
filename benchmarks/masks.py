"""The IoU of the masks of `label --masks` with a dataset's own, which are hidden from it.

    python benchmarks/masks.py COCO_SAMPLE --images 30

The baseline is the box itself.
"""

import argparse
import random
from dataclasses import replace

import numpy as np

from deixis import read_dataset
from deixis.core.options import DEFAULT_MODEL, DEFAULT_SEGMENTER
from deixis.core.outlines import Outline
from deixis.evaluation.statistics import Mean, Sample
from deixis.facts.proposals import Proposals
from deixis.jobs.runs.objects import made_masks
from deixis.models.model_set import ModelSet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--images", type=int, default=30)
    arguments = parser.parse_args()
    models, rows = ModelSet(DEFAULT_MODEL, None, DEFAULT_SEGMENTER, None, None), []
    scenes = list(read_dataset(arguments.dataset))
    for scene in random.Random(0).sample(scenes, arguments.images):
        image, objects = scene.open(), [own for own in scene.objects if not own.crowd]
        hidden = [replace(own, outline=None) for own in objects]
        made = {own["object_id"]: own for own in made_masks(hidden, Proposals(image, models))}
        for region in objects:
            x1, y1, x2, y2 = region.box
            box = Outline.of_polygons([(x1, y1), (x2, y1), (x2, y2), (x1, y2)])
            own = Outline.of(made[region.id]["segmentation"]) if region.id in made else None
            true = region.outline.pixels(image.size)
            guesses = (one.pixels(image.size) if one else np.zeros_like(true) for one in (own, box))
            rows.append((scene.image, *((g & true).sum() / (g | true).sum() for g in guesses)))
    images, *columns = zip(*rows, strict=True)
    for name, column in zip(("made", "the box"), columns, strict=True):
        print(f"{len(rows)} objects, {name}: {Sample(images).estimate(Mean(column))}")


if __name__ == "__main__":
    main()
