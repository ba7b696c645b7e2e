"""Speaking of several objects, and reading a text that does."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, NamedTuple

from deixis.language import nouns, positions
from deixis.language.english import singularize
from deixis.language.statements import Fact, Slot, phrase

NUMBERS = dict(enumerate(("two", "three", "four", "five", "six", "seven", "eight", "nine"), 2))

_IN_PAIRS = {"skis", "scissors", "glasses", "sunglasses", "goggles", "jeans", "pants", "shorts"}
_IN_PAIRS |= {"trousers", "pliers", "tongs", "headphones", "binoculars"}
_IN_PIECES = {"broccoli", "luggage", "furniture", "bread", "equipment", "clothing", "debris"}
_IRREGULAR = {"people": "person", "men": "man", "women": "woman", "children": "child"}
_IRREGULAR |= {"mice": "mouse", "knives": "knife", "geese": "goose", "buses": "bus"}
_AGREEING = {"that is": "that are", "who is": "who are", "that says": "that say"}
_AGREEING |= dict.fromkeys(("his", "her", "its"), "their")
_OWN_THING = re.compile(r"(in|with|wearing|holding|carrying|riding) an? ((?:[\w-]+ ){0,3}[\w-]+)")

_COUNTS = {word: n for n, own in NUMBERS.items() for word in (own, str(n))} | {"both": 2, "ten": 10}
_COUNTED = re.compile(rf"^((?:\w+ ){{0,2}}?)({'|'.join(_COUNTS)}) (?:of the )?(?!o.?clock|from\b)")
_EVERY = re.compile(r"^(all( of)?|every|each)( the)? |^(pairs|pieces) of ")
_EVERYONE = re.compile(r"^every(one|body)\b")
_BUT = re.compile(r",? \b(?:but not|but|except for|except|other than|apart from|besides) ")
_AND = re.compile(r"(?:,? \b(?:and|as well as)|,| &) (?=\w)")


def plural(noun: str) -> str:
    """Of a class's noun."""
    if (last := noun.rpartition(" ")[2]) in _IN_PAIRS | _IN_PIECES:
        return f"{'pairs' if last in _IN_PAIRS else 'pieces'} of {noun}"
    return str(_inflect().plural_noun(noun))


def of_several(noun: str, facts: Iterable[Fact], count: int | None = None) -> str:
    """Like `phrase`, from a noun in the plural: "the two men in red shirts"."""
    agreeing = [replace(own, words=tuple(map(_agreeing, own.words))) for own in facts]
    return phrase(noun, agreeing).replace("the ", f"the {NUMBERS[count]} " if count else "the ", 1)


def _agreeing(part: tuple[Slot, str]) -> tuple[Slot, str]:
    slot, words = part
    if slot is Slot.NOUN:
        return slot, plural(words)
    own = _OWN_THING.fullmatch(words) if slot is not Slot.RELATION else None
    if own and (nouns.is_known(own[2]) or nouns.is_worn(own[2])):
        return slot, f"{own[1]} {_inflect().plural_noun(own[2])}"
    return slot, re.sub(rf"\b({'|'.join(_AGREEING)})\b", lambda found: _AGREEING[found[0]], words)


@cache
def _inflect() -> Any:
    import inflect  # It takes seconds, and most runs write no plural.

    return inflect.engine()


class Part(NamedTuple):
    """Some of the objects that a text speaks of."""

    text: str
    """As it would be said of one of them."""
    number: int | None
    """None for all that fit."""
    left_out: bool = False


@lru_cache(maxsize=4096)
def read(text: str) -> tuple[Part, ...]:
    """The parts of "the two cups on the left and the dog", or of "everyone but the man in blue".

    A text about one object has none.
    """
    first, *rest = _BUT.split(text.lower().strip(" ."), maxsplit=1)
    parts = [*map(_part, _joined(first))]
    if len(parts) == 1 and parts[0].number == 1:
        return ()
    return *parts, *(_part(own)._replace(left_out=True) for but in rest for own in _joined(but))


def _joined(text: str) -> list[str]:
    """Split where "and" brings in another object, and not another color or garment."""
    found: list[str] = []
    start = 0
    for joint in _AND.finditer(text):
        before, after = text[start : joint.start()], _AND.split(text[joint.end() :])[0]
        if _names_an_object(before) and _names_an_object(after) and _is_another(before, after):
            found.append(before)
            start = joint.end()
    return [*found, text[start:]]


def _head(text: str) -> str:
    return nouns.head_phrase(positions.read(text).subject)


def _names_an_object(text: str) -> bool:
    head = _head(text)
    return bool(head) and nouns.is_known(head) and not nouns.is_worn(head)


def _is_another(before: str, after: str) -> bool:
    """In "the table with a cup and a plate", the plate is one more thing on the table."""
    lists = re.search(r"\b(with|holding|between|of|has|by|near|next to)\b", before)
    if nouns.is_body_part(head := _head(after)) or re.match(r"\w+ing\b", after):
        return False
    same = bool(nouns.kinds(head) & nouns.kinds(_head(before)))
    return not lists or (same and "between" not in before)


def _part(text: str) -> Part:
    text = _EVERYONE.sub("every person", text.strip())
    text, every = _EVERY.subn("", text)
    bare, count = _EVERY.sub("", nouns.without_article(text)), None
    every += bare != nouns.without_article(text)
    if (found := _COUNTED.match(bare)) and (not found[1] or _is_a_place(found[1])):
        rest = _EVERY.sub("", bare[found.end() :])
        count, bare = _COUNTS[found[2]], found[1] + rest
    word = _head(bare).rpartition(" ")[2]
    one = _singular(word)
    if one == word and not every and not (count and word in ("sheep", "fish", "deer", *_IN_PAIRS)):
        return Part(text, 1)
    return Part("the " + re.sub(rf"\b{re.escape(word)}\b", one, bare, count=1), count)


def _is_a_place(words: str) -> bool:
    return bool(positions.read(f"{words}thing").cues) and " of " not in f" {words}"


def _singular(word: str) -> str:
    if word in _IRREGULAR or word == "ones":
        return _IRREGULAR.get(word, "one")
    if not word.endswith("s") or word.endswith(("ss", "us", "is")) or word in _IN_PAIRS:
        return word
    known = (own for own in (word[:-1], str(singularize(word))) if nouns.is_known(own))
    one = next(known, word)
    return word if nouns.is_body_part(one) else one
