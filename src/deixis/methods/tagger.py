"""The aspects that an expression uses, by keywords as in section 3.3 of the aspect paper."""

import re

from textblob.en import tag

from deixis.core.aspects import Aspect, Aspects
from deixis.methods import nouns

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
    plain = _BODY.sub(r"\1", text.lower())
    words = set(re.findall(r"[a-z']+", plain))
    if nouns.head_phrase(plain).endswith("orange") and plain.count("orange") == 1:
        words.discard("orange")
    found = {aspect for aspect, keywords in _WORDS.items() if words & keywords}
    if _PLACE.search(plain):
        found.add(Aspect.LOCATION)
    if any(part == "VBG" and word not in _NO_ACTION for word, part in tag(plain)):
        found.add(Aspect.ACTION)
    return tuple(aspect for aspect in Aspect if aspect in found)
