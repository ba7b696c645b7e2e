"""The table of facts, and whose pixels it looks at."""

import pytest
from painted import paint_of, scene

from deixis.core.options import Ranking
from deixis.core.outlines import Outline
from deixis.core.profile import Stages
from deixis.core.regions import Region
from deixis.facts.own_pixels import OwnPixels
from deixis.facts.table import FactTable
from deixis.language import statements
from deixis.listener.audit import audit
from deixis.listener.locate import locate
from deixis.models.detection.segmenter import Segmenter

RED = statements.color("cup", "red")
CUPS = ("cup", "red", (20, 20, 220, 220)), ("cup", "blue", (400, 20, 600, 220))
# The blue one hides most of the red one's box, and reaches far beyond it.
HIDDEN = ("cup", "red", (100, 100, 300, 300)), ("cup", "blue", (170, 110, 340, 310))


def with_profile(scorer, **changes):
    scorer.models.given_profile = scorer.models.profile().model_copy(update=changes)


@pytest.mark.parametrize(("doubt", "views"), [((0, 1), 2), ((0.5, 0.5), 0)])
def test_the_model_is_asked_only_in_doubt_and_only_once(doubt, views):
    scorer, regions = scene(*CUPS)
    with_profile(scorer, doubt=doubt)
    table = FactTable(scorer, regions)
    assert table.chance(RED, 0) > 0.8 > 0.2 > table.chance(RED, 1)
    before = scorer.engine.work.copy()
    table.settle([(RED, 0), (RED, 1)])
    assert (scorer.engine.work, before["views"]) == (before, views)


def test_a_kind_that_the_profile_does_not_believe_drops_out():
    scorer, regions = scene(*CUPS)
    with_profile(scorer, facts={"color": Stages(quick={"bias": -9})})
    table = FactTable(scorer, regions)
    assert table.chance(RED, 0) < 0.01
    assert table.chance(statements.detail("cup", "a red lid"), 0) == 0


def test_a_crowd_may_hold_anyone():
    scorer, [one, other] = scene(*CUPS)
    table = FactTable(scorer, [one, other, Region(9, other.box, "cup", crowd=True)])
    assert table.chances(RED)[2] > table.chances(RED)[1]
    assert table.chances(statements.person("man"))[2] == 1


def test_the_datasets_masks_give_each_object_its_own_pixels():
    scorer, regions = scene(*HIDDEN, masks=True)
    own = OwnPixels(scorer, regions)
    assert paint_of(scorer.image.crop(regions[0].box.pixels())) == "blue"
    assert [paint_of(own.picture(n).of(scorer.image)) for n in (0, 1)] == ["red", "blue"]
    assert own.colors(0)["red"] > 0.95


def test_masks_are_made_only_where_boxes_overlap_and_the_dataset_has_none(monkeypatch):
    loads = []
    monkeypatch.setattr(Segmenter, "load", lambda *given: loads.append(given))
    for things, masks, count in ((CUPS, False, 0), (HIDDEN, True, 0), (HIDDEN, False, 1)):
        OwnPixels(*scene(*things, masks=masks)).picture(0)
        assert len(loads) == count


def test_without_a_segmenter_a_box_within_another_is_still_painted_out(caplog):
    scorer, regions = scene(("cup", "red", (0, 0, 300, 300)), ("cup", "blue", (20, 20, 250, 250)))
    assert paint_of(OwnPixels(scorer, regions).picture(0).of(scorer.image)) == "red"
    assert "boxes that overlap get no masks" in caplog.text


def test_one_thing_that_is_boxed_twice_is_not_painted_out_of_itself():
    things = ("cup", "red", (20, 20, 220, 220)), ("cup", "red", (22, 22, 219, 219))
    assert OwnPixels(*scene(*things, masks=True)).colors(0)["red"] > 0.95


@pytest.mark.parametrize(
    "broken", [[[1, 2]], {"size": [5, 5], "counts": [25]}, [[0, 0, 1e12, 0, 1e12, 1e12]], "{"]
)
def test_a_broken_mask_stops_nothing(broken):
    scorer, [first, second] = scene(*HIDDEN, masks=True)
    first = Region(0, first.box, "cup", outline=Outline.of(broken))
    assert OwnPixels(scorer, [first, second]).colors(0)["red"] > 0


def test_a_text_is_absent_when_no_box_has_its_facts():
    scorer, regions = scene(*CUPS)
    found = [locate(scorer, f"the {own} cup", regions, Ranking()) for own in ("blue", "green")]
    assert [(f.verdict, f.failed) for f in found] == [("found", None), ("absent", "green")]


def test_an_audit_names_the_fact_that_fails():
    scorer, regions = scene(*CUPS)
    found = audit(scorer, [(f"the {own} cup", 0) for own in ("red", "blue", "green")], regions)
    assert [(own.verdict, own.failed) for own in found] == [
        ("ok", None),
        ("wrong-box", "blue"),
        ("no-match", "green"),
    ]
