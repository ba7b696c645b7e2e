"""Measure how often an object whose box is hidden is found, by a detector alone and by default.

    python benchmarks/look_alikes.py DATASET [DATASET ...]

Every second picture is used, since the thresholds were chosen on the others. Up to five boxes of
each class are hidden, one at a time, where another box of the class remains.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from deixis.cli.groups import Models
from deixis.core.regions import Region
from deixis.evaluation.statistics import Mean, Sample
from deixis.facts import rivals
from deixis.facts.proposals import Proposals
from deixis.formats.folders.recognise import read_scenes
from deixis.formats.scenes import Scene
from deixis.models.model_set import ModelSet

HIDDEN = 5


def trials(scene: Scene, models: ModelSet) -> Iterator[tuple[bool, bool]]:
    opened = scene.open()
    proposals = Proposals(opened.image, models)
    for label in dict.fromkeys(region.label for region in opened.regions):
        own = [region for region in opened.regions if region.label == label]
        for hidden in own[:HIDDEN] if len(own) > 1 else ():
            rest = [region for region in opened.regions if region != hidden]
            found = [r for r in rivals.unboxed(rest, proposals).regions if covers(r, hidden)]
            yield any(not region.crowd for region in found), bool(found)


def covers(found: Region, hidden: Region) -> bool:
    return found.box.overlap(hidden.box) >= 0.3 * hidden.box.area


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path, nargs="+")
    models = Models().model_set
    print("| Dataset | Pictures | Hidden | By the detector | By default |\n|---|---|---|---|---|")
    for path in parser.parse_args().datasets:
        scenes = read_scenes(path).scenes[1::2]
        rows = [(scene.name, *trial) for scene in scenes for trial in trials(scene, models)]
        images, *columns = zip(*rows, strict=True)
        shares = " | ".join(str(Sample(images).estimate(Mean(column))) for column in columns)
        print(f"| {path.name} | {len(set(images))} | {len(rows)} | {shares} |")


if __name__ == "__main__":
    main()
