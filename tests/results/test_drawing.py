"""Results as pictures, boxes from other libraries, and help."""

import io
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

from deixis import Box, Deixis, InputError
from deixis.core.options import Scoring
from deixis.imaging.figures import Word, _with_notes
from deixis.results.guidance import Fit, Scores, Token

BOXES = [[100, 100, 300, 400], [700, 100, 1100, 400]]
GREY = np.full((640, 1280, 3), 128, np.uint8)


def outlined(picture, box, width=1280):
    """Whether something is drawn on the middle of the box's lower edge."""
    x1, _, x2, y2 = (value * picture.width / width for value in box)
    return np.abs(np.array(picture.getpixel(((x1 + x2) // 2, y2 - 1))) - 128).max() > 15


def test_every_result_draws_itself_with_its_boxes(tiny_model, detects):
    photo = Deixis(tiny_model).look(GREY)
    detects.append((BOXES[1], "dog", 0.9))
    described = photo.describe_all(BOXES, "location", labels=["dog"] * 2)
    for result in (
        photo.locate("the left one", BOXES),
        photo.audit("the left one", BOXES, 1),
        photo.ground("a dog"),
        photo.ask("What?", BOXES[1], max_tokens=2),
        photo.score("a dög " * 30, BOXES[1]),
        described[1],
        described,
    ):
        picture = Image.open(io.BytesIO(result._repr_png_()))
        assert outlined(picture, BOXES[1])
        assert not outlined(picture, [400, 100, 600, 400])
        assert picture.height > 320
        assert "jpeg" not in repr(result)


def test_only_the_words_by_which_a_caption_lost_or_won_are_colored():
    def fit(score, color, nats, masked):
        parts = (" a", -1, -1), (f" {color[:2]}", nats, masked), (color[2:], 0, 0), (" dog", -1, -9)
        tokens = tuple(Token(text, own, off, 2 * own - off) for text, own, off in parts)
        return Fit(f"a {color} dog", score, 0, None, tokens, ())

    # The region makes "green" far likelier than it was, and still less likely than "blue".
    best, other = Scores((fit(1, "blue", -1, -2), fit(0, "green", -6, -9)), (), Scoring()).notes()
    assert [(own.text, own.evidence) for own in best if own.evidence] == [(" blue", 3)]
    assert [(own.text, own.evidence) for own in other if own.evidence] == [(" green", -3)]
    for evidence, strongest in ((4, 1), (-4, 0)):
        sheet = _with_notes(Image.new("RGB", (9, 9), "white"), [[Word("dog", evidence)]])
        assert np.asarray(sheet).mean((0, 1)).argmax() == strongest


@pytest.mark.parametrize(
    "command",
    [["describe"], ["locate", "a dog"], ["score", "a dog"], ["ask", "Who?", "--max-tokens", 2]],
)
def test_save_draws_the_result_but_never_over_the_image(
    run, tmp_path, tiny_model, detects, command
):
    Image.fromarray(GREY).save(image := tmp_path / "a.png")
    arguments = command[0], image, *command[1:], "--box", "700,100,1100,400", "--model", tiny_model
    assert run(*arguments, "--save", tmp_path / "b.png").status == 0
    assert outlined(Image.open(tmp_path / "b.png"), BOXES[1])
    assert "draw over" in run(*arguments, "--save", image).err


@pytest.mark.parametrize("array", [np.array, torch.tensor])
def test_boxes_come_from_anything_with_xyxy(tiny_model, array):
    photo, both = Deixis(tiny_model).look(GREY), SimpleNamespace(xyxy=array(BOXES))
    expected = tuple(Box(*box) for box in BOXES)
    for boxes in (
        both,
        SimpleNamespace(boxes=both),
        [SimpleNamespace(xyxy=array([b])) for b in BOXES],
    ):
        assert tuple(c.box for c in photo.locate("a dog", boxes).candidates) == expected
        assert photo.score("a dog", boxes).regions == expected
    assert Box.parse(SimpleNamespace(xyxy=array(BOXES[0]))) == expected[0]
    assert photo.locate("a dog", SimpleNamespace(xyxy=array(BOXES)[:0])).verdict == "absent"
    with pytest.raises(InputError, match="2 detections"):
        photo.describe(both)
