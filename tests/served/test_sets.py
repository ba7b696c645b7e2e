"""Sets, negatives and made masks, from `label` through every export and back."""

import json
from pathlib import Path

import pytest
from exporting import read_lines
from pycocotools import mask as masks

from deixis import open_run
from deixis.formats.referring import EVERY_SPLIT, read_referring
from deixis.speaker import search

ALL = "--targets", "one,several,none"


@pytest.fixture
def said(label, cups):
    """The ids of each text of a picture's three cups."""
    done = label(*ALL, "--masks")
    assert done.status == 0, done.err
    run = open_run("out")
    found = {e.text: (own.object_id,) for own in run for e in own.expressions}
    found |= {own.text: own.object_ids for own in run.sets}
    assert {0, 1, 3} <= {len(own) for own in found.values()}
    return found


@pytest.fixture
def export(run, said):
    def export(kind):
        result = run("export", "out", "--format", kind, "--out", "e")
        assert result.status == 0, result.err
        return result

    return export


def test_a_run_that_was_stopped_ends_with_the_same_sets(label, cups, monkeypatch):
    cups(3)
    label(*ALL, out="whole")
    label(*ALL, "--limit", 1)
    Path("out/sets.jsonl").write_text('{"image": "0.p')
    calls, say = [], search.say
    monkeypatch.setattr(search, "say", lambda *own: calls.append(1) or say(*own))
    assert (label(*ALL).status, len(calls)) == (0, 2)
    assert Path("out/sets.jsonl").read_bytes() == Path("whole/sets.jsonl").read_bytes()
    assert {own.image for own in open_run("out").sets} == {"0.png", "1.png", "2.png"}


def test_grefcoco_is_read_back_audited_and_evaluated(export, said, run, mock):
    export("grefcoco")
    items = read_referring(Path("e"), None, EVERY_SPLIT, sets=True).items
    assert {text: len(own.ids) for own in items for text in own.texts} == {
        text: len(ids) for text, ids in said.items()
    }
    assert run("audit", "e", "--split", "train", "--out", "audited", *mock.options).status == 0
    audited = read_lines("audited/sets.jsonl")
    assert {own["text"] for own in audited} == {t for t, ids in said.items() if len(ids) != 1}
    assert {own["verdict"] for own in audited if not own["object_ids"]} == {"ok"}
    result = run("eval", "locate", "e", "--split", "train", "--out", "ev", *mock.options)
    assert all(own in result.out for own in ("precision at F1 = 1", "no-target accuracy"))


def test_sam3_has_each_match_with_its_made_mask_and_each_negative(export, said):
    export("sam3")
    content = json.loads(Path("e/train.json").read_text())
    names = {own["id"]: own["name"] for own in content["categories"]}
    found = {names[n]: 0 for n in content["images"][0]["neg_category_ids"]}
    for own in content["annotations"]:
        found[name] = found.get(name := names[own["category_id"]], 0) + 1
        assert (own["made_mask"], masks.area(own["segmentation"]) > 0) == (True, True)
    assert found == {text: len(ids) for text, ids in said.items()}


def test_a_span_for_ultralytics_is_the_whole_expression(export, said):
    export("ultralytics")
    content = json.loads(Path("e/train.json").read_text())
    caption = content["images"][0]["caption"]
    spans = [caption[slice(*own["tokens_positive"][0])] for own in content["annotations"]]
    assert sorted(spans) == sorted(text for text, ids in said.items() for _ in ids)


def test_an_export_says_what_it_cannot_hold(export, said):
    assert "left out" in export("refer").err
    export("ms-swift")
    answers = [own["messages"][-1]["content"] for own in read_lines("e/train.jsonl")]
    assert answers.count("[]") == sum(not ids for ids in said.values())
    export("odvg")
    lines = [own["grounding"] for p in Path("e").glob("train*.jsonl") for own in read_lines(p)]
    assert all(any(text in own["caption"] for own in lines) for text in said)
    phrases = [region["phrase"] for own in lines for region in own["regions"]]
    assert {*phrases} == {text for text, ids in said.items() if ids}


def test_a_run_that_found_no_set_is_exported_and_audited(label, mock, run):
    mock.unboxed = ["top left"]
    assert label("--targets", "one,several").status == 0
    assert (Path("out/sets.jsonl").read_text(), open_run("out").sets) == ("", ())
    assert run("export", "out", "--format", "sam3").status == 0
    assert run("audit", "out", "--out", "audited", *mock.options).status == 0
