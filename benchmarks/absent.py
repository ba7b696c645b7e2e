"""Measure how often the listener calls a text absent: people's own, and the same with a false fact.

    python benchmarks/absent.py REFCOCO_SAMPLE

Each text is judged on the box that it was written for, and sought among all of that class. A
 false text has another color in place of
its first, drawn at random, or the other sex; a few of those are true by chance. Every second
photograph is used, since the weights were fitted on the others.
"""

import argparse
import random
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from deixis.cli.groups import Models
from deixis.core.options import Ranking
from deixis.evaluation.statistics import Mean, Sample
from deixis.facts.rivals import same_class
from deixis.facts.scorer import ImageScorer
from deixis.facts.table import FactTable
from deixis.formats.referring import read_among_objects
from deixis.imaging.colors import COLORS
from deixis.language import positions
from deixis.language.clauses import COLOR
from deixis.listener import absence
from deixis.listener.locate import locate

OTHER_SEX = {"man": "woman", "boy": "girl", "guy": "lady"}
OTHER_SEX |= {female: male for male, female in OTHER_SEX.items()}
PLAIN_COLORS = [color for color in COLORS if color not in ("tan", "silver")]


def versions(text: str, draws: random.Random) -> Iterator[tuple[str, str]]:
    def swapped(old: str, new: str) -> str:
        return re.sub(rf"\b{old}\b", new, text, count=1)

    yield "People's own", text
    if color := COLOR.search(positions.read(text).subject):
        others = [own for own in PLAIN_COLORS if own not in text]
        yield "A false color", swapped(color[1], draws.choice(others))
    if (noun := absence.head_of(text).rpartition(" ")[2]) in OTHER_SEX:
        yield "The other sex", swapped(noun, OTHER_SEX[noun])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    items = read_among_objects(parser.parse_args().dataset, None, ()).items
    order = {name: n for n, name in enumerate(dict.fromkeys(item.scene.name for item in items))}
    chosen = sorted((i for i in items if order[i.scene.name] % 2), key=lambda i: i.scene.name)
    models, draws = Models().model_set, random.Random(0)
    rows: dict[str, list[tuple[str, bool, bool]]] = {}
    for name, group in groupby(chosen, lambda item: item.scene.name):
        own = list(group)
        opened = own[0].scene.open()
        scorer = ImageScorer(opened.image, models)
        for item in own:
            rivals = same_class(opened.regions, item.target)
            table, index = FactTable(scorer, rivals), item.index(rivals)
            for kind, text in versions(item.texts[0].lower(), draws):
                fails = absence.failing(table, text, index) is not None
                absent = locate(scorer, text, rivals, Ranking()).failed is not None
                rows.setdefault(kind, []).append((name, fails, absent))
    print("| Texts | Count | Fail on their own box | Absent |\n|---|---|---|---|")
    for kind, row in rows.items():
        images, *columns = zip(*row, strict=True)
        shares = " | ".join(str(Sample(images).estimate(Mean(column))) for column in columns)
        print(f"| {kind} | {len(row)} | {shares} |")


if __name__ == "__main__":
    main()
