import numpy as np
import pytest
import reference
import tiny
from PIL import Image

from deixis import Box, Deixis, InputError
from deixis.core import views
from deixis.methods.evidence import CAPTION_PROMPT, STEM
from deixis.models.engine import Engine, Turn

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


def test_a_second_text_costs_no_vision_work(tiny_model, monkeypatch):
    photo = Deixis(tiny_model).look(PIXELS)
    photo.locate("a red dog", np.array(BOXES))
    monkeypatch.setattr(Engine, "encode", lambda *_: pytest.fail("encoded again"))
    located = photo.locate("a blue shirt", BOXES[::-1])
    assert sum(c.probability for c in located.candidates) == pytest.approx(1)


def test_twins_that_the_text_cannot_tell_apart_are_ambiguous():
    photo = Deixis("./no-model").look(PIXELS)
    twins = [[0, 0, 20, 20], [40, 0, 60, 20]]
    assert photo.locate("the cup", twins, labels=["cup"] * 2).verdict == "ambiguous"
    assert photo.locate("the left cup", twins, labels=["cup"] * 2).verdict == "found"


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
