"""The speaker's own handling of words."""

import pytest

from deixis import Aspect, InputError
from deixis.core.aspects import parse_aspects
from deixis.speaker.wording import as_phrase


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        ("is lying on a bed", "the dog lying on a bed"),
        ("is brown", "the dog that is brown"),
        ("has a collar and", "the dog with a collar"),
        ("in the image is running", "the dog running"),
        ("is in a red box", None),
    ],
)
def test_a_sentence_becomes_a_phrase(answer, text):
    assert as_phrase("dog", answer) == text


def test_aspects_are_read_as_people_type_them():
    both = (Aspect.COLOR, Aspect.ACTION)
    assert parse_aspects("Action, colour") == parse_aspects(["action", "color"]) == both
    with pytest.raises(InputError, match="unknown aspect 'smell'; choose from color"):
        parse_aspects("color,smell")
