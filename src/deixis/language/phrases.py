"""The noun phrases of a caption or a question: the words that may have a region."""

import re
from dataclasses import dataclass

import regex

from deixis.imaging.colors import COLORS
from deixis.language import nouns
from deixis.language.english import tag

_WORD = regex.compile(r"['\u2019]s\b|[^\W_]+(?:-[^\W_]+)*|\S")
# One letter a word: Determiner, Count, adJective, Noun, Participle, Verb, "&" for "and",
# and I for "in", "with" and "wearing".
_LETTERS = {
    "DT": "D", "PRP$": "D", "CD": "C", "JJ": "J", "NN": "N", "VBG": "P", "VBN": "P", "VBD": "P",
    "VBZ": "-", "VB": "V", "MD": "V", "CC": "&", ",": "&",
}  # fmt: skip
_PHRASE = re.compile(r"(?:(?:DC?|C)(?:[JPV]|(?<=J)&(?=J))*|(?:J&?){0,8}J)?N+")
# The tagger knows no context, and takes "stand" or "stick" for a verb even after "a".
_ENDS_AS_NOUN = re.compile(r"((?:DC?|C)J*)[JV](?!&?[JN]|PN|V)")
_BE = frozenset({"is", "are", "was", "were", "be", "do", "have"})
_NO_REGION = re.compile(
    r"((the|this|that) )?(image|picture|photo|photograph|pic|scene)"
    r"|((the|this|that|an?|its|his|her|their) )?((far|very|same|single|other|left|right) )?"
    r"(background|foreground|front|back|top|bottom|left|right|side|middle|center|centre|corner"
    r"|end|edge|colou?r|shape|size|other|one|yes|no|answer|word|phrase|question|day|night|time"
    r"|(some|any|no|every)(thing|one|body))"
)
# Before "of", these only measure or frame the phrase that follows.
_MEASURES = re.compile(
    r"(picture|photo|photograph|image|view|close-?up|kind|type|sort|number|value|name|group|pair"
    r"|couple|bunch|lot|piece|slice|herd|flock|crowd|row|stack|pile|body|set|variety|part)s?"
)
_NUMBERS = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_COUNTS = {name: n for n, word in enumerate(_NUMBERS, 2) for name in (word, str(n))} | {"both": 2}
_ARTICLE = re.compile(r"^(the|an?|this|that|his|her|its|their|another) ")
_WORN = re.compile(r"(I(D?C?(J&?){0,8}JN*|D?C?N+)){0,3}")
_PLACE = re.compile(
    r"( (on|at|in|to) the( far)? (left|right|middle|center|centre|top|bottom|front|back)\b(?! of))?"
)
_CLOTHES = re.compile(
    r"jeans|pants|shorts|trousers|overalls|clothes|stripes|\w*glasses|(t-|sweat)?shirts|"
    r"(jersey|jacket|coat|suit|dresse|skirt|uniform|vest|top|hat|cap|helmet|shoe|boot|sock|robe)s"
)


@dataclass(frozen=True)
class NounPhrase:
    text: str
    span: tuple[int, int]
    """Its characters in the whole text, with an exclusive end."""
    count: int | None = 1
    """How many objects it speaks of. None for a plural without a number, and for any one."""
    details: str = ""
    """The words after it that tell which one it is: " in blue" of "a man in blue runs"."""

    @property
    def name(self) -> str:
        """What a detector is asked for: "red shirt" of "His red shirt"."""
        return _ARTICLE.sub("", self.text.lower())

    @property
    def is_new(self) -> bool:
        """Whether it brings in an object that the text has not spoken of."""
        words = self.text.lower()
        counted = words.split()[0] in _COUNTS.keys() - {"both"}
        return counted or words.startswith(("a ", "an ", "another ", "the other "))


def noun_phrases(text: str) -> list[NounPhrase]:
    """From left to right. Those that cannot have a region ("the image", "color") are left out."""
    matches = list(_WORD.finditer(text))
    words = [match[0].lower() for match in matches]
    parts = [part for _, part in tag(" ".join(words), tokenize=False)] if words else []
    letters = "".join(_letter(words, parts, index) for index in range(len(words)))
    letters = _ENDS_AS_NOUN.sub(r"\1N", letters)
    found = []
    for match in _PHRASE.finditer(letters):
        first, last = match.start(), match.end() - 1
        measures = words[last + 1 : last + 2] == ["of"] and _MEASURES.fullmatch(words[last])
        if measures or _NO_REGION.fullmatch(" ".join(words[first : last + 1])):
            continue
        many = parts[last] in ("NNS", "VBZ") or words[last] in ("people", "cattle")
        # "Is there a dog?" asks about every dog, and not about one of them.
        any_one = words[max(first - 2, 0) : first] in (["is", "there"], ["you", "see"])
        number = words[first + match[0].startswith("DC")]
        count = _COUNTS.get(number, None if many or any_one else 1)

        start, end = matches[first].start(), matches[last].end()
        reach = _end(_WORN, letters, last + 1) - 1
        while reach > last and _NO_REGION.fullmatch(" ".join(words[reach - 1 : reach + 1])):
            reach -= 3  # "in the picture" is not worn.
        details = text[end : _end(_PLACE, text, matches[max(reach, last)].end())]
        found.append(NounPhrase(text[start:end], (start, end), count, details))
    return found


def _end(optional: re.Pattern[str], text: str, start: int) -> int:
    return match.end() if (match := optional.match(text, start)) else start


def _letter(words: list[str], parts: list[str], index: int) -> str:
    """The tagger's opinion of a word, corrected by its neighbours."""
    word, part = words[index], parts[index]
    before = words[index - 1] if index else ""
    after_noun = bool(before) and parts[index - 1].startswith("NN")
    if word in ("in", "with", "wearing"):
        return "I"
    if word in _BE or not (word[0].isalnum() or word == ","):
        return "-"
    if part == "NNS" and _is_verb(words, parts, index):
        return "-"
    if word.endswith("ing") and (before in _BE or (after_noun and nouns.coco_classes(before))):
        return "P"
    if after_noun and word in ("top", "remote", "bear", "bears"):
        return "N"
    if not after_noun and part in ("VB", "VBZ") and nouns.coco_classes(word):
        return "N"
    return next((letter for start, letter in _LETTERS.items() if part.startswith(start)), "-")


def _is_verb(words: list[str], parts: list[str], index: int) -> bool:
    """The tagger takes the verb of "a man rides" and "a man in blue rides" for a plural noun."""
    if not index or not parts[index - 1].startswith("NN"):
        in_a_color = index >= 2 and words[index - 2] == "in" and words[index - 1] in COLORS
        return in_a_color and not (
            _CLOTHES.fullmatch(words[index]) or nouns.coco_classes(words[index])
        )
    first = index - 1
    while first and parts[first].startswith(("NN", "JJ")):
        first -= 1
    following = "".join(words[index + 1 : index + 2])
    return words[first] in ("a", "an", "one") or following in ("a", "an", "the", "his", "her")


def load_tables() -> None:
    """The tagger reads its tables on first use, which two threads must not do at once."""
    noun_phrases("A zzyzx is sitting next to Ann.")
