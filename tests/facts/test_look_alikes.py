"""Rivals without a box, of classes that no detector knows."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from samples import noise
from transformers import BitImageProcessor, Dinov2Config, Dinov2Model

from deixis import Box, Dataset, Deixis, Region
from deixis.facts.look_alikes import LookAlikes
from deixis.models.detection.features import FeatureModel
from deixis.models.model_set import ModelSet

FEATURES = ModelSet.features
PLACES = [Box(x, 150, x + 80, 230) for x in (30, 190, 350, 510)]


@pytest.fixture
def label(detects, tiny_model, tmp_path, monkeypatch):
    """Labels a picture of washers, of which `boxed` have a box."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ModelSet, "features", FEATURES)

    def label(drawn, boxed, name="washer"):
        image = Image.new("RGB", (640, 400), "wheat")
        for box in drawn:
            ImageDraw.Draw(image).ellipse(box, "white", "navy", 22)
        dataset = Dataset.from_pictures([image], [boxed], [[name] * len(boxed)])
        return list(Deixis(tiny_model).label(dataset, "out", by="location"))

    return label


def texts(lines):
    return [own.text for line in lines for own in line.expressions]


@pytest.mark.weights
def test_ranks_are_said_where_every_object_has_a_box(label):
    lines = label(PLACES, PLACES)
    assert {"the washer on the far left", "the second washer from the left"} <= {*texts(lines)}
    assert lines[0].to_dict()["rivals_sought_by"] == ["look-alikes"]
    assert "sought by likeness (washer)" in Path("out/report.html").read_text()


@pytest.mark.weights
@pytest.mark.parametrize("name", ["washer", "cup"], ids=["unknown class", "missed class"])
def test_no_rank_is_said_where_one_has_none(label, name):
    lines = label(PLACES, PLACES[1:], name)
    assert not [text for text in texts(lines) if re.search("most|far|second", text)]
    assert "unboxed at [" in lines[0].declined[0].reason


def test_a_detector_that_finds_the_boxes_is_enough(label, detects, monkeypatch):
    monkeypatch.setattr(FeatureModel, "load", lambda *_: pytest.fail("it is not needed"))
    detects += [(box, "cup", 0.9) for box in PLACES]
    assert label(PLACES, PLACES, "cup")[0].to_dict()["rivals_sought_by"] == ["detector"]


def test_without_the_model_the_run_says_that_nothing_was_sought(label, monkeypatch, caplog):
    monkeypatch.setattr("deixis.facts.look_alikes.MODEL", "./no-model")
    assert label(PLACES, PLACES)[0].to_dict()["rivals_sought_by"] == []
    assert "look-alikes without a box are not found" in caplog.text
    assert "not looked for (washer)" in Path("out/report.html").read_text()


@pytest.fixture(scope="module")
def tiny_features():
    config = Dinov2Config(hidden_size=8, num_hidden_layers=1, num_attention_heads=1, image_size=28)
    return FeatureModel(Dinov2Model(config).eval(), BitImageProcessor())


@given(size=st.sampled_from([(12, 12), (900, 12), (16, 300), (64, 48)]), data=st.data())
def test_any_box_on_any_picture_gives_places_within_it(tiny_features, size, data):
    x, y = (data.draw(st.floats(0, side - 2)) for side in size)
    ends = (data.draw(st.floats(start + 1, side)) for start, side in zip((x, y), size, strict=True))
    own = Region(1, Box(x, y, *ends), "thing")
    found = LookAlikes(noise(*size), [own], tiny_features).of([own])
    assert [place.box for place in found] == [place.box.clipped(size) for place in found]
    assert all(place.box.iou(own.box) < 0.5 for place in found)
