import pytest

from deixis import Aspect, InputError
from deixis.core.aspects import parse_aspects
from deixis.methods import nouns, positions
from deixis.methods.speaker.action import activities_in
from deixis.methods.speaker.color import main_colors


@pytest.mark.parametrize(
    ("text", "cues", "rest"),
    [
        ("", [], ""),
        ("The man on the left.", [("left", 1)], "the man"),
        ("right girl", [("right", 1)], "girl"),
        ("the leftmost person in red", [("left", 1)], "person in red"),
        ("the person on the right holding a cup", [("right", 1)], "the person holding a cup"),
        ("the second zebra from the right", [("right", 2)], "the zebra"),
        ("3rd from left", [("left", 3)], ""),
        ("donut in the top left corner", [("top", 1), ("left", 1)], "donut"),
        ("the bus closest to the camera", [("front", 1)], "the bus"),
        ("the cat on the left side of the picture", [("left", 1)], "the cat"),
        ("a cow on the right next to a barn", [("right", 1)], "a cow next to a barn"),
        ("the smaller dog", [("small", 1)], "the smaller dog"),
    ],
)
def test_words_of_place_become_cues(text, cues, rest):
    reading = positions.read(text)
    assert ([(cue.direction, cue.rank) for cue in reading.cues], reading.rest) == (cues, rest)


@pytest.mark.parametrize(
    "text",
    [
        "man holding his left arm",
        "man to the left of the bus",
        "zebra facing right",
        "girl in a red top",
        "cake with cherries on top",
        "the chair right behind the cat",
        "man holding a large pizza",
        "the cat in front of the tv",
    ],
)
def test_the_same_words_about_something_else_are_no_cue(text):
    assert positions.read(text) == positions.Reading((), text)


@pytest.mark.parametrize(
    ("text", "classes"),
    [
        ("the player in blue", {"person"}),
        ("a tall woman holding a cup", {"person"}),
        ("a man rides a horse", {"person"}),
        ("the dog's owner", {"person"}),
        ("puppies", {"dog"}),
        ("the sofa", {"couch"}),
        ("orange cat", {"cat"}),
        ("the orange", {"orange"}),
        ("the hot dog", {"hot dog"}),
        ("small teddy bear", {"teddy bear"}),
        ("the black and white bus", {"bus"}),
        ("a slice of pizza", {"pizza"}),
        ("the soccer ball", {"sports ball"}),
        ("the lamp behind the sofa", set()),
        ("the car door", set()),
        ("the glasses", set()),
    ],
)
def test_the_head_noun_picks_the_class(text, classes):
    assert nouns.coco_classes(nouns.head_phrase(text)) == classes


@pytest.mark.parametrize(
    ("label", "words"),
    [
        (None, None),
        ("0", None),
        ("class_12", None),
        ("traffic_cone", "traffic cone"),
        ("Hard-Hat", "hard hat"),
        ("FireTruck", "fire truck"),
        ("sports ball", "ball"),
        ("Käse", "käse"),
        ("person_2", "person"),
        ("People", "person"),
        ("traffic cones", "traffic cone"),
        ("bus", "bus"),
        ("skis", "skis"),
        ("safety-goggles", "safety goggles"),
    ],
)
def test_class_names_become_words(label, words):
    assert nouns.spoken(label) == words


def test_rivals_are_whatever_one_noun_could_name():
    assert nouns.named_by("man", "Person")
    assert nouns.named_by("cone", "traffic_cones")
    assert not nouns.named_by("dog", "hot dog")
    assert not nouns.named_by("dog", None)


@pytest.mark.parametrize(
    ("answer", "activities"),
    [
        ("", []),
        ("eating pizza", ["eating pizza"]),
        ("standing and holding a cup in his hand", ["standing", "holding a cup"]),
        ("riding a horse while smiling", ["riding a horse", "smiling"]),
        ("holding a glass with juice in it", ["holding a glass"]),
        ("sitting on a chair near the wall and holding a small mobile", []),
        ("flying in this image", ["flying"]),
        ("wearing a hat", []),
        ("holding something", []),
        ("sitting on the", []),
        ("a chef", []),
    ],
)
def test_only_visible_actions_are_taken_from_an_answer(answer, activities):
    assert activities_in(answer) == activities


def test_aspects_are_read_as_people_type_them():
    both = (Aspect.COLOR, Aspect.ACTION)
    assert parse_aspects("Action, colour") == parse_aspects(["action", "color"]) == both
    with pytest.raises(InputError, match="unknown aspect 'smell'; choose from color"):
        parse_aspects("color,smell")


@pytest.mark.parametrize(
    ("beliefs", "pixels", "colors"),
    [
        ({"red": 0.9, "blue": 0.1}, {}, ["red"]),
        ({"red": 0.7, "blue": 0.3}, {"red": 0.5}, ["red"]),
        ({"red": 0.7, "blue": 0.3}, {"red": 0.05}, []),
        ({"gray": 0.5, "silver": 0.45}, {}, ["gray"]),
        ({"white": 0.5, "black": 0.45}, {"white": 0.3, "black": 0.3}, ["black", "white"]),
        ({"white": 0.5, "black": 0.45}, {"white": 0.6, "black": 0.0}, []),
        ({"red": 0.5, "pink": 0.45}, {"red": 0.3, "pink": 0.3}, []),
    ],
)
def test_a_color_must_beat_the_other_colors(beliefs, pixels, colors):
    assert main_colors(beliefs, pixels) == colors
