"""Profiles: fitting one, reading one, and what a run records of it."""

import json
from pathlib import Path

import numpy as np
import pytest
from drawn_referring import write_lines, write_set
from exporting import line, read_lines
from PIL import Image
from scipy.special import expit

from deixis import Deixis, InputError, open_run
from deixis.core.options import DEFAULT_MODEL
from deixis.core.profile import profile_for
from deixis.facts import confidence, fitting
from deixis.formats.profile_file import read_profile

BUILT_IN = profile_for(DEFAULT_MODEL)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_default_model_has_its_own_profile_by_any_of_its_names():
    assert BUILT_IN.model == DEFAULT_MODEL
    assert profile_for(f"{DEFAULT_MODEL}@abc") == profile_for("/models/SmolVLM-500M-Instruct")
    cautious = profile_for("someone/other")
    assert (cautious.model, cautious.facts.keys() >= BUILT_IN.facts.keys()) == (None, True)
    about = {"table": 2, "color": 1}
    assert confidence.of(cautious, about) < confidence.of(BUILT_IN, about)


def test_fitting_recovers_the_weights_behind_the_labels_and_stays_put_without_any():
    draws = np.random.default_rng(0)
    examples = [
        fitting.Example({"yes": yes, "small": small}, draws.random() < expit(0.5 * yes - 1))
        for yes, small in 3 * draws.normal(size=(4000, 2))
    ]
    true = {"bias": -1, "yes": 0.5, "small": 0}
    assert fitting.logistic(examples, {}) == pytest.approx(true, abs=0.1)
    assert fitting.logistic([], true) == true


def reviewed(count):
    """A run in which the reviewer accepts every side and one color in four."""
    Path("run/images").mkdir(parents=True)
    Image.new("RGB", (60, 40)).save("run/images/a.png")
    lines, decisions = [], []
    for number in range(count):
        kind = ("side", "color")[number % 2]
        facts = [{"text": kind, "kind": kind, "probability": 0.9}]
        own = line("a.png", number)
        own["expressions"] = [{"text": kind, "aspects": [], "confidence": 0.9, "facts": facts}]
        decision = "accept" if kind == "side" or number % 8 == 1 else "reject"
        about = {name: own[name] for name in ("image", "object_id", "box")}
        lines.append(own)
        decisions.append({**about, "text": kind, "decision": decision})
    write_lines("run/expressions.jsonl", lines)
    write_lines("run/review.jsonl", decisions)
    identity = BUILT_IN.model_copy(update={"confidence": {"table": 1.0}})
    Path("run/profile.json").write_text(identity.to_json())


def test_a_review_lowers_the_kind_of_fact_that_it_rejects_and_needs_no_model(run):
    reviewed(200)
    result = run("calibrate", "run", "--out", "own.json", "--model", "./none")
    assert (result.status, "62% were right at a confidence of 90%" in result.out) == (0, True)
    profile, [box] = read_profile(Path("own.json")), {o.box for o in open_run("run")}
    side, color = (confidence.signals(0.92, [kind], box) for kind in ("side", "color"))
    assert confidence.of(profile, side) > 0.9
    assert confidence.of(profile, color) == pytest.approx(0.25, abs=0.06)


def test_too_few_decisions_are_refused(run):
    reviewed(10)
    result = run("calibrate", "run", "--out", "own.json")
    assert (result.status, "decisions on 10 expressions" in result.err) == (2, True)
    assert not Path("own.json").exists()


def test_a_file_that_is_no_profile_is_not_replaced(run):
    reviewed(40)
    result = run("calibrate", "run", "--out", "run/review.jsonl")
    assert (result.status, len(read_lines("run/review.jsonl"))) == (2, 40)


def test_a_profile_from_peoples_texts_is_used_and_recorded(run, tiny_model, detects):
    write_set()
    said = [("cup0", "the red cup"), ("cup1", "blue cup on the right"), ("dog0", "left dog")]
    texts = [
        {"annotation_id": box, "text": text + " ." * n} for box, text in said for n in range(12)
    ]
    write_lines("set/refs.jsonl", texts)
    model = "--model", tiny_model
    fitted = run("calibrate", "set", "--out", "own.json", *model)
    assert (fitted.status, "36 expressions on 2 images" in fitted.out) == (0, True)
    profile, cautious = read_profile(Path("own.json")), profile_for(tiny_model)
    assert profile.facts["color"] != cautious.facts["color"]
    assert profile.facts["action"] == cautious.facts["action"]

    label = "label", "set/instances.json", *model, "--out"
    assert "no profile" in run(*label, "plain").err
    assert "no profile" not in run(*label, "own", "--profile", "own.json").err
    assert read_profile(Path("own/profile.json")) == profile
    assert "made with profile" in run(*label, "own").err


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "newer Deixis"),
        ({"absent": 3}, "absent: Input should be less"),
        ({"confidence": {"table": "high"}}, "confidence.table"),
        ({"confidence": {"table": float("nan")}}, "own.json"),
        ({"extra": 1}, "extra"),
    ],
)
def test_a_faulty_profile_names_its_fault(change, cause):
    Path("own.json").write_text(json.dumps(BUILT_IN.model_dump() | change))
    with pytest.raises(InputError, match=cause):
        Deixis(profile="own.json")


def test_the_order_of_its_keys_does_not_make_a_profile_another():
    Path("own.json").write_text(json.dumps(BUILT_IN.model_dump(), sort_keys=True))
    assert read_profile(Path("own.json")).digest == BUILT_IN.digest


def test_a_profile_saved_on_windows_reads_like_any_other():
    Path("own.json").write_bytes(BUILT_IN.to_json().replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_profile(Path("own.json")) == BUILT_IN
