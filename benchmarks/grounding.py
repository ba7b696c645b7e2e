"""Does synthetic data train a grounder? The aspect paper's Tables 3, 6, 7, 8 and 11.

    python benchmarks/grounding.py SYNTHETIC COCO_IMAGES REFCOCO

SYNTHETIC is the output of `synthetic.py`. The light grounder is fitted as by `train grounder`, and
tested on people's expressions, cross-validated by image where it is also trained on them.
"""

import argparse
import random
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from synthetic import is_large

from deixis.cli.train.grounder import TEXT, VISION
from deixis.core.files import Json
from deixis.evaluation import grounder as judging
from deixis.evaluation.statistics import Mean, Sample, among, difference, ratio
from deixis.formats.referring import EVERY_SPLIT, read_referring
from deixis.models.quiet import quieten_libraries
from deixis.models.trained.box_features import BoxFeatures, Encoders
from deixis.models.trained.ranker import RankerHead
from deixis.training import ranker
from deixis.training.examples import Example, Photograph, is_held_out, photographs_of
from deixis.training.folder import TrainingFolder
from deixis.training.loop import Pace, Trainer

DESIGNED_ON = 1 / 3
"""The share of the real photographs on which the grounder was designed. No figure counts them."""
FOLDS = 5

Examples = Sequence[Example]
Choice = Callable[[Examples, random.Random], Examples]
"""What to train on, given the real expressions that a fold may use."""


def name_of(example: Example) -> str:
    return example.photograph.scene.name


def trial_of(example: Example) -> judging.Trial:
    photo, box, text, _ = example
    return judging.Trial(photo.regions, photo.region_at(box), text)


def read(path: Path, images: Path | None = None) -> tuple[list[Example], list[str]]:
    """The examples, and the subset of each."""
    items = sorted(read_referring(path, images, EVERY_SPLIT).items, key=lambda i: i.scene.name)
    examples = [example for photo in photographs_of(items, []) for example in photo.examples]
    return examples, [item.subset for item, _ in zip(items, examples, strict=True)]


class Bench:
    def __init__(self, real: Path, seeds: int, designing: bool) -> None:
        self.real, subsets = read(real)
        counted = [is_held_out(name_of(e), DESIGNED_ON) == designing for e in self.real]
        self.tested = [e for e, own in zip(self.real, counted, strict=True) if own]
        self._plus = [
            s.startswith("refcoco+") for s, own in zip(subsets, counted, strict=True) if own
        ]
        self.sample, self._seeds = Sample([*map(name_of, self.tested)]), seeds
        self.encoders, self._features = Encoders(VISION, TEXT, torch.device("cpu")), {}
        self.rows: dict[str, list[Json]] = {}

    def baseline(self, name: str, judge: Callable[[judging.Trial], Json]) -> None:
        self._tell(
            name,
            [[judge(trial_of(e)) for e in self.tested]],
            0,
        )

    def row(self, name: str, choose: Choice, folds: int = 1) -> None:
        runs, sizes = [], []
        for seed in range(self._seeds):
            draw, names = random.Random(seed), sorted({*map(name_of, self.tested)})
            draw.shuffle(names)
            results: dict[int, Json] = {}
            for left_out in ({*names[fold::folds]} for fold in range(folds)):
                chosen = choose([e for e in self.real if name_of(e) not in left_out], draw)
                head = self._fit(chosen, seed)
                own = ((n, e) for n, e in enumerate(self.tested) if name_of(e) in left_out)
                results |= {number: self._judge(head, example) for number, example in own}
                sizes.append(len(chosen))
            runs.append([results[number] for number in sorted(results)])
        self._tell(name, runs, round(np.mean(sizes)))

    def compare(self, first: str, second: str) -> None:
        a, b = ([result["class"] for result in self.rows[name]] for name in (first, second))
        gap, share = difference(Mean(a), Mean(b)), ratio(a, b)
        estimates = (self.sample.estimate(metric) for metric in (gap, share))
        print(f"  {first} against {second}: {{}} points, {{}} percent".format(*estimates))

    def features(self, photo: Photograph) -> BoxFeatures:
        if (name := photo.scene.name) not in self._features:
            self._features[name] = self.encoders.features(photo.scene.open().image, photo.regions)
        return self._features[name]

    def _fit(self, examples: Examples, seed: int) -> RankerHead:
        trainer = Trainer(Pace(ranker.BATCH, seed=seed), "cpu", lambda *_: None)
        with tempfile.TemporaryDirectory() as path:
            folder = TrainingFolder(Path(path), main=True)
            return ranker.fit(
                examples, self.encoders, self.features, None, ranker.RATE, trainer, folder
            )

    def _judge(self, head: RankerHead, example: Example) -> Json:
        photo, _, text, _ = example
        scores = head.scores(self.encoders.meanings_in(text), self.features(photo))
        return trial_of(example).judge(scores.tolist())

    def _tell(self, name: str, runs: list[list[Json]], size: int) -> None:
        """Each expression counts with its mean over the seeds."""
        self.rows[name] = results = [
            {key: np.mean([result[key] for result in own]) for key in own[0]}
            for own in zip(*runs, strict=True)
        ]
        overall, everywhere, _ = judging.accuracies(results).values()
        cells = [self.sample.estimate(m) for m in (overall, among(self._plus, overall), everywhere)]
        seeds = " ".join(f"{100 * np.mean([r['class'] for r in run]):.1f}" for run in runs)
        print(name, size, *cells, seeds, sep=" | ", flush=True)


