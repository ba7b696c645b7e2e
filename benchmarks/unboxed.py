"""Measure how often an object without a box spoils a phrase of place, with and without the guard.

    python benchmarks/unboxed.py DATASET

DATASET is a COCO file or its folder. In each image, one box that has a rival is hidden from the
speaker. A phrase about its class is spoilt if, with the box put back, it no longer leads to its
object alone. The last row hides nothing, and takes the detector's word for what has no box.
"""

import argparse
import random
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from deixis import Aspect, Soundness
from deixis.cli.groups import Models
from deixis.core.regions import Region
from deixis.core.speaker_options import SpeakerOptions
from deixis.evaluation.statistics import Mean, Sample
from deixis.facts import rivals
from deixis.facts.proposals import Proposals
from deixis.facts.rivals import same_class
from deixis.facts.scorer import ImageScorer
from deixis.facts.visibility import is_placeable
from deixis.formats.folders.recognise import read_scenes
from deixis.listener.audit import audit
from deixis.speaker import search


def spoilt(
    scorer: ImageScorer,
    boxed: Sequence[Region],
    found: Sequence[Region],
    missing: Sequence[Region],
    label: str | None = None,
) -> list[bool]:
    """For each phrase about `label` (by default any), said knowing of `found` but not `missing`."""
    described = search.describe(
        scorer, [*boxed, *found], SpeakerOptions((Aspect.LOCATION,)), len(boxed)
    )
    said = [
        (expression.text, index)
        for index, description in enumerate(described)
        for expression in description.expressions
        if label in (None, description.label)
    ]
    before, after = (audit(scorer, said, [*boxed, *more]) for more in ((), missing))
    return [a.verdict is Soundness.OK is not b.verdict for a, b in zip(before, after, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    scenes = read_scenes(parser.parse_args().dataset).scenes
    models = Models().model_set
    rows: dict[str, list[tuple[str, bool]]] = {}
    for scene in tqdm(scenes):
        opened = scene.open()
        scorer, proposals = (
            ImageScorer(opened.image, models),
            Proposals(opened.image, models),
        )
        regions, results = opened.regions, {}
        contested = [r for r in regions if is_placeable(r) and len(same_class(regions, r.id)) > 1]
        if contested:
            hidden = random.Random(scene.name).choice(contested)
            rest = [region for region in regions if region != hidden]
            for name, found in (
                ("--no-detect", []),
                ("default", rivals.unboxed(rest, proposals).regions),
            ):
                results[f"One box hidden, {name}"] = spoilt(
                    scorer, rest, found, [hidden], hidden.label
                )
        results["As annotated, --no-detect"] = spoilt(
            scorer, regions, [], rivals.unboxed(regions, proposals).regions
        )
        for name, outcomes in results.items():
            rows.setdefault(name, []).extend((scene.name, outcome) for outcome in outcomes)
    print("| | Phrases | Spoilt, in percent |\n|---|---|---|")
    for name, row in sorted(rows.items(), reverse=True):
        images, outcomes = zip(*row, strict=True)
        print(f"| {name} | {len(row)} | {Sample(images).estimate(Mean(outcomes))} |")


if __name__ == "__main__":
    main()
