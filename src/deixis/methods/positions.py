"""Words of place and size in a phrase: "on the left", "second from the top", "the biggest"."""

import re
from dataclasses import dataclass
from enum import StrEnum


class Direction(StrEnum):
    LEFT = "left"
    RIGHT = "right"
    MIDDLE = "middle"
    TOP = "top"
    BOTTOM = "bottom"
    FRONT = "front"
    BACK = "back"
    LARGE = "large"
    SMALL = "small"


@dataclass(frozen=True)
class Cue:
    """The `rank`-th candidate, counted from `direction`."""

    direction: Direction
    rank: int = 1


@dataclass(frozen=True)
class Reading:
    cues: tuple[Cue, ...]
    rest: str
    """The phrase without its words of place: what the object looks like."""


ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")
_RANKS = {word: rank for rank, word in enumerate(ORDINALS, 1)} | {
    word: rank for rank, word in enumerate(("1st", "2nd", "3rd", "4th", "5th", "6th"), 1)
}
_PLACES = {
    Direction.LEFT: "left|leftmost",
    Direction.RIGHT: "right|rightmost",
    Direction.MIDDLE: "middle|center|centre|central",
    Direction.TOP: "top|topmost|upper|uppermost|highest",
    Direction.BOTTOM: "bottom|bottommost|lower|lowest",
    Direction.FRONT: "front|frontmost|foreground|forefront|closest|closer|nearest|nearer",
    Direction.BACK: "back|rear|background|distance|farthest|furthest|farther|further",
}
_SIZES = {
    Direction.LARGE: "big|bigger|biggest|large|larger|largest|tall|taller|tallest",
    Direction.SMALL: "small|smaller|smallest|little|tiny|shorter|shortest",
}
_WORD = "|".join(_PLACES.values())
_ORDINAL = "|".join(_RANKS)
_FRAME = r"(the )?(picture|pic|image|photo|photograph|frame|screen|scene|group|row|camera|viewer)"
_PLACE = re.compile(
    rf"\b((?P<ordinal>{_ORDINAL}) )?(?P<lead>(on|at|in|to|from|towards?) )?(the )?"
    r"((far|very|extreme|(?:far|fur)(?:thest|ther)( to the| on the)?) )?"
    rf"(?P<words>({_WORD})(([ -]| and )({_WORD}))*)([ -]?most)?([ -]hand(?= side| corner))?"
    rf"( (side|corner|edge|end|row))?( away)?( (of|to|from) ({_FRAME}|us|you|me))?\b"
)
# The same words, said of a part, a garment, a gaze or another object.
_BEFORE = re.compile(
    r"(\b(his|her|its|their|facing|faces|looking|looks|pointing|turned|turning|leaning|heading"
    r"|with|w)|['\u2019]s) $"
)
_AFTER = re.compile(
    r" (turned|aged|hand|handed|arm|shoulder|foot|leg|legs|paw|paws|ear|eye|wheel|pocket)\b"
)
_LANDMARK = re.compile(r" (of|to|from)\b")
_EXACTLY = re.compile(r" (next|behind|beside|above|below|under|by|in front)\b")
_LATER_PHRASE = re.compile(r"\b(in|on|at|with|w|of|by|near|behind|to|under|and|that|\w{3,}ing) ")


def read(text: str) -> Reading:
    """Split a phrase into cues that geometry can check, and the rest.

    "The man on the left" has a cue. "The man raising his left arm" and "the man to the left of
    the bus" have none.
    """
    text = " ".join(text.lower().split()).rstrip(".!?")
    cues: list[Cue] = []

    def take(match: re.Match[str]) -> str:
        before, after = text[: match.start()], text[match.end() :]
        if _describes_something_else(match, before, after):
            return match[0]
        counted = re.search(rf"\b({_ORDINAL})\b", before) if match["lead"] == "from " else None
        rank = _RANKS.get(match["ordinal"] or (counted[1] if counted else ""), 1)
        for word in re.findall(r"\w+", match["words"]):
            cues.extend(
                Cue(way, rank) for way, words in _PLACES.items() if word in words.split("|")
            )
            rank = 1
        return ""

    rest = _PLACE.sub(take, text)
    if any(cue.rank > 1 for cue in cues):
        rest = re.sub(rf"\b({_ORDINAL})\b", "", rest, count=1)
    # Words of size stay in the rest, since the model can tell a little girl from a woman.
    first_phrase = _LATER_PHRASE.split(rest)[0]
    cues += [
        Cue(way) for way, words in _SIZES.items() if re.search(rf"\b({words})\b", first_phrase)
    ]
    return Reading(tuple(dict.fromkeys(cues)), " ".join(rest.split()).strip(" ,"))


def _describes_something_else(match: re.Match[str], before: str, after: str) -> bool:
    if _BEFORE.search(before) or _LANDMARK.match(after) or (before and _AFTER.match(after)):
        return True
    if match[0].startswith("back to ") or (match[0] == "right" and _EXACTLY.match(after)):
        return True
    later = bool(_LATER_PHRASE.search(before))
    if match["words"] in ("top", "back", "bottom") and later and "the " not in match[0]:
        return not match["lead"] or bool(re.search(r"\bwith\b", before))  # "Cherries on top".
    # "Behind the left horse" places the horse.
    return later and not match["lead"] and bool(re.match(r" (?!(in|on|with|\w+ing)\b)\w", after))
