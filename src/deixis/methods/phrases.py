"""The noun phrases of a caption or a question: the words that may have a region."""

import re
from dataclasses import dataclass

from textblob.en import tag

from deixis.methods import nouns

_WORD = re.compile(r"['\u2019]s\b|[^\W_]+(?:-[^\W_]+)*|\S")
# One letter a word: Determiner, Count, adJective, Noun, Participle, Verb, and "&" for "and".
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
_DETAILS = re.compile(
    r"( (in|with|wearing)( an?| the)?( (?!(?:and|with|in|on|at|is|are)\b)[\w-]+){1,3}?"
    r"(?=$|[,.;:?!]| (and|with|in|on|at|is|are|an?|the|\w+ing|\w+s (an?|the))\b)"
    r"| (on|at|in|to) the( far)? (left|right|middle|center|centre|top|bottom|front|back)\b(?! of))+"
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
        return self.text.lower().startswith(("a ", "an ", "another ", "the other "))


def noun_phrases(text: str) -> list[NounPhrase]:
    """From left to right. Those that cannot have a region ("the image", "color") are left out."""
    matches = list(_WORD.finditer(text))
    words = [match[0].lower() for match in matches]
    parts = [part for _, part in tag(" ".join(words), tokenize=False)] if words else []
    letters = "".join(_letter(words, parts, index) for index in range(len(words)))
    found = []
    for match in _PHRASE.finditer(_ENDS_AS_NOUN.sub(r"\1N", letters)):
        first, last = match.start(), match.end() - 1
        many = parts[last] in ("NNS", "VBZ") or words[last] in ("people", "cattle")
        following = "".join(words[last + 1 : last + 2])
        # In "a man rides a horse" the tagger takes the verb for a plural noun.
        one = words[first] in ("a", "an", "one") or following in ("a", "an", "the", "his", "her")
        if many and one and match[0].endswith("NN"):
            last, many = last - 1, False
        elif many and one and match[0] == "JN" and words[first - 1] == "in":
            continue  # "a man in blue rides a horse"
        if _NO_REGION.fullmatch(" ".join(words[first : last + 1])) or (
            following == "of" and _MEASURES.fullmatch(words[last])
        ):
            continue
        start, end = matches[first].start(), matches[last].end()
        details = _DETAILS.match(text, end)
        # Any dog answers "Is there a dog?"
        any_one = words[max(first - 2, 0) : first] in (["is", "there"], ["you", "see"])
        count = _COUNTS.get(words[first], None if many or any_one else 1)
        found.append(
            NounPhrase(text[start:end], (start, end), count, details[0] if details else "")
        )
    return found


def _letter(words: list[str], parts: list[str], index: int) -> str:
    word, part = words[index], parts[index]
    before = words[index - 1] if index else ""
    if word in _BE or not (word[0].isalnum() or word == ","):
        return "-"
    after_noun = bool(before) and parts[index - 1].startswith("NN")
    if word.endswith("ing") and (before in _BE or (after_noun and nouns.coco_classes(before))):
        return "P"
    if part in ("VB", "VBZ") or (word == "remote" and after_noun):
        known = nouns.coco_classes(word) and (not after_noun or word.startswith(("bear", "remote")))
        if known:
            return "N"
    if word == "top" and after_noun:
        return "N"
    return next((letter for start, letter in _LETTERS.items() if part.startswith(start)), "-")
