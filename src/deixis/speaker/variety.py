"""Whether facts, or whole phrases, say the same thing twice."""

import re
from collections.abc import Sequence
from itertools import product

from deixis.language.statements import BY_BOXES, Fact, Kind

_PLAIN = re.compile(r"\b(an?|the|in|on|at|of|to|with|wearing|and|that|who|is|far)\b|most\b")


def go_together(first: Fact, second: Fact) -> bool:
    """ "The red white cup" and "the man in red in a red shirt" are not what people say."""
    slots = [{slot for slot, _ in fact.words} for fact in (first, second)]
    return not slots[0] & slots[1] and not _words(first) & _words(second)


def clash(first: Sequence[Fact], second: Sequence[Fact]) -> bool:
    """The same phrase twice, or both "the green bird" and "the yellow bird"."""
    colors = [{fact for fact in own if fact.kind is Kind.COLOR} for own in (first, second)]
    return first == second or (all(colors) and colors[0] != colors[1])


def alike(first: Sequence[Fact], second: Sequence[Fact]) -> bool:
    """Two phrases may share a place if they differ in looks."""
    looks = [[fact for fact in own if fact.kind not in BY_BOXES] for own in (first, second)]
    pairs = product(*looks) if any(looks) else product(first, second)
    return any(_words(a) <= _words(b) or _words(b) <= _words(a) for a, b in pairs)


def _words(fact: Fact) -> set[str]:
    return {*re.findall(r"\w+", _PLAIN.sub("", fact.text.lower().replace("center", "middle")))}
