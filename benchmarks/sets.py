"""How many sets and negatives a run has, how many are right, and whether wording gives them away.

    python benchmarks/sets.py RUN...

Several runs of `label --targets one,several,none` count as one. The judgements are those of
model-labelled-sets.csv.
"""

import argparse
import csv
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from deixis import open_run
from deixis.evaluation.statistics import Auroc, Mean, Sample

LABELS = Path(__file__).with_name("model-labelled-sets.csv")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    runs = [*map(open_run, parser.parse_args().runs)]
    objects = [line for run in runs for line in run if not line.crowd]
    lines = [line for run in runs for line in run.sets]
    sets, negatives = (
        [own for own in lines if bool(own.object_ids) is some] for some in (True, False)
    )
    hard = [own for own in negatives if own.changed.kind != "noun"]
    with LABELS.open(encoding="utf-8") as file:
        labels = {(r["image"], r["object_ids"], r["text"]): r for r in csv.DictReader(file)}
    for name, own in (("sets", sets), ("negatives", negatives), ("hard negatives", hard)):
        keys = ((line.image, " ".join(map(str, line.object_ids)), line.text) for line in own)
        rows = [labels[key] for key in keys if key in labels]
        right = Mean([row["judgement"] == "right" for row in rows])
        share = rows and Sample([row["image"] for row in rows]).estimate(right)
        print(f"{len(own)} {name}, {len(rows)} judged, right: {share}")

    counts = Counter((line.image, line.label) for line in objects)
    threes = sorted({image for (image, _), count in counts.items() if count >= 3})
    images = sorted({line.image for line in objects})
    for name, own, among in (("a set", sets, threes), ("a hard negative", hard, images)):
        served = Mean([image in {line.image for line in own} for image in among])
        print(f"of {len(among)} pictures, with {name}: {Sample(among).estimate(served)}")
    print("false facts:", dict(Counter(own.changed.kind for own in negatives)))

    said = [(line.image, e.text, False) for line in objects for e in line.expressions]
    names, texts, false = zip(
        *said, *((o.image, o.text, not o.object_ids) for o in lines), strict=True
    )
    reader = make_pipeline(
        CountVectorizer(ngram_range=(1, 2)), LogisticRegression(class_weight="balanced")
    )
    scores = cross_val_predict(
        reader, texts, false, groups=names, cv=GroupKFold(5), method="decision_function"
    )
    print("text alone, AUROC:", Sample(names).estimate(Auroc(false, scores)))
    right, kind = (scores > 0) == false, np.array(false)
    print(f"text alone, balanced accuracy: {(right[kind].mean() + right[~kind].mean()) / 2:.1%}")


if __name__ == "__main__":
    main()
