"""End to end, with the smallest real model and DETR."""

import json
import re

import pytest
from PIL import Image, ImageDraw
from samples import ROOT
from transformers import AutoProcessor

from deixis import Box, Deixis
from deixis.core.options import DEFAULT_ENCODER
from deixis.models.local.engine import Engine

pytestmark = pytest.mark.weights

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
LEFT, BLUE, RIGHT = Box(55, 203, 338, 778), Box(265, 175, 845, 780), Box(793, 196, 1110, 787)
BALL = Box(973, 711, 1063, 794)


@pytest.fixture(scope="module")
def deixis():
    return Deixis(MODEL)


@pytest.fixture(scope="module")
def soccer(deixis, examples):
    return deixis.look(examples / "soccer.jpg")


def texts(description):
    return [expression.text for expression in description.expressions]


def drawn(*colors):
    image = Image.new("RGB", (200 * len(colors), 200), "white")
    boxes = [Box(30 + 200 * i, 30, 170 + 200 * i, 170) for i in range(len(colors))]
    for box, color in zip(boxes, colors, strict=True):
        ImageDraw.Draw(image).ellipse(box, color)
    return image, boxes


def test_the_player_in_blue_is_found_with_no_box_given(soccer):
    located = soccer.locate("the player in blue")
    assert located.verdict == "found"
    assert located.box.iou(BLUE) > 0.8
    assert {candidate.label for candidate in located.candidates} == {"person"}


def test_crg_alone_finds_him_too(soccer):
    boxes = [c.box for c in soccer.locate("the player").candidates if c.box.height > 400]
    assert soccer.locate("a player in a blue shirt", boxes, method="crg").box.iou(BLUE) > 0.8


def test_what_is_not_there_is_absent(soccer):
    assert soccer.locate("the giraffe").verdict == "absent"
    assert soccer.locate("the giraffe", [BALL]).verdict == "absent"
    assert soccer.locate("the ball", [BALL]).verdict == "found"


def test_one_box_is_described_against_rivals_that_the_detector_finds(soccer):
    described = soccer.describe(LEFT, by="color")
    assert (described.label, texts(described)) == ("person", [])
    [text, *_] = texts(soccer.describe(BLUE, by="color,location", min_confidence=0.5))
    assert re.fullmatch(r"the \w+ in (a )?blue.* in the (middle|center)", text)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_neither_player_in_red_is_described_by_it_in_either_precision(examples, dtype):
    photo = Deixis(MODEL, device="cpu", dtype=dtype).look(examples / "soccer.jpg")
    how = {"labels": ["person"] * 3, "detect": False, "min_confidence": 0.5}
    left, blue, right = photo.describe_all([LEFT, BLUE, RIGHT], "color", **how)
    assert ("blue" in texts(blue)[0], texts(left), texts(right)) == (True, [], [])


def test_a_ball_has_a_color_but_no_action(soccer):
    assert texts(soccer.describe(BALL)) == ["the ball"]
    assert "the white ball" in texts(soccer.describe(BALL, by="color"))
    assert "animals" in soccer.describe(BALL, by="action").declined[0].reason


def test_a_shared_color_is_declined(deixis):
    image, boxes = drawn("red", "blue", "red")
    first, second, third = deixis.look(image).describe_all(boxes, labels=["ball"] * 3, detect=False)
    assert "the blue ball" in texts(second)
    assert "the red ball" not in texts(first) + texts(third)
    assert texts(first) == ["the ball on the left"]
    assert "no color sets it apart from object 3" in [d.reason for d in first.declined]


def test_a_grey_photograph_gets_no_colors(deixis, soccer):
    described = deixis.look(soccer.image.convert("L")).describe_all(
        [BLUE], "color", labels=["person"], detect=False
    )
    assert described[0].declined[0].reason == "the picture has no colors"


def test_a_meaningless_class_name_is_replaced_by_the_models_noun(soccer):
    [described] = soccer.describe_all([BALL], "location", labels=["0"], detect=False)
    assert described.label == "0"
    assert re.fullmatch(r"the [a-z ]*ball on the right", texts(described)[0])


def test_an_audit_finds_a_text_on_the_wrong_box_or_on_none(soccer):
    boxes, labels = [LEFT, BLUE, RIGHT], ["person"] * 3
    good, moved = (soccer.audit("the player in blue", boxes, n, labels=labels) for n in (1, 0))
    assert (good.verdict, moved.verdict, moved.rival) == ("ok", "wrong-box", 1)
    assert soccer.audit("the giraffe", [BALL], 0, labels=["ball"]).verdict == "no-match"


def test_the_manuals_own_aspects_work_on_a_class_that_coco_lacks(deixis, tmp_path, monkeypatch):
    page = (ROOT / "docs/aspects.md").read_text()
    gated = '[gated]\nquestion = "What is written here?"\nrequires = "Is this a giraffe?"'
    (tmp_path / "aspects.toml").write_text(re.findall(r"```toml\n(.*?)```", page, re.S)[0] + gated)
    engine = deixis.engine()
    monkeypatch.setattr(Engine, "load", lambda *_: engine)
    image, boxes = Image.new("RGB", (600, 200), "gray"), [(20, 40, 280, 160), (320, 40, 580, 160)]
    for box, word in zip(boxes, ("EXIT", "HOTEL"), strict=True):
        image.paste("white", box)
        ImageDraw.Draw(image).text(Box(*box)[:2], f" {word}", "black", font_size=70)
    photo = Deixis(MODEL, aspects=tmp_path / "aspects.toml").look(image)
    found = photo.describe_all(boxes, "text", labels=["door_sign"] * 2, detect=False)
    assert [[text.lower() for text in texts(described)] for described in found] == [
        ['the door sign that says "exit"'],
        ['the door sign that says "hotel"'],
    ]
    for aspect, reason in (("material", "not asked of this class"), ("gated", "sure of no gated")):
        [described] = photo.describe_all(boxes[1:], aspect, labels=["door_sign"], detect=False)
        assert reason in described.declined[0].reason


