"""Expressions for several objects and for none, and the listener's answers to them."""

import random

import pytest
from painted import PAINTS, scene

from deixis.core.boxes import Box
from deixis.core.options import Ranking
from deixis.core.regions import Region
from deixis.core.speaker_options import SpeakerOptions
from deixis.language import plurals
from deixis.listener import locate
from deixis.listener.landmarks import nothing
from deixis.speaker import search

ALL = SpeakerOptions(targets=("one", "several", "none"))


def cups(*paints, xs=(20, 170, 580, 730)):
    return scene(*(("cup", p, (x, 170, x + 130, 300)) for p, x in zip(paints, xs, strict=False)))


def sets(scorer, regions, **more):
    said = search.say(scorer, regions, ALL, **more).sets
    return {own.text.replace("two ", "").replace("four ", ""): own for own in said}


def test_a_set_has_every_object_that_fits():
    said = sets(*cups("red", "blue", "red", "green"))
    assert said["the red cups"].object_ids == (0, 2)
    assert said["the cups"].object_ids == (0, 1, 2, 3)
    assert said["the cups on the left"].object_ids == (0, 1)


def test_a_look_alike_without_a_box_silences_the_sets_that_it_would_join():
    scorer, regions = cups("red", "blue", "red", "red")
    assert "the red cups" in sets(scorer, regions)
    assert not {"the red cups", "the cups"} & {*sets(scorer, regions, count=3)}


def test_a_crowd_or_a_second_box_on_one_thing_silences_the_whole_class():
    scorer, regions = cups("red", "blue")
    assert "the cups" in sets(scorer, regions)
    crowd = Region(9, Box(500, 100, 800, 400), "cup", crowd=True)
    for more in (crowd, Region(9, Box(30, 180, 140, 290), "cup")):
        assert not {"the cups", "the three cups"} & {*sets(scorer, [*regions, more])}


@pytest.mark.parametrize("seed", range(12))
def test_colors_in_sets_and_negatives_agree_with_the_paints(seed):
    draws = random.Random(seed)
    paints = draws.choices(draws.sample(PAINTS, 2), k=3)
    said = sets(*cups(*paints, xs=[draws.randrange(40) + 300 * n for n in range(3)]))
    assert any(not own.object_ids for own in said.values())
    for text, own in said.items():
        named = {*PAINTS} & {*text.split()}
        if not own.object_ids:
            assert own.changed.false in text
            assert (own.changed.false in paints, own.changed.true in paints) == (False, True)
        elif " but " in text:
            [left_out] = {0, 1, 2} - {*own.object_ids}
            assert named <= {paints[left_out]}
        elif named:
            assert own.object_ids == tuple(n for n, paint in enumerate(paints) if paint in named)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("the red cup", []),
        ("the man in red and blue", []),
        ("the man with glasses", []),
        ("the table with a cup and a plate", []),
        ("the bus", []),
        ("the red cups", [("the red cup", None, False)]),
        ("two women on the left", [("the woman on the left", 2, False)]),
        ("the two leftmost knives", [("the leftmost knife", 2, False)]),
        ("the dog and the cat", [("the dog", 1, False), ("the cat", 1, False)]),
        ("everyone but the man", [("the person", None, False), ("the man", 1, True)]),
    ],
)
def test_a_plural_is_read_into_parts(text, parts):
    assert [*plurals.read(text)] == parts


@pytest.mark.parametrize(
    ("text", "indices"),
    [
        ("the red cups", (0, 2)),
        ("all cups", (0, 1, 2, 3)),
        ("the cups on the right", (2, 3)),
        ("the two leftmost cups", (0, 1)),
        ("all the cups but the green cup", (0, 1, 2)),
        ("the blue cup and the green cup", (1, 3)),
        ("the blue cup", (1,)),
        ("the yellow cups", ()),
        ("the yellow cup", ()),
    ],
)
def test_the_listener_finds_all_matches_or_none(text, indices):
    scorer, regions = cups("red", "blue", "red", "green")
    found = locate.locate(scorer, text, regions, Ranking(), nothing)
    assert (found.indices, found.verdict == "absent") == (indices, not indices)
