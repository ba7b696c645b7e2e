"""From the name of a dataset's class to the noun that expressions use."""

import re
from functools import lru_cache
from typing import NamedTuple

import regex

from deixis.language.dictionary import in_full, sort_of
from deixis.language.english import lexicon, singularize, tag
from deixis.language.lexicon import CLASSES_BY_WORD, SPOKEN

_MEANINGLESS = re.compile(r"((class|label|category|id|obj|objects?|items?|default|unknown))?[\d ]*")
_ID = re.compile(r"/[mg]/\w+|n\d{8}")  # The ids of Open Images and of ImageNet.
_STAYS_PLURAL = re.compile(
    r"(ss|us|is|lens|glasses|goggles|headphones|pants|jeans|shorts|trousers|scissors|pliers)$"
)
# What follows one of these tells of the object's state, as in "person_with_helmet".
_LINKS = {
    "with",
    "without",
    "no",
    "not",
    "non",
    "wearing",
    "holding",
    "riding",
    "using",
    "on",
    "in",
}
# Of words that no dictionary has: short ones in one case, and those with a digit or no vowel.
_CODE = re.compile(r"[a-z]{1,3}|[A-Z]{1,4}|(?i:[b-df-hj-np-tv-xz]+)|\w*\d\w*")

LACK = "tells what an object has or lacks, and not what it is"
QUALITY = "tells what an object is like, and not what it is"
ABBREVIATION = "is an abbreviation or a code"


class ClassName(NamedTuple):
    words: str
    fault: str | None = None
    """Why the words are no noun that an expression could use."""


@lru_cache(maxsize=4096)
def read(label: str | None) -> ClassName | None:
    """None for a name that has no meaning, such as "0"."""
    name = re.sub(r"(?<=\S)[\s_]*\([^()]*\)$", "", label or "")  # "Bat (Animal)" is a bat.
    split = re.sub(r"(?<=[A-Za-z][a-z])(?=[A-Z])", " ", name)
    # For `regex`, unlike `re`, a vowel sign or an accent is part of its word.
    typed = regex.findall(r"[^\W_]+(?:['\u2019][^\W_]+)*", split)
    text = " ".join(typed).lower()
    if _MEANINGLESS.fullmatch(text) or _ID.fullmatch(name):
        return None
    words = re.sub(r"( \d+)+$", "", text).split()
    whole = " ".join(words)
    if not _is_known(whole) and (words[-1] == "off" or words[0] in _LINKS - {"on", "in"}):
        return ClassName(whole, LACK)
    words = words[: next((n for n, word in enumerate(words) if n and word in _LINKS), None)]
    as_typed = {word.lower(): word for word in typed}
    while len(words) > 1 and _is_code(words[-1], as_typed) and not _is_known(" ".join(words[-2:])):
        words.pop()
    if _is_code(_singular(words[-1]), as_typed):
        return ClassName(whole, ABBREVIATION)
    if all(map(_is_quality, words)) and not _is_known_class(words):
        return ClassName(whole, QUALITY)
    *modifiers, head = _head_last(words)
    noun = " ".join([*modifiers, in_full(_singular(head))])
    return ClassName(re.sub(r"^([b-z]) ", r"\1-", SPOKEN.get(noun, noun)))  # "T-shirt".


def _head_last(words: list[str]) -> list[str]:
    """A quality after the noun goes before it: "car_damaged". Several are left out."""
    end = len(words)
    while end and _is_quality(words[end - 1]) and not _is_known(" ".join(words[end - 2 :]), 2):
        end -= 1
    if not end or (end < len(words) and tag(words[end - 1])[0][1] not in ("NN", "NNS")):
        return words
    return [words[-1], *words[:-1]] if end == len(words) - 1 else words[:end]


def _singular(word: str) -> str:
    """A class is often named in the plural, and a box holds one."""
    plural = tag(word)[0][1] == "NNS" and not _STAYS_PLURAL.search(word)
    return str(singularize(word)) if plural else word


def _is_known(noun: str, least_words: int = 1) -> bool:
    return len(noun.split()) >= least_words and (noun in CLASSES_BY_WORD or bool(sort_of(noun)))


def _is_known_class(words: list[str]) -> bool:
    """ "Orange" and "remote" are adjectives too."""
    return words[-1] in CLASSES_BY_WORD or _is_known(" ".join(words[-2:]), 2)


def _is_quality(word: str) -> bool:
    """The tagger guesses from the ending of a word that it lacks, which may not be English."""
    known = (word in lexicon or word.endswith("ed")) and not sort_of(word)
    return word == "others" or (known and tag(word)[0][1] in ("JJ", "VBN", "VBD", "VBG"))


def _is_code(word: str, as_typed: dict[str, str]) -> bool:
    if _is_known(word) or not word.isascii():
        return False
    if word in lexicon:  # The card "AS" is no word, and neither is the "b" of "grade_b".
        return len(word) == 1 or (len(word) == 2 and as_typed.get(word, word).isupper())
    return bool(_CODE.fullmatch(as_typed.get(word, word)))
