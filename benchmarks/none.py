"""Does the light grounder learn to answer "none" from the negatives of `label`?

    python benchmarks/none.py LABELLED REFCOCO --out DIR

LABELLED is a run with --targets one,none. A grounder is trained with its negatives, and one
without. Each of people's expressions is put to its own picture, and to another that holds the same
class. There it is taken to fit nothing, though one such as "man on left" often does.
"""

import argparse
import random
import subprocess
import sys
from pathlib import Path

from deixis import Deixis
from deixis.evaluation.statistics import Mean, Sample, difference
from deixis.facts.rivals import same_class
from deixis.formats.referring import EVERY_SPLIT, read_referring
from deixis.language import positions


def trained(run: Path, out: Path, negatives: bool) -> Path:
    if not out.exists():
        command = ["train", "grounder", run, "--out", out, "--hold-out", "0"]
        command += ["--negatives"] * negatives
        subprocess.run([sys.executable, "-m", "deixis", *command], check=True)
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", type=Path)
    parser.add_argument("refcoco", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    given = parser.parse_args()
    items, draws = read_referring(given.refcoco, None, EVERY_SPLIT).items, random.Random(0)
    scenes, asked = {item.scene.name: item.scene for item in items}, {}
    for item in items:
        label = same_class(item.scene.regions, item.target)[0].label
        others = [n for n, s in scenes.items() if label in [r.label for r in s.regions]]
        if others := [own for own in others if own != item.scene.name]:
            asked.setdefault(item.scene.name, []).append((item, True))
            asked.setdefault(draws.choice(others), []).append((item, False))
    deixis, results = Deixis(), {}
    for name in ("without", "with"):
        grounder, results[name] = trained(given.labelled, given.out / name, name == "with"), {}
        for image, cases in asked.items():
            opened = scenes[image].open()
            boxes, labels = zip(*((r.box, r.label) for r in opened.regions), strict=True)
            texts = [item.texts[0] for item, _ in cases]
            found = deixis.look(opened.image).locate_all(
                texts, boxes, labels=labels, grounder=grounder
            )
            for (item, own), located in zip(cases, found, strict=True):
                truth = item.indices(opened.regions) if own else ()
                results[name][item.id, own] = located.indices == truth, not located.indices
    used = [item for item in items if (item.id, True) in results["with"]]
    placeless = [item for item in used if not positions.read(item.texts[0]).cues]
    for title, some in (("All", used), ("Without a place", placeless)):
        sample, both = Sample([item.scene.name for item in some]), {}
        print(f"{title}, {len(some)} texts: own box | own called none | moved called none | mean")
        for name, own in results.items():
            right, lost = ([own[item.id, True][n] for item in some] for n in (0, 1))
            moved = [own[item.id, False][1] for item in some]
            both[name] = Mean([(a + b) / 2 for a, b in zip(right, moved, strict=True)])
            cells = map(sample.estimate, (Mean(right), Mean(lost), Mean(moved), both[name]))
            print(f"  {name} negatives: {' | '.join(map(str, cells))}")
        print(f"  gain: {sample.estimate(difference(both['with'], both['without']))}")


if __name__ == "__main__":
    main()
