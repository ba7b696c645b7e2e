"""The facts that are true of a group's targets, each tested on the rivals too."""

from collections.abc import Iterator, Sequence

import numpy as np

from deixis.core.aspects import Aspect
from deixis.core.errors import Refusal
from deixis.core.regions import Region
from deixis.core.speaker_options import SpeakerOptions
from deixis.imaging.colors import COLORS
from deixis.language import nouns, statements
from deixis.language.statements import Fact, Kind, Slot
from deixis.speaker import custom, propose
from deixis.speaker.choose import Claim
from deixis.speaker.group import Group

# The model tests a fact on so many rivals: those that the dual encoder finds likeliest to have it.
# Its work on a picture therefore grows with the boxes, and not with their square.
_RIVALS = 5
_NEUTRAL = {"black", "white", "gray", "silver"}


def claims(
    group: Group, targets: Sequence[Region], wanted: Sequence[str] | None, options: SpeakerOptions
) -> dict[Region, list[Claim]]:
    """`wanted` are the aspects that are asked for. None asks for whatever rules a rival out."""
    table, indices = group.table, [group.members.index(target) for target in targets]
    proposed: dict[int, list[Fact]] = {index: [] for index in indices}
    for index, fact in _proposals(group, indices, wanted, options):
        if fact not in proposed[index] and not _is_barred(group, fact):
            proposed[index].append(fact)
    if wanted is None and len(proposed) == len(group.members) > 1:
        # What is said of every member tells none apart, and is not worth the model's time.
        shared = set.intersection(
            *({f for f in own if not f.fills(Slot.NOUN)} for own in proposed.values())
        )
        proposed = {n: [f for f in own if f not in shared] for n, own in proposed.items()}
    table.settle((fact, index) for index, own in proposed.items() for fact in own)
    least = min(options.least, 1 / 2)
    true = {n: [f for f in own if table.chances(f)[n] >= least] for n, own in proposed.items()}

    def likeliest(fact: Fact, index: int) -> list[int]:
        order = np.argsort(-table.chances(fact), kind="stable")[: _RIVALS + 1].tolist()
        return [other for other in order if other != index][:_RIVALS]

    table.settle([(f, r) for n, own in true.items() for f in own for r in likeliest(f, n)])
    return {
        group.members[n]: [
            Claim(fact, float(table.chances(fact)[n]), np.delete(table.chances(fact), n))
            for fact in own
        ]
        for n, own in true.items()
    }


def refusal(group: Group, aspect: str, options: SpeakerOptions) -> Refusal | None:
    """Why an aspect is not said of any of the group."""
    if aspect == Aspect.ACTION and not nouns.can_act(group.noun):
        return Refusal("only people and animals are described by action")
    if any(own.name == aspect and not custom.applies(own, group.noun) for own in options.custom):
        return Refusal(f"{aspect} is not asked of this class")
    return _no_color(group) if aspect == Aspect.COLOR else None


def _no_color(group: Group) -> Refusal | None:
    if group.colorless:
        return Refusal("the picture has no colors")
    if nouns.is_body_part(group.noun):
        return Refusal("its color may be that of skin")
    if {*COLORS} & {*group.noun.split()[:-1]}:
        return Refusal("its name already tells a color")
    return None


def _proposals(
    group: Group, indices: Sequence[int], wanted: Sequence[str] | None, options: SpeakerOptions
) -> Iterator[tuple[int, Fact]]:
    if wanted is not None and {*wanted} == {Aspect.LOCATION}:  # It runs no model.
        return
    table = group.table
    indices = [index for index in indices if index in table.shown]
    if group.noun == "person" and not options.class_names:
        people = [statements.person(word) for word in statements.PEOPLE if word != "child"]
        for index, fact in propose.best_of(table, people, indices).items():
            yield index, fact
            if fact.text in ("boy", "girl", "baby"):
                yield index, statements.person("child")
    if wanted is None and len(group.members) == 1:
        return
    for index, facts in propose.propose(table, group.subject, indices, wanted).items():
        yield from ((index, fact) for fact in facts)
    if nouns.is_person(group.noun) and (wanted is None or Aspect.ACTION in wanted):
        yield from (
            (n, fact) for n in indices for fact in propose.held(group.members[n], group.scene)
        )
    for aspect in options.custom:
        if wanted is None or aspect.name in wanted:
            yield from custom.propose(aspect, table, group.noun, indices).items()


def _is_barred(group: Group, fact: Fact) -> bool:
    if not (colors := {*(fact.test.colors if fact.test else ())}):
        return False
    in_the_name = fact.kind is Kind.COLOR and colors & {*group.noun.split()}
    return bool(_no_color(group) or in_the_name or (colors & _NEUTRAL and group.mostly_grey))
