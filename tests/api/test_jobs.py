"""The dataset jobs from Python give what their commands give."""

import dataclasses
import inspect
import io
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
from exporting import read_lines
from samples import ROOT
from transformers import AutoModelForImageTextToText, AutoProcessor

from deixis import Deixis, InputError, Run, open_run, read_dataset
from deixis.cli.app import app
from deixis.cli.flags import FLAGS, with_flags
from deixis.models import allocator
from deixis.speaker import search

QUICK = {"by": "location", "detect": False}


@pytest.fixture
def deixis(folder, tiny_model, detects):
    return Deixis(tiny_model)


def test_label_audit_and_export_write_what_the_commands_write(deixis, label, run, tiny_model):
    label("--classes", "person", "--min-size", 100)
    run("audit", "out", "--out", "audited", "--model", tiny_model)
    [told] = run(
        "export", "out", "--format", "odvg", "--splits", "train=.5,val=.5", "--json"
    ).json()
    labelled = deixis.label(".", out="mine", classes=["person"], min_size=100)
    audited = deixis.audit(labelled, out="mine-audited")
    export = labelled.export("odvg", splits={"train": 0.5, "val": 0.5})
    assert [line.to_dict() for line in labelled] == read_lines("out/expressions.jsonl")
    assert [line.to_dict() for line in audited] == read_lines("audited/audit.jsonl") != []
    assert export.to_dict() | {"output": ""} == told | {"output": ""}
    mine, theirs = (
        {file.name: file.read_bytes() for file in folder.glob("*.jsonl")}
        for folder in (export.path, Path("out/export/odvg"))
    )
    assert mine == theirs != {}
    assert Path("mine/run.json").read_text() == Path("out/run.json").read_text()


MODELS = "model segmenter encoder profile device dtype"  # These are keywords of `Deixis` itself.
MODELS += " endpoint concurrency max_requests requests_per timeout"


@pytest.mark.parametrize(
    ("command", "function", "others"),
    [
        ("label", Deixis.label, f"{MODELS} detector dry_run"),
        ("audit", Deixis.audit, f"{MODELS} batch top"),
        ("calibrate", Deixis.calibrate, MODELS),
        ("export", Run.export, ""),
        ("inspect", read_dataset, "limit preview nouns write_nouns"),
    ],
)
def test_every_option_of_a_command_is_a_keyword(command, function, others):
    options = (own.opts[0] for own in typer.main.get_command(app).commands[command].params)
    names = {flag[2:].replace("-", "_") for flag in options if flag.startswith("--")}
    assert names - {*inspect.signature(function).parameters} - {"json"} == {*others.split()}


def test_a_run_gives_frozen_lines_and_goes_on_where_it_stopped(deixis, monkeypatch):
    first = deixis.label(read_dataset("."), out="out", limit=1, **QUICK)
    [line, *_] = first
    assert (len(first), line.image, line.box.x1, line.label) == (6, "soccer.jpg", 55, "person")
    assert [own.text for own in line.expressions] == [
        e["text"] for e in line.to_dict()["expressions"]
    ]
    with pytest.raises(dataclasses.FrozenInstanceError):
        line.label = "cat"
    seen, describe = [], search.say
    monkeypatch.setattr(search, "say", lambda *a: seen.append(len(a[1])) or describe(*a))
    again = deixis.label("instances.json", out="out", **QUICK)
    assert (seen, again.notes) == ([2, 3], ("keeping the results for 1 image from an earlier run",))
    assert list(open_run("out")) == list(again)
    assert (again.summary.objects, again.finished) == (11, True)


