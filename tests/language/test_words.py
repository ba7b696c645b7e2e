import subprocess
import sys

import pytest

from deixis.language import nouns, positions
from deixis.language.spelling import tidied
from deixis.language.tagger import aspects_of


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
        "black tank top",
        "cake with cherries on top",
        "the chair right behind the cat",
        "man holding a large pizza",
        "the cat in front of the tv",
    ],
)
def test_the_same_words_about_something_else_are_no_cue(text):
    assert (positions.read(text).cues, positions.read(text).rest) == ((), text)


@pytest.mark.parametrize(
    ("text", "hour"),
    [("bus at 3 o'clock", 3), ("nine o clock zebra", 9), ("cup at 1100", 11), ("sofa 5pm", 5)],
)
def test_clock_positions_are_read(text, hour):
    assert [cue.hour for cue in positions.read(text).cues] == [hour]


@pytest.mark.parametrize("text", ["the clock", "player number 12", "bird looking 300", "2 dogs"])
def test_other_numbers_and_clocks_are_no_position(text):
    assert not positions.read(text).cues


@pytest.mark.parametrize(
    ("text", "subject", "kind", "landmarks", "cues"),
    [
        ("the cup behind the laptop", "the cup", "behind", ("the laptop",), []),
        ("man to the left of the bus", "man", "left", ("the bus",), []),
        ("the chair right behind the cat", "the chair", "behind", ("the cat",), []),
        ("left cup that is next to a bowl", "cup", "near", ("a bowl",), ["left"]),
        ("skater behind the guy in front", "skater", "behind", ("the guy in front",), []),
        ("dog between a cat and a cow", "dog", "between", ("a cat", "a cow"), []),
        ("bed nearest the sign", "bed", "near", ("the sign",), []),
    ],
)
def test_relations_are_read(text, subject, kind, landmarks, cues):
    reading = positions.read(text)
    assert (reading.subject, [cue.direction for cue in reading.cues]) == (subject, cues)
    assert (reading.relation.kind, reading.relation.landmarks) == (kind, landmarks)


@pytest.mark.parametrize(
    "text", ["nearest bottle", "cat left of the picture", "dog not near the door", "bus near us"]
)
def test_a_place_in_the_picture_is_no_relation(text):
    assert positions.read(text).relation is None


def test_slips_are_mended_but_english_words_are_not():
    assert tidied("Rigth  guy clostest, a light loft.") == "right guy closest, a light loft"


@pytest.mark.parametrize(
    ("text", "aspects"),
    [
        ("the dog", ()),
        ("the orange", ()),
        ("orange cat", ("color",)),
        ("the girl in a red top", ("color",)),
        ("the man wearing a hat", ()),
        ("man raising his left arm", ("action",)),
        ("the larger cup at the top", ("location", "shape")),
    ],
)
def test_aspects_are_told_by_keywords(text, aspects):
    assert aspects_of(text) == aspects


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


def test_nltk_is_not_imported_and_textblob_stays_whole_for_the_program():
    code = (
        "import sys, deixis.language.nouns as n; assert n.head_phrase('a red cup') == 'red cup'\n"
    )
    code += "assert 'nltk' not in sys.modules; from textblob import TextBlob"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
