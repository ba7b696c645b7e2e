"""Whether a box shows what a text says of it.

The listener's probabilities only compare boxes, so the best of them may still fit badly.
"""

from collections.abc import Iterable
from typing import NamedTuple

from deixis.core.regions import Region
from deixis.facts import geometry
from deixis.facts.table import FactTable
from deixis.facts.visibility import is_blank, is_legible
from deixis.language import clauses, nouns, positions, statements
from deixis.language.statements import Fact, Kind

_LEEWAY = 4
# A box that begins this far from a side, as a share of the picture, is not on it.
_BEYOND = 0.4


class Weakest(NamedTuple):
    """The fact of a text that a box is least likely to have."""

    words: str | None
    chance: float


def head_of(text: str) -> str:
    return nouns.head_phrase(positions.read(text).subject)


def facts_about(text: str, region: Region) -> list[Fact]:
    """What the text says of the region, beyond its place and what its label vouches for."""
    name = nouns.spoken(region.name)
    facts = clauses.facts_of(positions.read(text).subject, name or "thing")
    return [f for f in facts if f.kind is not Kind.NOUN or not (name and _vouches(name, f.text))]


def as_a_whole(text: str) -> Fact:
    return statements.as_written("thing", text)


def all_about(text: str, regions: Iterable[Region]) -> list[Fact]:
    """What `weakest` may ask a model that surveys the picture."""
    named = {region.name: region for region in regions}.values()
    return [as_a_whole(text), *(fact for own in named for fact in facts_about(text, own))]


def weakest(table: FactTable, text: str, index: int) -> Weakest:
    region = table.regions[index]
    if is_blank(table.scorer.image, region.box):
        return Weakest(nouns.bare_noun(positions.read(text).subject) or text, 0)
    if len(table.regions) == 1 and (side := _wrong_side(table, text)):
        return Weakest(side, 0)
    facts = [own for own in facts_about(text, region) if own.kind in table.profile.facts]
    if table.scorer.survey and is_legible(region):
        # It reads the text better than rules can, so the facts only name what fails.
        worst = min(facts, key=lambda own: table.chances(own)[index], default=None)
        named = worst and table.chances(worst)[index] < table.profile.absent
        words = (worst.color or worst.text) if worst and named else text
        return Weakest(words, float(table.chances(as_a_whole(text))[index]))
    if not facts or not is_legible(region):  # On a speck, nothing is seen to fail.
        return Weakest(None, 1)

    def chance(fact: Fact) -> float:
        return given_leeway(fact.kind, table.chances(fact)[index])

    table.settle((fact, index) for fact in facts if chance(fact) < table.profile.safe)
    least = min(facts, key=chance)
    return Weakest(least.color or least.text, chance(least))


def _wrong_side(table: FactTable, text: str) -> str | None:
    """Without a rival, "on the left" can only be about the picture."""
    for cue in positions.read(text).cues:
        if cue.direction in geometry.SIDES:
            span = geometry.span_of(table.regions[0], table.scorer.image.size, cue.direction)
            if span.centre >= 1 - geometry.OUTER and span.near >= _BEYOND:
                return str(cue.direction)
    return None


def given_leeway(kind: str, chance: float) -> float:
    """What a thing does or has, and where it is, may show only outside its box."""
    beyond = kind in (Kind.ACTION, Kind.DETAIL, Kind.SETTING)
    return float(min(_LEEWAY * chance, 1) if beyond else chance)


def failing(table: FactTable, text: str, index: int) -> str | None:
    """The words for the fact that the region lacks, if it lacks one."""
    words, chance = weakest(table, text, index)
    return words if chance < table.profile.absent else None


def _vouches(name: str, noun: str) -> bool:
    """The label "sports ball" says that it is a ball, but not that it is a basketball."""
    same = nouns.is_person(noun) or name.replace(" ", "").endswith(noun.split()[-1])
    return same and nouns.named_by(noun, name)
