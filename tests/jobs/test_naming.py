"""`--nouns`, and what `label` and `inspect` make of classes without it."""

from pathlib import Path

import pytest
from PIL import Image

from deixis import Deixis, open_run, read_dataset

CLASSES = "with_mask", "NO-Mask", "helmet", "head", 'big "odd"\\\tcone'


@pytest.fixture
def label(run, tmp_path, tiny_model, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("set").mkdir()
    Image.effect_noise((1000, 200), 60).save("set/a.png")
    quoted = (name.replace('"', '""') for name in CLASSES)
    rows = (
        f'a.png,"{name}",{200 * n + 50},70,{200 * n + 150},130' for n, name in enumerate(quoted)
    )
    Path("set/boxes.csv").write_text("\n".join(["filename,class,xmin,ymin,xmax,ymax", *rows]))
    quick = "--model", tiny_model, "--by", "location", "--no-detect"
    return lambda *more, out="out": run("label", "set", "--out", out, *quick, *more)


def said(out="out"):
    return {line.label: [own.text for own in line.expressions] for line in open_run(out)}


def test_a_class_that_is_no_noun_is_neither_described_nor_a_landmark(label, run):
    result = label()
    assert (result.status, '"NO-Mask", "with_mask"' in result.err) == (0, True)
    assert "--nouns" in result.err
    assert said()["with_mask"] == said()["NO-Mask"] == []
    assert said()["helmet"] == ["the helmet in the middle", "the helmet to the left of the head"]
    assert "has or lacks" in next(iter(open_run("out"))).declined[0].reason
    shown = run("inspect", "set").out
    assert "without a noun 2" in shown
    assert "NO-Mask: not described" in shown


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_names_classes_and_makes_rivals(label, run, tiny_model, encoding):
    text = 'with_mask = "the masked face"\n"no mask" = "bare face."\nzebra = "horse"\n'
    text += '[helmet]\nnoun = "hard hat"\nplural = "hard hats"\nalso = ["head"]\n'
    Path("nouns.toml").write_text(text, encoding, newline="\r\n")
    assert label("--nouns", "nouns.toml").err.count("note") == 0
    assert said()["with_mask"][0] == "the masked face on the left"
    assert said()["NO-Mask"][0] == "the right bare face"
    assert said()["helmet"][0] == "the hard hat in the middle"
    assert said()["head"][0] == "the head on the right"
    assert "helmet: the hard hat" in run("inspect", "set", "--nouns", "nouns.toml").out
    [scene] = read_dataset("out")
    assert [own.name for own in scene.objects][:3] == ["masked face", "bare face", "hard hat"]
    assert scene.objects[2].noun.also == ("head",)
    audited = run("audit", "out", "--out", "a", "--model", tiny_model, "--json").json()
    assert {line["verdict"] for line in audited if line["text"].endswith("face")} == {"ok"}
    assert (label("--nouns", "nouns.toml").status, label().status) == (0, 2)


def test_the_file_that_inspect_writes_changes_nothing_and_overwrites_nothing(label, run):
    assert run("inspect", "set", "--write-nouns", "nouns.toml").status == 0
    label(), label("--nouns", "nouns.toml", out="named")
    assert said() == said("named")
    Path("nouns.toml").write_text(mine := 'helmet = { also = "head" }')
    assert run("inspect", "set", "--write-nouns", "nouns.toml").status == 2
    assert Path("nouns.toml").read_text() == mine
    run("inspect", "set", "--nouns", "nouns.toml", "--write-nouns", "more.toml")
    assert '"helmet" = { noun = "helmet", also = ["head"] }' in Path("more.toml").read_text()


def test_python_takes_a_mapping(label, tiny_model):
    Deixis(tiny_model).label("set", "out", by="location", detect=False, nouns={"head": "UAV"})
    assert "the helmet to the left of the UAV" in said()["helmet"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("no mask = bare face", "not valid TOML"),
        ('helmett = "hat"', "is it 'helmet'?"),
        ('cow = "ox"', "none of the dataset's classes"),
        ("helmet = 3", "is no noun"),
        ('helmet = "..."', "is no noun"),
        ('helmet.big = "hat"', "needs quotes"),
        ('helmet = { also = ["NO-Mask"] }', "'NO-Mask' has no noun"),
    ],
)
def test_a_bad_file_is_refused_before_any_work(label, text, cause):
    Path("nouns.toml").write_text(text)
    result = label("--nouns", "nouns.toml")
    assert (result.status, cause in result.err, Path("out").exists()) == (2, True, False)


@pytest.mark.parametrize(("name", "cause"), [("head", "skin"), ("WBC", "already tells a color")])
def test_some_things_get_no_color(folder, tiny_model, name, cause):
    photo = Deixis(tiny_model).look("soccer.jpg")
    [own] = photo.describe_all([[55, 203, 338, 778]], "color", labels=[name], detect=False)
    assert (own.expressions, cause in own.declined[0].reason) == ((), True)