def some(examples: Examples, count: int, draw: random.Random) -> Examples:
    return draw.sample(examples, min(count, len(examples)))


def by_image(examples: Examples, share: float, draw: random.Random) -> Examples:
    """As an annotation budget is spent."""
    places = {name: draw.random() for name in dict.fromkeys(map(name_of, examples))}
    return sorted(examples, key=lambda e: places[name_of(e)])[: round(share * len(examples))]


def against_real(bench: Bench, synthetic: Examples) -> None:
    bench.row("synthetic", lambda _, __: synthetic)
    count = min(len(synthetic), len(bench.real) - len(bench.tested) // FOLDS)
    bench.row("synthetic, equal number", lambda _, draw: some(synthetic, count, draw))
    bench.row("real, equal number", lambda real, draw: some(real, count, draw), FOLDS)
    bench.compare("synthetic, equal number", "real, equal number")
    for share in (0.1, 0.3, 0.5, 1):
        name = f"synthetic and {share:.0%} of real"
        bench.row(name, lambda real, draw, s=share: [*synthetic, *by_image(real, s, draw)], FOLDS)
        bench.compare(name, "real, equal number")
    texts = [example.text for example in bench.tested]
    for name, metric in judging.by_aspect(texts, bench.rows["synthetic"]).items():
        print(f"  synthetic, {name}: {bench.sample.estimate(metric)}")


def among_ways(bench: Bench, ways: dict[str, list[Example]]) -> None:
    for name in ("unchecked", "templates"):
        bench.row(name, lambda _, __, name=name: ways[name])
        bench.compare("synthetic", name)
    if "beams" not in ways:
        return
    compared = sorted({*map(name_of, ways["beams"])})
    for names in (compared[: len(compared) // 2], compared):
        parts = {
            way: [e for e in own if name_of(e) in names and is_large(e.box)]
            for way, own in ways.items()
        }
        count = min(len(parts["unchecked"]), len(parts["beams"]))
        for way, own in parts.items():
            bench.row(f"{way}, {len(names)}", lambda _, draw, own=own, n=count: some(own, n, draw))
        for way in [way for way in parts if way != "checked"]:
            bench.compare(f"checked, {len(names)}", f"{way}, {len(names)}")
        bench.compare(f"checked_beams, {len(names)}", f"beams, {len(names)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("synthetic", "images", "real"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--designing", action="store_true", help="Test on the other photographs.")
    given = parser.parse_args()
    quieten_libraries()
    bench = Bench(given.real, given.seeds, given.designing)
    ways = {path.name: read(path, given.images)[0] for path in sorted(given.synthetic.iterdir())}
    print(f"{len(bench.tested)} expressions on {len({*map(name_of, bench.tested)})} photographs")
    print("trained on | expressions | among its class | RefCOCO+ | among all boxes | each seed")
    bench.baseline("chance", judging.by_chance)
    bench.baseline("largest box", judging.by_size)
    against_real(bench, ways["checked"])
    among_ways(bench, ways)


if __name__ == "__main__":
    main()
