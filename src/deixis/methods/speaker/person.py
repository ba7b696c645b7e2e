"""The noun for a person: man, woman, boy, girl or child, where the model is sure how they look."""

from deixis.core.records import Region
from deixis.methods.speaker.claims import Claim, Slot
from deixis.methods.speaker.group import Group

_ANSWERS = ("man", "woman", "boy", "girl")
# Each noun, the answers that speak for it, and those of a rival whom a reader might call so too.
_NOUNS = (
    ("man", ("man",), ("man", "boy")),
    ("woman", ("woman",), ("woman", "girl")),
    ("boy", ("boy",), ("man", "boy")),
    ("girl", ("girl",), ("woman", "girl")),
    ("child", ("boy", "girl"), ("boy", "girl")),
)
SURE = 0.9
RIVAL_BELIEF = 0.15


def find(group: Group) -> dict[Region, Claim]:
    if group.noun != "person":
        return {}
    beliefs = group.shares("Is this a man, a woman, a boy or a girl?", "This is a", _ANSWERS)
    beliefs = {member: beliefs[member] for member in group.clothed}

    def belief(member: Region, answers: tuple[str, ...]) -> float:
        return sum(beliefs[member][answer] for answer in answers)

    claims = {}
    for target in (t for t in group.targets if t in beliefs):
        for noun, own, alike in reversed(
            _NOUNS
        ):  # So that the first to hold is the one that stays.
            rivals = group.rivals(target)
            fits = [r for r in rivals if r not in beliefs or belief(r, alike) >= RIVAL_BELIEF]
            claim = Claim.of(Slot.NOUN, noun, belief(target, own), fits)
            if claim.belief >= SURE and not claim.also_fits & group.intruders(target):
                claims[target] = claim
    return claims
