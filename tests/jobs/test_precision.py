"""`export --precision`, and the quality that a random review shows."""

import re
from pathlib import Path

import numpy as np
import pytest
from exporting import both, line, write_lines

from deixis import open_run
from deixis.formats.decisions import Decision
from deixis.formats.readers.run import subject_of
from deixis.jobs.export.precision import choose
from deixis.report.review import Review


@pytest.fixture
def review(export):
    """Reviews the first cards of a queue, in a run whose unsure half is wrong."""
    texts = ({f"the man {n}": 0.5 + n / 2000} for n in range(1000))
    write_lines("run/expressions.jsonl", [line("0.png", n, own) for n, own in enumerate(texts)])

    def review(count, queue="sample"):
        own, decided = Review(Path("run/expressions.jsonl")), []
        for _, scene, said in own.queues[queue][:count]:
            verdict = "accept" if said.confidence >= 0.75 else "reject"
            fields = Decision.fields_of(subject_of(scene, said))
            decided.append(Decision(**fields, decision=verdict, queue=queue))
        for decision in decided:
            own.decide(decision, None)
        return [own.decision == "accept" for own in decided]

    return review


def test_an_export_waits_for_enough_reviews_and_then_keeps_what_is_good(export, review):
    review(40)
    refused = export("odvg", "--precision", 0.9)
    assert (refused.status, Path("out").exists()) == (2, False)
    right = review(60 + int(re.search(r"review about (\d+) more", refused.err)[1]))
    assert "keeps 500 of 1,000" in export("odvg", "--precision", 0.9).err
    assert {own["grounding"]["caption"] for own in both("train")} == {
        f"the man {n}" for n in range(500, 1000)
    }
    share = open_run("run").quality.overall
    assert (share.right, share.reviewed) == (sum(right), len(right))
    assert share.low < 0.5 < share.high


def test_the_least_confident_are_no_sample(export, review):
    review(200, "doubtful")
    assert open_run("run").quality is None
    assert "0 of 0 in the random sample" in export("odvg", "--precision", 0.9).err


def test_trying_again_and_again_rarely_passes_a_run_that_is_just_too_bad():
    draws, sure = np.random.default_rng(0), np.ones(200)

    def passes(share):
        sample = [(1, own) for own in draws.random(200) < share]
        return any(choose(sure, sample[:n], 0.8).threshold for n in (20, 40, 80, 140, 200))

    assert sum(passes(0.79) for _ in range(100)) <= 5
    assert sum(passes(0.95) for _ in range(10)) == 10
