"""How many of a run's expressions are true and unique, by model-labelled-expressions.csv.

    python benchmarks/truth.py RUN...

Several runs of `label` count as one. An expression that has no label is counted and left out.
"""

import argparse
import csv
import re
from pathlib import Path

from deixis import LabelledObject, open_run
from deixis.evaluation.statistics import CalibrationError, Mean, Sample

LABELS = Path(__file__).with_name("model-labelled-expressions.csv")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    lines = [own for run in parser.parse_args().runs for own in open_run(run)]
    objects = [line for line in lines if isinstance(line, LabelledObject) and not line.crowd]
    with LABELS.open(encoding="utf-8") as file:
        labels = {(r["image"], r["object_id"], r["text"]): r for r in csv.DictReader(file)}
    said = [(line, own) for line in objects for own in line.expressions]
    judged = [
        (line.image, own, row["judgement"] == "true and unique")
        for line, own in said
        if (row := labels.get((line.image, str(line.object_id), own.text)))
    ]
    described = Mean([bool(line.expressions) for line in objects])
    words = {word for _, own in said for word in re.findall(r"[\w-]+", own.text.lower())}
    share = Sample([line.image for line in objects]).estimate(described)
    print(f"{len(objects)} objects, described: {share}")
    print(f"{len(said)} expressions in {len(words)} words; {len(said) - len(judged)} have no label")
    parts = {
        "All": judged,
        "With a place": [row for row in judged if "location" in row[1].aspects],
        "Without a place": [row for row in judged if "location" not in row[1].aspects],
        "With a fact that a model judged": [
            row for row in judged if any(fact.probability < 1 for fact in row[1].facts)
        ],
    }
    print("| Expressions | Count | True and unique | Mean confidence | Calibration error |")
    for name, rows in parts.items():
        if rows:
            images, expressions, right = zip(*rows, strict=True)
            sure = [own.confidence for own in expressions]
            metrics = Mean(right), Mean(sure), CalibrationError(right, sure)
            cells = " | ".join(str(Sample(images).estimate(own)) for own in metrics)
            print(f"| {name} | {len(rows)} | {cells} |")


if __name__ == "__main__":
    main()
