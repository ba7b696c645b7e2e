"""The speaker and the listener, with a model behind an endpoint."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from drawn_referring import write_set
from painted import Sighted

from deixis import Deixis, open_run
from deixis.models.model_set import ModelSet
from deixis.speaker.suggest import as_fact

CUPS = [[40 + 280 * n, 100, 240 + 280 * n, 300] for n in range(3)]


def said(folder="out"):
    return [{own.text: own for own in line.expressions} for line in open_run(folder)]


def test_a_strong_model_takes_three_requests_a_picture_and_is_not_told_whose_a_fact_is(label, mock):
    result = label()
    assert (result.status, mock.kinds()) == (0, ["probe", "search", "propose", "verify"])
    assert [min(own, key=len) for own in said()] == ["the red cup", "the blue cup", "the green cup"]
    assert "the cup on the far left" in said()[0]
    asked = {own["description"]: own["objects"] for own in mock.seen[-1].data}
    assert [*asked][:3] == ["a blue cup", "a green cup", "a red cup"]
    assert all(own == [1, 2, 3] for own in asked.values())
    assert "sent 4 requests, 400 tokens in, 40 out" in result.err
    assert next(iter(open_run("out"))).to_dict()["rivals_sought_by"] == ["model"]


def test_it_loads_no_torch(mock, cups):
    code = "import sys, deixis; deixis.Deixis('m', endpoint=sys.argv[1]).label('data', 'out')"
    code += "; assert not {'torch', 'transformers'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code, mock.url], check=True)
    assert "the red cup" in said()[0]


def test_a_fact_that_verification_denies_is_not_said(label, mock):
    facts = [{"kind": "color", "words": "yellow"}, {"kind": "detail", "words": "with a handle"}]
    proposal = json.dumps({"objects": [{"number": 1, "facts": facts}]})
    mock.instead = lambda seen: proposal if seen.kind == "propose" else None
    assert label().status == 0
    assert [*said()[0]] == ["the cup on the far left"]  # It is not yellow, and all have a handle.


def test_what_the_model_sees_without_a_box_is_a_rival(label, mock):
    mock.unboxed = ["top left"]  # It is blue.
    assert label().status == 0
    red, blue, green = said()
    assert ([*red], "the blue cup" in blue) == (["the red cup"], False)
    assert "the cup on the right" in green


def test_probabilities_reach_the_facts_of_a_strong_model(label, mock):
    mock.logprobs, chances = True, []
    for mock.sure in (0.99, 0.9):
        mock.models = [f"{mock.sure}"]  # Another model under the same name shares no answer.
        assert label("--min-confidence", "0.3", out=f"out{mock.sure}").status == 0
        chances.append(said(f"out{mock.sure}")[0]["the red cup"].facts[1].probability)
    assert chances == pytest.approx([0.966, 0.721], abs=0.002)


@pytest.fixture
def small(mock, monkeypatch):
    mock.strong = False
    monkeypatch.setattr(ModelSet, "encoder", lambda self: Sighted())


@pytest.mark.parametrize("logprobs", [True, False])
def test_a_small_model_is_asked_about_crops_one_picture_after_another(label, mock, small, logprobs):
    mock.logprobs = logprobs
    assert label("--no-detect", "--concurrency", "1").status == 0
    assert "the red cup" in said()[0]
    assert {*mock.kinds()[1:]} == {"crop"}
    first = [own.jpeg for own in mock.seen if "begins with" in own.prompt]
    assert first == sorted(first, key=first.index)
    assert len({json.dumps(own.body) for own in mock.seen}) == len(mock.seen)


@pytest.mark.parametrize("reply", ["Yesterday it was.", "I cannot say that it is not so, sorry."])
def test_what_is_no_answer_neither_proves_a_fact_nor_rules_out_a_rival(
    label, mock, small, monkeypatch, reply
):
    blind = Sighted()
    blind.texts = lambda texts: 0 * Sighted().texts(texts)
    monkeypatch.setattr(ModelSet, "encoder", lambda self: blind)
    mock.instead = lambda seen: reply if "yes or no" in seen.prompt else None
    result = label("--no-detect", "--by", "color")
    assert (said(), "unusable" in result.err) == ([{}, {}, {}], True)


def test_locate_ground_audit_and_describe(mock, cups):
    photo = Deixis("m", endpoint=mock.url).look("data/0.png")
    names = {"labels": ["cup"] * 3}
    texts = "the blue cup", "the yellow cup", "the cup", "the cup on the right"
    found = photo.locate_all(texts, CUPS, **names)
    assert [own.verdict for own in found] == ["found", "absent", "ambiguous", "found"]
    assert (found[0].index, found[1].failed, found[3].index) == (1, "yellow", 2)
    assert mock.kinds() == ["probe", "verify"]
    audited = photo.audit("the green cup", CUPS, 0, **names)
    assert (audited.verdict, audited.rival, audited.failed) == ("wrong-box", 2, "green")
    assert photo.ground("A blue cup", CUPS, **names).phrases[0].box.to_list() == CUPS[1]
    [own] = photo.describe_all(CUPS, "color", only=2, detect=False, **names)
    assert [e.text for e in own.expressions] == ["the green cup"]


def test_a_large_group_is_spread_over_requests_and_keeps_its_order(mock):
    from painted import scene

    boxes = [(10 + 88 * (n % 10), 20 + 150 * (n // 10)) for n in range(30)]
    boxes = [(x, y, x + 70, y + 70) for x, y in boxes]
    things = (("cup", "blue" if n == 17 else "red", box) for n, box in enumerate(boxes))
    photo = Deixis("m", endpoint=mock.url).look(scene(*things)[0].image)
    described = photo.describe_all(boxes, "color", labels=["cup"] * 30, detect=False)
    assert [n for n, own in enumerate(described) if own.expressions] == [17]
    assert mock.kinds()[1:] == ["propose"] * 2 + ["verify"] * 2


def test_audit_calibrate_and_eval_on_a_dataset(run, mock):
    write_set(times=5)
    assert run("audit", "set", "--out", "audited", *mock.options).status == 0
    assert run("calibrate", "set", "--out", "p.json", *mock.options).status == 0
    assert json.loads(Path("p.json").read_text())["requests_per"] == "picture"
    for task in ("locate", "audit", "describe"):
        result = run("eval", task, "set", "--json", "--profile", "p.json", *mock.options)
        assert result.status == 0
        assert not any("CRG" in row["system"] for row in result.json()[0]["rows"])
    assert "add --endpoint" in run("audit", "set", "--profile", "p.json").err


def test_a_dry_run_sends_nothing_and_is_near_the_truth(label, mock, cups):
    cups(5)
    [estimate] = label("--dry-run", "--json").json()
    assert (mock.seen, Path("out").exists()) == ([], False)
    label()
    assert estimate["per_picture"]["requests"] == len(mock.seen) - 1


@pytest.mark.parametrize(
    ("noun", "kind", "words", "text"),
    [
        ("person", "clothing", "In a red jacket.", "in a red jacket"),
        ("car", "color", "with a black sunroof", "with a black sunroof"),
        ("car", "detail", "the car with a roof rack", "with a roof rack"),
        ("sign", "text", 'that says "STOP"', 'that says "STOP"'),
        ("person", "action", "eating", "who is eating"),
        ("car", "color", "red car", None),
        ("car", "detail", "sunroof", None),
        ("car", "setting", "to the left of the bus", None),
        ("car", "setting", "at the top", None),
        ("car", "setting", "next to object 3", None),
        ("car", "detail", "with a green outline", None),
        ("person", "color", "black", None),
        ("person", "detail", "with dark skin", None),
        ("car", "mood", "happy", None),
    ],
)
def test_a_models_words_become_a_fact_only_if_an_expression_may_hold_them(noun, kind, words, text):
    fact = as_fact(noun, kind, words)
    assert (fact and fact.text) == text


def test_a_place_that_the_model_reads_otherwise_is_not_said(label, mock):
    mock.places = {"left": 2}
    assert label().status == 0
    assert [*said()[0]] == ["the red cup"]


@pytest.mark.parametrize(
    ("text", "kept"),
    [("The red cup by the wall.", True), ("the cup by the wall", False), ("the red wall", False)],
)
def test_the_models_own_phrase_is_a_last_resort_and_is_verified(label, mock, text, kept):
    proposal = json.dumps({"objects": [{"number": 1, "facts": [], "expression": text}]})
    mock.instead = lambda seen: proposal if seen.kind == "propose" else None
    mock.places = {"left": 2}
    assert (label().status, [*said()[0]]) == (0, ["the red cup by the wall"] * kept)
