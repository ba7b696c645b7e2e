"""Claims of place and size. They need no model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import lined
from strategies import SIZE, boxes

from deixis import Aspect, Box
from deixis.core.regions import Region
from deixis.core.speaker_options import SpeakerOptions
from deixis.facts.scorer import ImageScorer
from deixis.language.statements import phrase
from deixis.models.model_set import ModelSet
from deixis.speaker import places, search, sizes
from deixis.speaker.group import Group

PLAIN = ImageScorer(lined(SIZE), ModelSet("./none", None, "./none", None, None, "./none"))


def row(*lefts, top=200, side=60, label="cup"):
    return [Region(x, Box(x, top, x + side, top + side), label) for x in lefts]


def said(regions):
    described = search.describe(PLAIN, regions, SpeakerOptions((Aspect.LOCATION,)))
    return [d.expressions[0].text if d.expressions else d.declined[0].reason for d in described]


def test_a_row_is_counted_from_its_nearer_end():
    assert said(row(20, 150, 290, 430, 560)) == [
        "the leftmost cup",
        "the second cup from the left",
        "the cup in the middle",
        "the second cup from the right",
        "the rightmost cup",
    ]


def test_other_classes_are_no_rivals():
    regions = [*row(100, 500), *row(20, label="traffic_cone")]
    assert said(regions) == [
        "the cup on the left",
        "the cup on the right",
        "the traffic cone on the left",
    ]


def test_a_count_does_not_depend_on_who_is_counted():
    regions = [*row(20, label="woman"), *row(150, 290, 430, label="man")]
    assert not places.places(
        regions[1], [regions[0], *regions[2:]], SIZE, grounded=True, counting=True
    )
    men = row(20, 150, 290, 430, label="man")
    [second] = places.places(men[1], [men[0], *men[2:]], SIZE, grounded=True, counting=True)
    assert phrase("man", [second]) == "the second man from the left"


def test_what_lies_across_the_picture_has_no_side():
    regions = [
        Region(1, Box(0, 200, 640, 480), "table"),
        Region(2, Box(50, 100, 320, 210), "table"),
    ]
    assert said(regions)[0] == "the table at the bottom"


@pytest.mark.parametrize("label", ["labels", "Käse", "safety_glasses", "狗", "7 up", "TV/monitor"])
def test_objects_of_any_one_class_are_rivals(label):
    assert said(row(100, 115, label=label))[0] == "no location sets it apart from object 115"


def test_a_narrow_margin_is_declined():
    assert said(row(100, 115))[0] == "no location sets it apart from object 115"


@pytest.mark.parametrize(
    ("rival", "reason"),
    [
        (Region(5, Box(10, 200, 17, 260), "cup"), "it is too small to describe"),
        (Region(5, Box(10, 200, 600, 260), "cup", crowd=True), "it is a crowd, not one object"),
    ],
)
def test_specks_and_crowds_are_rivals_but_not_targets(rival, reason):
    first, _, last = said([*row(100, 500), rival])
    assert first.startswith("no location sets it apart")
    assert last == reason


@given(st.lists(boxes(200), min_size=1, max_size=6), st.booleans())
def test_every_claim_of_place_is_true_and_given_to_one_object(drawn, grounded):
    regions = [Region(index, box) for index, box in enumerate(drawn)]
    texts = []
    for target in regions:
        rivals = [region for region in regions if region != target]
        box, others = target.box, [rival.box for rival in rivals]
        on_left, on_right = sum(o.cx < box.cx for o in others), sum(o.cx > box.cx for o in others)
        truths = {
            "the x on the left": box.cx < 320 and on_left == 0,
            "the x on the right": box.cx > 320 and on_right == 0,
            "the leftmost x": on_left == 0,
            "the rightmost x": on_right == 0,
            "the x in the middle": on_left == on_right and 160 < box.cx < 480,
            "the second x from the left": on_left == 1,
            "the second x from the right": on_right == 1,
            "the x at the top": box.cy < 240 and all(o.cy >= box.cy for o in others),
            "the lowest x": all(o.cy <= box.cy for o in others),
            "the x at the bottom left": box.cx < 320 and box.cy > 240,
        }
        for claim in places.places(target, rivals, SIZE, grounded=grounded, counting=True):
            texts.append(phrase("x", [claim]))
            assert truths.get(texts[-1], True), texts[-1]
    assert len(set(texts)) == len(texts)


def test_a_speck_does_not_take_a_side_from_a_large_object():
    large = [Region(x, Box(x, 100, x + 150, 470), "dog") for x in (40, 400)]
    speck = Region(1, Box(0, 280, 12, 460), "dog")
    elsewhere = Region(2, Box(600, 300, 630, 460), "dog")
    assert said([*large, speck, elsewhere])[0] == "the dog on the left"


def test_a_speck_is_not_counted_among_large_objects():
    large = [Region(x, Box(x, 100, x + 150, 470), "dog") for x in (40, 250, 480)]
    assert "second" not in said([*large, Region(1, Box(420, 100, 460, 160), "dog")])[3]
    assert "second" in said([*large, Region(1, Box(410, 100, 470, 470), "dog")])[3]


def test_a_column_is_counted_from_the_top():
    regions = [Region(y, Box(300, y, 360, y + 60), "cup") for y in (10, 110, 210, 310, 410)]
    assert said(regions)[1] == "the second cup from the top"


def test_far_rivals_are_ruled_out_by_saying_so():
    near = [Region(x, Box(x, 100, x + 150, 470), "dog") for x in (100, 400)]
    far = row(10, 600, top=100, side=30, label="dog")
    assert said([*near, *far])[:2] == [
        "the dog on the left in the foreground",
        "the dog on the right in the foreground",
    ]


def test_a_lone_landmark_places_the_one_object_beside_it():
    cups = [Region(1, Box(300, 200, 340, 260), "cup"), *row(10, 580), *row(280, top=20)]
    laptop = Region(9, Box(345, 160, 480, 260), "laptop")
    cups.append(Region(2, Box(290, 400, 350, 460), "cup"))

    def placed(*more):
        [described] = search.describe(
            PLAIN, [*cups, laptop, *more], SpeakerOptions((Aspect.LOCATION,)), 1
        )
        return "the cup next to the laptop" in [e.text for e in described.expressions]

    assert placed()
    assert not placed(*row(200, top=20, label="laptop"))
    assert not placed(*row(485))


@given(st.lists(boxes(200), min_size=2, max_size=7))
def test_no_text_is_given_to_two_objects(drawn):
    labels = ["cup", "mug", "laptop", "cup", "dog", "dog", "cup"]
    regions = [Region(i, box, labels[i]) for i, box in enumerate(drawn)]
    described = search.describe(PLAIN, regions, SpeakerOptions((Aspect.LOCATION,)))
    texts = [e.text for d in described for e in d.expressions]
    assert len(set(texts)) == len(texts)


@pytest.mark.parametrize(
    ("noun", "first", "second", "expected"),
    [
        ("cup", (20, 20, 200, 200), (300, 20, 380, 100), ["the larger cup", "the smaller cup"]),
        ("cup", (20, 20, 120, 120), (300, 20, 390, 110), []),
        ("cup", (20, 20, 200, 200), (540, 20, 640, 120), []),  # Cut off by the edge.
        ("cup", (20, 20, 200, 200), (150, 20, 250, 120), []),  # Perhaps behind the other.
        ("cup", (20, 20, 200, 200), (580, 20, 640, 80), ["the larger cup"]),
        ("man", (20, 20, 120, 400), (300, 150, 380, 400), ["the taller man", "the shorter man"]),
        ("man", (20, 20, 120, 400), (300, 50, 340, 200), []),  # Farther away, not shorter.
    ],
)
def test_size_is_claimed_only_where_boxes_show_it(noun, first, second, expected):
    regions = [Region(1, Box(*first), noun), Region(2, Box(*second), noun)]
    group = Group(PLAIN, noun, regions, regions, regions)
    claims = [claim for r in regions for claim in sizes.sizes(group, r, group.rivals(r))]
    assert [phrase(noun, [claim]) for claim in claims] == expected


def test_one_above_the_other_is_not_told_by_a_small_step_aside():
    cards = [
        Region(1, Box(250, 20, 370, 190), "queen"),
        Region(2, Box(295, 260, 415, 430), "queen"),
    ]
    assert said(cards) == ["the queen at the top", "the queen at the bottom"]


def test_a_small_object_wholly_beyond_the_others_is_the_outermost():
    assert said(row(400, 520, 546, side=24, label="car"))[2] == "the rightmost car"
