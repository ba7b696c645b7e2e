"""A LoRA speaker on its held-out photographs: untrained, trained, with CRG, and beside the others.

    python benchmarks/speaker.py REFCOCO CHECKPOINT [--free SUMMARY]

SUMMARY is what `deixis eval describe REFCOCO --json` prints, for the training-free speaker.
"""

import argparse
import json
import re
from collections import defaultdict
from pathlib import Path

from deixis.evaluation.cider import cider
from deixis.evaluation.statistics import Mean, Sample, difference
from deixis.formats.referring import EVERY_SPLIT, read_targets
from deixis.imaging import views
from deixis.imaging.red_box import RedBox
from deixis.models.local.engine import Engine
from deixis.models.protocol import Contrast, Turn
from deixis.models.quiet import quieten_libraries
from deixis.models.trained.metadata import read_style
from deixis.models.trained.speakers import DECODING
from deixis.speaker.prompted import plainly

ALPHAS = 0.5, 1.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--free", type=Path)
    given = parser.parse_args()
    quieten_libraries()
    held_out = (given.checkpoint / "held-out.txt").read_text("utf-8").splitlines()
    base = json.loads((given.checkpoint / "training.json").read_text())["settings"]["model"]
    items = read_targets(given.dataset, None, EVERY_SPLIT).items
    items = [item for item in items if item.scene.name in held_out]
    untrained, trained = Engine.load(base), Engine.load(str(given.checkpoint))
    style, plain = read_style(str(given.checkpoint)) or RedBox(), RedBox()
    said = defaultdict[str, list[str]](list)
    centres = []
    for item in items:
        opened = item.scene.open()
        region, canvas = opened.regions[item.index(opened.regions)], style.canvas(opened.image)
        centres.append(region.box.cx / opened.size[0])
        said["class name and side"].append(plainly(region, opened.size))
        turn = Turn(style.prompt((), plainly(region, opened.size)))
        [view] = untrained.encode([plain.mark(canvas, region.box, opened.size)])
        said["untrained"] += untrained.generate([(view, Turn(plain.prompt(())))], DECODING)
        hidden = views.blackout(canvas, views.in_view(region.box, opened.size, canvas.size))
        view, against = trained.encode(
            [style.mark(c, region.box, opened.size) for c in (canvas, hidden)]
        )
        rows = {"trained": view} | {f"CRG, alpha {a}": Contrast(view, against, a) for a in ALPHAS}
        texts = trained.generate([(source, turn) for source in rows.values()], DECODING)
        for name, text in zip(rows, texts, strict=True):
            said[name].append(text)
    if given.free:
        free = {
            own["annotation_id"]: own["text"] for own in json.loads(given.free.read_text())["items"]
        }
        said["training-free"] = [free[item.target] for item in items]
    sample = Sample([item.scene.name for item in items])
    scores = {name: Mean(cider(texts, [i.texts for i in items])) for name, texts in said.items()}
    print(f"CIDEr-D times 100, on {len(items)} targets of {len(held_out)} photographs")
    for name, score in scores.items():
        gap = sample.estimate(difference(score, scores["trained"]))
        print(f"{name}: {sample.estimate(score)}; against trained {gap}")
    named = [
        (side == "left") != (centre < 1 / 2)
        for text, centre in zip(said["trained"], centres, strict=True)
        for side in re.findall(r"\b(left|right)\b", text.lower())[:1]
    ]
    print(f"{len(named)} trained texts name a side, and {sum(named)} the picture's other half")


if __name__ == "__main__":
    main()
