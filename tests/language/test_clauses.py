"""Texts read into facts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deixis.language import clauses
from deixis.language.statements import phrase


@pytest.mark.parametrize(
    ("text", "name", "facts"),
    [
        ("blue couch", "couch", ["noun: couch", "color: blue"]),
        ("the black and white dog", "dog", ["noun: dog", "color: black and white"]),
        ("the dog that is brown", "dog", ["noun: dog", "color: brown"]),
        ("grey shirt", "person", ["noun: shirt", "clothing color: in a gray shirt"]),
        ("the orange", "orange", ["noun: orange"]),
        ("black guy", "person", ["noun: guy", "person: guy"]),
        ("kid with a hat", "person", ["noun: kid", "clothing: in a hat"]),
        ("kid not wearing a hat", "person", ["noun: kid"]),
        ("kid who is not holding a cup", "person", ["noun: kid"]),
        ("plate with no food", "plate", ["noun: plate"]),
        ("kid next to a man wearing a hat", "person", ["noun: kid"]),
        ("the bed the man in black is on", "bed", ["noun: bed"]),
        ("kid drinlking milk", "person", ["noun: kid"]),
        ("pesron", "person", []),
        (
            "woman in red holding a cup",
            "person",
            ["noun: woman", "person: woman", "clothing color: in red", "action: holding a cup"],
        ),
    ],
)
def test_an_expression_is_read_into_facts(text, name, facts):
    assert [f"{own.kind}: {own.text}" for own in clauses.facts_of(text, name)] == facts


@pytest.mark.parametrize(
    ("name", "answer", "said"),
    [
        ("person", "wearing a red hat and blue jeans.", ["in a red hat", "in blue jeans"]),
        ("person", "wearing a black and white dress.", ["in a black and white dress"]),
        ("person", "with light skin and is wearing a watch.", ["wearing a watch"]),
        ("person", "with a brown face and black hair.", ["with black hair"]),
        ("person", "sitting on a couch.", ["sitting", "sitting on a couch"]),
        ("person", "holding a cup and holding a small mob", ["holding a cup"]),
        ("person", "holding something.", []),
        ("person", "looking at the camera.", []),
        ("car", "with a black sunroof is on the road.", ["with a black sunroof", "on the road"]),
        ("car", "with a shiny surface in the image.", []),
        ("car", "driving down a street.", []),
    ],
)
def test_only_what_can_be_seen_is_taken_from_an_answer(name, answer, said):
    assert [own.text for own in clauses.facts_in(clauses.complete(answer), name)] == said


def test_words_come_in_the_order_that_people_use():
    facts = clauses.facts_in("holding a cup, with a beard, in a red shirt, standing", "person")
    assert phrase("man", facts) == "the standing man in a red shirt with a beard holding a cup"


WORDS = [
    "the",
    "a",
    "red",
    "and",
    "black",
    "in",
    "with",
    "not",
    "no",
    "man",
    "shirt",
    ",",
    "holding",
    "on",
    "{}",
    "is",
    "of",
    "orange",
    "狗",
    "'s",
]


@given(st.lists(st.sampled_from(WORDS), max_size=12), st.sampled_from(["person", "cup", "thing"]))
def test_any_words_give_facts_that_can_be_put_to_a_model(words, name):
    for fact in clauses.facts_of(" ".join(words), name):
        assert fact.text.strip()
        assert all(answer.strip() for answer in fact.test.answers)
