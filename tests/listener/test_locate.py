import numpy as np
import pytest
import reference
import tiny
from PIL import Image
from samples import lined

from deixis import Box, Deixis, InputError
from deixis.imaging import views
from deixis.language.statements import CAPTION_PROMPT, STEM
from deixis.models.local.engine import Engine
from deixis.models.protocol import Turn

BOXES = [Box(0, 0, 30, 30), Box(20, 30, 60, 64), Box(40, 0, 64, 20)]
PIXELS = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)


@pytest.mark.parametrize("equation", [2, 3])
def test_crg_ranks_by_the_papers_equations(tiny_model, equation):
    pair, image, alpha = tiny.build("llava"), Image.fromarray(PIXELS), 0.5
    turn = Turn(CAPTION_PROMPT, STEM, "a dog on the left")
    scores = []
    for masked in (views.blackout(image, box) for box in BOXES):
        plain, without = (sum(reference.score(*pair, turn, view)) for view in (image, masked))
        guided = sum(reference.score(*pair, turn, image, masked, alpha))
        scores.append(plain + alpha * (plain - without) if equation == 2 else guided)
    photo = Deixis(tiny_model, device="cpu", dtype="float32").look(PIXELS)
    located = photo.locate(turn.text, BOXES, method="crg", equation=equation, alpha=alpha)
    expected = np.exp(scores) / np.exp(scores).sum()
    assert [c.probability for c in located.candidates] == pytest.approx(expected, abs=1e-4)
    assert located.box == BOXES[expected.argmax()]


def test_the_model_sees_only_close_calls_and_no_view_twice(tiny_model, monkeypatch):
    shown, encode = [], Engine.encode
    monkeypatch.setattr(
        Engine, "encode", lambda e, new, *d: shown.extend(new) or encode(e, new, *d)
    )
    photo, labels = Deixis(tiny_model).look(PIXELS), ["dog"] * 3
    boxes = [Box(0, 0, 20, 20), Box(20, 44, 40, 64), Box(40, 0, 60, 20)]
    assert photo.locate("the furry dog at the bottom", boxes, labels=labels).index == 1
    assert not shown
    for text in ("a furry dog", "a lazy dog"):
        located = photo.locate(text, boxes[::-1], labels=labels)
    assert len(shown) == len({view.tobytes() for view in shown}) > 1
    assert sum(c.probability for c in located.candidates) == pytest.approx(1)


def test_twins_that_the_text_cannot_tell_apart_are_ambiguous():
    photo = Deixis("./no-model").look(PIXELS)
    twins = [[0, 0, 20, 20], [40, 0, 60, 20]]
    assert photo.locate("the cup", twins, labels=["cup"] * 2).verdict == "ambiguous"
    assert photo.locate("the left cup", twins, labels=["cup"] * 2).verdict == "found"


def square(x, y, side=60):
    return [x, y, x + side, y + side]


CUPS = [square(20, 200), square(200, 330), square(290, 130), square(380, 200), square(560, 400)]


@pytest.fixture
def table(detects):
    """A picture whose questions geometry settles, so that no model can be loaded."""
    return Deixis("./no-model").look(lined((640, 480)))


@pytest.mark.parametrize(
    ("text", "index"),
    [
        ("left", 0),
        ("the cup on the rigth", 4),
        ("second cup from the left", 1),
        ("the second from the right", 3),
        ("from the left, the third cup", 2),
        ("the top cup", 2),
        ("the cup in the middle", 2),
        ("the cup at 9 o'clock", 0),
        ("the cup at 12 o'clock", 2),
        ("the cup in the corner", 4),
        ("the cup closest to us", 4),
        ("the cup next to the laptop", 1),
        ("the cup to the right of the laptop", 1),
        ("the cup behind the laptop", 0),
        ("the cup below the cat", 3),
        ("the cup between the cat and the dog", 3),
        ("the cup next to the cup on the right", 3),
    ],
)
def test_places_and_relations_are_settled_by_geometry(table, detects, text, index):
    detects += [(square(380, 100), "cat", 0.9), (square(380, 300), "dog", 0.9)]
    boxes, labels = [*CUPS, [60, 290, 190, 390]], ["cup"] * 5 + ["laptop"]
    count = 6 if "laptop" in text else 5
    assert table.locate(text, boxes[:count], labels=labels[:count]).index == index


def test_size_alone_does_not_make_a_text_found(table):
    boxes, labels = [square(0, 0, 200), square(300, 0, 105)], ["cup"] * 2
    assert table.locate("the cup", boxes, labels=labels).verdict == "ambiguous"


@pytest.mark.parametrize("text", ["the leftmost cup", "the smallest cup"])
def test_a_superlative_finds_a_speck(table, text):
    boxes = [square(10, 200, 20), square(300, 100, 300)]
    assert table.locate(text, boxes, labels=["cup"] * 2).index == 0


@pytest.mark.parametrize(
    ("text", "target", "verdict", "rival"),
    [
        ("the leftmost cup", 0, "ok", None),
        ("the leftmost cup", 4, "wrong-box", 0),
        ("the cup", 0, "ambiguous", 1),
    ],
)
def test_audit_tells_sound_from_faulty(table, text, target, verdict, rival):
    audited = table.audit(text, CUPS, target, labels=["cup"] * 5)
    assert (audited.verdict, audited.rival) == (verdict, rival)
    assert (audited.suspicion < 0.5) == (verdict == "ok")


def test_audit_does_not_hold_its_size_against_a_target(table):
    boxes = [square(10, 200, 20), square(300, 100, 300)]
    assert table.audit("the cup on the left", boxes, 0, labels=["cup"] * 2).verdict == "ok"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"boxes": BOXES, "labels": ["cup"]}, "one for each box"),
        ({"boxes": BOXES * 400}, "at most 1000"),
        ({"boxes": [0, 0, 30, 30]}, "not four numbers"),
        ({"method": "clip"}, "unknown method"),
        ({"method": "crg", "alpha": 0}, "above 0"),
    ],
)
def test_bad_calls_are_refused_before_a_model_loads(options, cause):
    with pytest.raises(InputError, match=cause):
        Deixis("./no-model", detector="./none").look(PIXELS).locate("the cup", **options)


def test_a_blank_box_shows_nothing_whatever_its_label(detects):
    image, boxes = Image.new("RGB", (300, 100), "white"), [[20, 20, 80, 80], [200, 20, 260, 80]]
    image.paste("blue", boxes[1])
    photo, labels = Deixis("./no-model").look(image), ["book", "book"]
    assert photo.locate("the book", boxes[:1], labels=labels[:1]).verdict == "absent"
    assert photo.audit("the left book", boxes, 0, labels=labels).verdict in (
        "wrong-box",
        "no-match",
    )
    blank, flat = photo.describe_all(boxes, "location", labels=labels, detect=False)
    assert (blank.expressions, "one flat color" in blank.declined[0].reason) == ((), True)
    assert flat.expressions[0].text == "the book on the right"
