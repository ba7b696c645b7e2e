"""The aspects that an expression uses, by keywords as in section 3.3 of the aspect paper."""

import re
from collections.abc import Mapping
from functools import lru_cache

from deixis.core.aspects import Aspect, Aspects
from deixis.language import nouns
from deixis.language.english import tag

_KEYWORDS = {
    Aspect.COLOR: "black white gray grey silver brown tan beige cream red maroon orange yellow "
    "gold golden green blue navy teal turquoise purple violet pink blond blonde brunette dark "
    "darker darkest colorful colored",
    Aspect.LOCATION: "left leftmost right rightmost middle center centre topmost upper highest "
    "bottom lower lowest front foreground background behind above below under underneath beneath "
    "beside between near nearest nearer next closest closer far farthest furthest farther corner "
    "edge o'clock",
    Aspect.SHAPE: "round circular oval square rectangular triangular shaped big bigger biggest "
    "large larger largest huge small smaller smallest little tiny tall taller tallest shorter "
    "shortest longer longest thin thinner thick wide wider narrow flat curved",
}
_WORDS = {aspect: frozenset(words.split()) for aspect, words in _KEYWORDS.items()}
# "Top" is also a garment and "back" a part, and "the orange" is a fruit.
_PLACE = re.compile(r"^(the )?(top|back)\b|\b(on|at|in|from) (the )?(very )?(top|back)\b")
_BODY = re.compile(r"\b(his|her|its|their|facing|looking) (left|right)\b")
_NO_ACTION = frozenset({"wearing", "being", "having", "showing", "dining", "parking"})


def aspects_of(text: str) -> Aspects:
    found = keywords(text).values()
    return tuple(aspect for aspect in Aspect if aspect in found)


@lru_cache(maxsize=2**14)
def keywords(text: str) -> Mapping[str, Aspect]:
    """The words that show an aspect, in lower case."""
    plain = _BODY.sub(r"\1", text.lower())
    words = dict.fromkeys(re.findall(r"[a-z']+", plain))
    if names_the_fruit(plain):
        words.pop("orange", None)
    found = {
        word: Aspect.ACTION for word, part in tag(plain) if part == "VBG" and word not in _NO_ACTION
    }
    found |= {word: aspect for aspect, own in _WORDS.items() for word in words if word in own}
    return found | {place[0].split()[-1]: Aspect.LOCATION for place in _PLACE.finditer(plain)}


def names_the_fruit(text: str) -> bool:
    """ "The orange" has no color, whatever a classifier makes of the word."""
    return text.lower().count("orange") == 1 and nouns.head_phrase(text).endswith("orange")
