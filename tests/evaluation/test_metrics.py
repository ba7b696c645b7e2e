"""The benchmarks' metrics and their intervals."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.cider.cider import Cider
from sklearn.metrics import f1_score, roc_auc_score

from deixis.core.options import DEFAULT_MODEL
from deixis.core.profile import Stages
from deixis.evaluation import alignment, locate, pope, reranking
from deixis.evaluation.cider import cider
from deixis.evaluation.statistics import Auroc, CalibrationError, Mean, Sample, f1
from deixis.formats.benchmarks.items import Item, Statement, scene
from deixis.formats.benchmarks.whatsup import Arrangement
from deixis.jobs.runs.results import in_shuffled_order
from deixis.listener import fitting
from deixis.listener.evidence import QUICK, Evidence
from deixis.models.model_set import ModelSet

IMAGE = scene("a.jpg")


def table(metrics, items, results):
    return {name: metric(np.ones(len(items))) for name, metric in metrics(items, results).items()}


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5), st.integers(0, 3)), max_size=30))
def test_auroc_and_f1_agree_with_scikit_learn(rows):
    truth, scores, weights = np.array([(True, 3, 1), (False, 2, 1), *rows]).T
    assert Auroc(truth, scores)(weights) == pytest.approx(
        roc_auc_score(truth, scores, sample_weight=weights)
    )
    assert f1(truth, scores > 2, weights) == pytest.approx(
        f1_score(truth, scores > 2, sample_weight=weights)
    )


def test_an_interval_is_binomial_and_does_not_shrink_with_copies_of_an_image():
    right = np.arange(400) % 2
    alone = Sample(range(400)).estimate(Mean(right))
    assert (alone.value, alone.low, alone.high) == pytest.approx((50, 45.1, 54.9), abs=0.6)
    assert Sample(np.arange(400).repeat(5).tolist()).estimate(Mean(right.repeat(5))) == alone
    assert Sample([1]).estimate(Mean([np.nan])) is None


def test_the_shuffle_depends_on_names_alone():
    names = [f"{number}.jpg" for number in range(30)]
    order = in_shuffled_order(names)
    assert order != names
    assert in_shuffled_order(f"val/{name}" for name in names[::-1]) == [f"val/{n}" for n in order]


def test_a_tie_is_wrong():
    items = [Item(str(n), IMAGE, (), subset) for n, subset in enumerate("aab")]
    results = [{"scores": scores} for scores in ([1, 1], [2, 1], [2, 1])]
    assert table(alignment.sugarcrepe, items, results) == {"accuracy": 2 / 3, "a": 0.5, "b": 1}


def test_whatsup_pairs_are_opposite_relations_of_one_set():
    right = {"cup": [1, 1, 1, 1], "mug": [1, 0, 1, 1], "pen": [0, 1, 0, 1], "partial": [1]}
    items, results = [], []
    for objects, own in right.items():
        for relation, wins in zip(("left", "right", "on", "under"), own, strict=False):
            items.append(Arrangement("", IMAGE, (), "", objects, relation))
            results.append({"scores": [wins, 0, 0, 0]})
    assert table(alignment.whatsup, items, results) == pytest.approx(
        {"individual": 10 / 13, "pairs": 3 / 6, "set of 4": 1 / 3}
    )


def test_seetrue_has_a_threshold_for_each_source():
    rows = [("a", 1, 9), ("a", 0, 8), ("b", 1, 4), ("b", 0, 3), ("b", 1, 0), ("b", 0, 1)]
    items = [Statement("", IMAGE, (), source, bool(true)) for source, true, _ in rows]
    found = table(alignment.seetrue, items, [{"scores": [score]} for *_, score in rows])
    assert found == {
        "AUROC": 0.75,
        "a AUROC": 1,
        "b AUROC": 0.5,
        "F1": 0.75,
        "a F1": 1,
        "b F1": 0.5,
    }


def test_pope_counts_neither_yes_nor_no_as_wrong():
    items = [Statement("", IMAGE, (), "", true) for true in (True, True, False, False, False)]
    results = [{"yes": yes} for yes in (True, False, True, True, None)]
    assert table(pope.metrics, items, results) == pytest.approx(
        {"accuracy": 0.2, "precision": 1 / 3, "recall": 0.5, "F1": 0.4, "yes-rate": 0.6}
    )


def test_a_box_is_right_above_half_and_contested_cases_count_apart():
    rows = [(0.9, 1), (0.5, 2), (0.51, 3), (0.0, 0)]
    results = [{"iou": iou, "best_iou": iou, "proposals": count} for iou, count in rows]
    found = table(reranking.metrics, [Item("", IMAGE, ())] * 4, results)
    assert (found["accuracy"], found["several proposals"]) == (0.5, 0.5)
    assert (
        table(reranking.metrics, [Item("", IMAGE, ())] * 2, results[:2])["several proposals"] == 0
    )


WORDS = st.lists(
    st.sampled_from(["the", "a", "man", "dog", "red", "left", "on"]), min_size=1, max_size=9
)
SENTENCE = WORDS.map(" ".join)


@given(st.lists(st.tuples(SENTENCE, st.lists(SENTENCE, min_size=1, max_size=4)), min_size=2))
def test_cider_agrees_with_cocos_scorer(items):
    texts, references = zip(*items, strict=True)
    said = {number: [text] for number, text in enumerate(texts)}
    _, expected = Cider().compute_score(dict(enumerate(references)), said)
    assert cider(texts, references) == pytest.approx(expected.tolist(), abs=1e-9)


def test_calibration_error_is_the_mean_gap_within_bins():
    error = CalibrationError([1, 0, 1, 1], [0.55, 0.55, 0.95, 0.95])
    assert error(np.ones(4)) == pytest.approx(0.05)
    assert error(np.array([0, 1, 0, 0])) == pytest.approx(0.55)


def test_fitting_recovers_the_weights_that_made_the_choices():
    draws, true = np.random.default_rng(0), {"likeness": 1, "lean": 2, "yes": 0.5}
    examples = []
    for count in draws.integers(1, 6, 3000):
        signals = {name: draws.normal(size=count) for name in fitting.SIGNALS}
        heard = Evidence(signals, range(count))
        chances = heard.chances(Stages(quick={}, full=true))
        examples.append(fitting.Example(heard, draws.choice(count, p=chances)))
    fitted = fitting.fit(examples, Stages(quick={}))
    assert fitted.full == pytest.approx(dict.fromkeys(fitting.SIGNALS, 0) | true, abs=0.15)
    assert "yes" not in fitted.quick
    assert [*fitting.fit(examples, Stages(quick={}), ["lean"]).full] == ["lean"]


def test_no_image_is_judged_by_weights_that_saw_it():
    # Each image has its own kind of evidence, so that only a leak could teach it.
    items, examples = [], []
    for kind in [name for name in QUICK[:5] for _ in range(10)]:
        signals = {name: np.array([float(name == kind), 0]) for name in fitting.SIGNALS}
        items.append(SimpleNamespace(scene=SimpleNamespace(name=kind)))
        examples.append(fitting.Example(Evidence(signals), 0))
    rows = locate.task(ModelSet(DEFAULT_MODEL, None, "none", None, None)).derived(
        items, {"default": [e.to_dict() for e in examples]}
    )
    assert np.array([r["probabilities"] for r in rows["cross-validated"]]) == pytest.approx(0.5)
    assert examples[0].chances(fitting.fit(examples, Stages(quick={})), 1)[0] > 0.9
