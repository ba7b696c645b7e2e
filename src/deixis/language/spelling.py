"""Slips of the keyboard in the few words that geometry reads."""

import re
from difflib import get_close_matches
from functools import lru_cache

from deixis.language.english import lexicon, spelling

_MENDED = (
    "left", "right", "middle", "center", "bottom", "front", "closest", "nearest", "farthest",
    "furthest", "second", "third", "from", "corner", "behind", "between", "background",
)  # fmt: skip
_SHORT = {"rt": "right", "btm": "bottom", "mid": "middle", "fron": "from", "w/o": "without"}


def tidied(text: str) -> str:
    """In lower case, with "rigth" and "clostest" put right. A word of English is never changed."""
    folded = " ".join(text.lower().replace("\u2019", "'").split()).rstrip(".!?")
    return re.sub(r"w/o\b|[a-z]+", lambda word: _mended(word[0]), folded)


@lru_cache(maxsize=2**16)
def _mended(word: str) -> str:
    if word in _SHORT:
        return _SHORT[word]
    english = word in lexicon or word.title() in lexicon or word in spelling
    if english or len(word) < 3 or word.endswith("most"):
        return word
    near = [known for known in _MENDED if known[0] == word[0] and abs(len(known) - len(word)) < 2]
    one_slip = 0.75 if len(word) < 6 else 0.82
    return next(iter(get_close_matches(word, near, 1, one_slip)), word)
