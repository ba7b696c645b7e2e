"""The tagger's coverage, its aspects' shares, and its accuracy on 200 model-labelled expressions.

    python benchmarks/aspects.py REFCOCO_TEXTS --write tagged.jsonl
    python benchmarks/aspects.py REFCOCO_TEXTS [TAGGER]

The 200 were drawn at random from the photographs that `train aspects` holds out by default.
`--write` gives the other labels their texts, for `train aspects --tagged`.
"""

import argparse
import csv
import json
from pathlib import Path

from deixis.core.aspects import Aspect
from deixis.evaluation.statistics import Mean, Sample, among, difference
from deixis.formats.files.names import photograph
from deixis.formats.texts import read_texts
from deixis.jobs.aspects import tagged
from deixis.training.examples import is_held_out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path)
    parser.add_argument("tagger", nargs="?")
    parser.add_argument("--write", type=Path)
    arguments = parser.parse_args()
    texts = [text.text for text in read_texts(arguments.texts, []) if is_held_out(text.about, 0.1)]
    with Path(__file__).with_name("model-labelled-aspects.csv").open() as file:
        rows = list(csv.DictReader(file))
    files = {path.name: json.loads(path.read_bytes()) for path in arguments.texts.glob("*.json")}
    if arguments.write:
        lines = (
            {"text": files[r["file"]][int(r["record"])]["sents"], "aspects": r["aspects"].split()}
            for r in rows
            if r["use"] == "fit"
        )
        arguments.write.write_text("".join(json.dumps(own) + "\n" for own in lines))
        return
    rows = [row for row in rows if row["use"] == "test"]
    records = [files[row["file"]][int(row["record"])] for row in rows]
    sample, before = Sample([photograph(record["img_id"]) for record in records]), None
    for model in dict.fromkeys([None, arguments.tagger]):
        found = tagged(texts, model, None)
        shares = {aspect.value: sum(aspect in own for own in found) for aspect in Aspect}
        shares["none"] = found.count(())
        print(
            model or "keywords", len(texts), {n: f"{c / len(texts):.1%}" for n, c in shares.items()}
        )
        guesses = tagged([record["sents"] for record in records], model, None)
        pairs = [
            (set(own), set(row["aspects"].split())) for own, row in zip(guesses, rows, strict=True)
        ]
        exact = Mean([own == true for own, true in pairs])
        print("  all four right", sample.estimate(exact))
        for aspect in Aspect:
            right = Mean([(aspect in own) == (aspect in true) for own, true in pairs])
            print(f"  {aspect} right", sample.estimate(right))
        keyless = before[1] if before else [not own for own in guesses]
        print(
            f"  all four right, of {sum(keyless)} with no keyword",
            sample.estimate(among(keyless, exact)),
        )
        if before:
            print("  gain", sample.estimate(difference(exact, before[0])))
        before = exact, keyless


if __name__ == "__main__":
    main()