def test_beams_give_phrases_and_no_sentences(deixis, run, examples, tmp_path, monkeypatch):
    engine = deixis.engine()
    monkeypatch.setattr(Engine, "load", lambda *_: engine)
    content = json.loads((examples / "instances.json").read_text())
    content["annotations"] = [note for note in content["annotations"] if note["id"] == 8]
    (tmp_path / "dog.json").write_text(json.dumps(content))
    more = "--images", examples, "--beams", 3, "--min-confidence", 0.1, "--no-detect", "--json"
    [summary] = run("label", tmp_path / "dog.json", "--out", tmp_path / "out", *more).json()
    said = [expression["text"] for expression in summary["samples"][0]["expressions"]]
    assert 0 < len(set(said)) == len(said) <= 3
    assert all(re.match(r"the dog (?!is |has )", text) for text in said)


@pytest.mark.parametrize(
    ("text", "failed"),
    [
        ("the red ball", "red"),
        ("the player in a yellow shirt", "yellow"),
        ("the woman", "woman"),
        ("the white ball", None),
        ("the soccer ball", None),
        ("the man in red", None),
    ],
)
def test_a_false_fact_makes_a_text_absent_and_is_named(soccer, text, failed):
    located = soccer.locate(text, [BALL] if "ball" in text else [LEFT, RIGHT])
    assert (located.failed, located.verdict == "absent") == (failed, failed is not None)


def test_the_readme_example_runs(deixis, folder, monkeypatch, capsys):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    monkeypatch.setattr("deixis.Deixis", lambda: deixis, raising=False)
    exec(code, {})
    assert "the person in the middle" in capsys.readouterr().out
    assert (
        "the leftmost person" in (folder / "labelled/export/odvg/train-no-flip.jsonl").read_text()
    )


def test_each_player_is_asked_about_his_own_shirt(soccer):
    question = "What color is the shirt?"
    answers = [soccer.ask(question, box, max_tokens=16).text for box in (LEFT, BLUE, RIGHT)]
    colors = [re.findall(r"\b(?:red|blue)\b", answer.lower())[:1] for answer in answers]
    assert colors == [["red"], ["blue"], ["red"]]


def test_a_region_that_is_found_from_words_works_like_a_given_one(soccer):
    answer = soccer.ask("What color is the shirt of the player on the right?", max_tokens=16)
    assert re.findall(r"\b(?:red|blue)\b", answer.text.lower())[:1] == ["red"]


def test_a_text_is_scored_on_its_box(soccer):
    texts = ["A player in a red shirt.", "A player in a blue shirt."]
    (red, blue), (not_red, is_blue) = (soccer.score(texts, box).scores for box in (LEFT, BLUE))
    assert red > blue
    assert is_blue > not_red


def test_a_long_true_caption_beats_a_short_false_one(soccer):
    texts = ["Three soccer players in red and blue run after a ball on the grass", "a cat"]
    true, false = soccer.score(texts).texts
    assert true.score > false.score
    assert true.phrases[0].evidence > 0
    assert (true.note, false.phrases[0].boxes) == (None, ())


def test_each_phrase_of_a_caption_gets_its_own_box(soccer):
    caption = "A player in blue and two players in red run after a ball"
    one, two, ball = soccer.ground(caption).phrases
    assert one.box.iou(BLUE) > 0.8
    assert sorted(two.boxes)[0].iou(LEFT) > 0.8
    assert sorted(two.boxes)[1].iou(RIGHT) > 0.8
    assert ball.box.iou(BALL) > 0.8


def test_the_manuals_example_for_transformers_users_runs(examples, monkeypatch, capsys):
    page = (ROOT / "docs/ask-and-score.md").read_text()
    [code] = [c for c in re.findall(r"```python\n(.*?)```", page, re.S) if "from_transformers" in c]
    monkeypatch.chdir(examples)
    exec(code, {})
    assert "red" in capsys.readouterr().out.lower()


def test_the_demo_gives_each_player_a_true_expression_of_his_own(run, tmp_path):
    result = run("demo", "--out", tmp_path, "--model", MODEL)
    lines = [json.loads(line) for line in (tmp_path / "expressions.jsonl").read_text().splitlines()]
    said = [(line["image"], e["text"]) for line in lines for e in line["expressions"]]
    assert result.status == 0
    assert len(set(said)) == len(said) >= 10
    for line, true, false in [
        (lines[0], "left", "blue|right|middle"),
        (lines[1], "blue|middle", "red|left|right"),
        (lines[2], "right", "blue|left|middle"),
    ]:
        assert line["expressions"]
        assert any(re.search(true, e["text"]) for e in line["expressions"])
        assert not any(re.search(false, e["text"]) for e in line["expressions"])


def test_the_encoder_reads_texts_as_its_own_processor_does(deixis):
    texts = ["a man in a red shirt.", 'Ünï  x "Exit" 3 <eos>', "long " * 99]
    options = {"padding": "max_length", "truncation": True, "max_length": 64}
    own = AutoProcessor.from_pretrained(DEFAULT_ENCODER).tokenizer(texts, **options)
    assert deixis._models.encoder()._processor.tokenizer(texts, **options) == own