def test_a_failure_is_listed_and_nothing_is_printed(folder, tiny_options):
    made = "deixis.Deixis({!r}, encoder={!r}, segmenter={!r})".format(*tiny_options[1::2])
    Path("dog.jpg").write_bytes(b"broken")
    code = (
        "import deixis\n"
        f"run = {made}.label('.', out='out', by='color', detect=False)\n"
        "assert [own['image'] for own in run.failures] == ['dog.jpg']\n"
        f"run = {made}.label('.', out='2', by='location', detect=False)\n"
        "run.export('odvg')"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize("wanted", [True, False])
def test_a_terminal_gets_a_bar_unless_it_is_switched_off(deixis, monkeypatch, wanted):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    deixis.label(".", out="out", progress=wanted, **QUICK)
    assert ("0/3 images" in terminal.getvalue(), bool(terminal.getvalue())) == (wanted, wanted)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"by": "color", "beams": 2}, "`by`, `sample` and `beams`"),
        ({"images": "nowhere"}, "`images` 'nowhere' is not a folder"),
        ({"format": "images", "detect": False}, "leave `detect=False` out"),
        ({"format": "pdf"}, "unknown format 'pdf'"),
        ({"limit": 0}, "`limit` is 0"),
        ({"workers": 2, "scheduler": "x"}, "`workers` starts a cluster"),
        ({"out": "."}, "`out` . holds the dataset"),
        ({"dataset": [1]}, "`dataset` is a list"),
    ],
)
def test_errors_name_arguments(deixis, arguments, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        deixis.label(**{"dataset": ".", "out": "out"} | arguments)
    assert not Path("out").exists()


def test_the_command_line_has_a_flag_for_each_argument_that_a_message_names():
    top = typer.main.get_command(app).commands
    commands = [*top.values(), *top["eval"].commands.values()]
    assert {*FLAGS.values()} <= {flag for c in commands for own in c.params for flag in own.opts}
    message = "use `box_format='xyxy'`, `detect=False`, `partial=True`, `boxes` or `train speaker`"
    assert (
        with_flags(message)
        == "use --box-format xyxy, --no-detect, --partial, --box or `train speaker`"
    )


def test_a_loaded_model_labels_and_is_known_by_its_weights(folder, tiny_model):
    model = AutoModelForImageTextToText.from_pretrained(tiny_model)
    deixis = Deixis.from_transformers(model, AutoProcessor.from_pretrained(tiny_model))
    assert deixis.label(".", out="out", by="color", detect=False).summary.objects == 11
    with pytest.raises(InputError, match="already loaded"):
        deixis.label(".", out="out", workers=2)
    next(model.parameters()).data += 1
    with pytest.raises(InputError, match="made with revision"):
        deixis.label(".", out="out", by="color", detect=False)


def test_only_the_command_line_tunes_the_allocator(deixis, label, monkeypatch):
    asked = []
    monkeypatch.setattr(allocator, "_ask", lambda name, *_: asked.append(name))
    deixis.label(".", out="mine", by="color", limit=1)
    assert "mallopt" not in asked
    label("--by", "location")
    assert "mallopt" in asked


def test_a_run_gives_a_hugging_face_dataset_and_shows_itself(deixis):
    hostile = "<script>x</script>"
    run = deixis.label(".", out="out", **QUICK)
    text = run.file.read_text().replace("the ball on the right", hostile)
    run.file.write_text(text + '{"image": "still being wri')
    assert len(run) == 11
    run.file.write_text(text)
    rows = run.to_huggingface()
    assert rows[0]["image"].size == (rows[0]["width"], rows[0]["height"]) == (1280, 853)
    assert sum(len(row["expressions"]) for row in rows) == run.summary.expressions
    html = run._repr_html_()
    assert (html.count("<img"), hostile in html, "&lt;script&gt;x" in html) == (
        len(rows),
        False,
        True,
    )
    assert str(run.summary) in html


def test_a_folder_that_is_no_run_is_refused(folder):
    with pytest.raises(InputError, match="not the output of label or audit"):
        open_run(".")
    shutil.copytree(ROOT / "tests/released/a883430/labelled", "newer")
    Path("newer/run.json").write_text(json.dumps({"format_version": 9, "settings": {}}))
    with pytest.raises(InputError, match="newer Deixis"):
        open_run("newer")
