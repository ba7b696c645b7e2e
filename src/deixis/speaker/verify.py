"""The facts that are true of a group's targets, each tested on the rivals too."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from deixis.core.aspects import Aspect
from deixis.core.errors import Refusal
from deixis.core.regions import Region
from deixis.core.speaker_options import SpeakerOptions
from deixis.facts import confidence
from deixis.facts.geometry import Floats
from deixis.facts.table import Cell
from deixis.imaging.colors import COLORS
from deixis.language import nouns, statements
from deixis.language.statements import Fact, Kind, Slot
from deixis.speaker import custom, propose
from deixis.speaker.choose import Chooser, Claim
from deixis.speaker.group import Group

# The model tests a fact on so many rivals: those that the dual encoder finds likeliest to have it.
# Its work on a picture therefore grows with the boxes, and not with their square.
_RIVALS = 5
# A reader looks for details on a rival with this share of the object's area, and the less on one
# that is smaller.
NOTICED = 0.2
# Below this quick chance, the model hardly ever makes a fact sure enough to be said.
_HOPE = 0.15
# A rival that fits with less than this chance is not worth asking about.
_FAINT = 0.05
_NEUTRAL = {"black", "white", "gray", "silver"}


def claims(
    group: Group,
    targets: Sequence[Region],
    wanted: Sequence[str] | None,
    options: SpeakerOptions,
    suggested: Mapping[Region, Sequence[Fact]] | None = None,
) -> dict[Region, list[Claim]]:
    """`wanted` are the aspects that are asked for. None asks for whatever rules a rival out.

    `suggested` are the facts of a model that surveys the picture. Others are asked crop by crop.
    """
    found: dict[Region, list[Claim]] = {target: [] for target in targets}
    if wanted is not None and {*wanted} == {Aspect.LOCATION}:  # It runs no model.
        return found
    table = group.table
    shown = [n for n in table.shown if group.members[n] in found]
    if suggested is None:
        least_area = 0 if wanted else (table.profile.least_side * options.least) ** 2
        large = [n for n in shown if group.members[n].box.area >= least_area]
        asked = large if wanted else _promising(group, large, options.least)
        cells = list(_by_crops(group, large, asked, wanted, options))
    else:
        asked, cells = shown, [(f, n) for n in shown for f in suggested.get(group.members[n], ())]
    for aspect in options.custom:
        if aspect.name in (wanted or ()) or (wanted is None and len(group.members) > 1):
            own = custom.propose(aspect, table, group.noun, shown)
            cells += [(fact, index) for index, fact in own.items()]
    cells = list(dict.fromkeys(cells))
    if wanted is None and len(group.members) > 1:
        # What is said of every member tells none apart, and is not worth the model's time.
        counts = Counter(fact for fact, _ in cells if not fact.fills(Slot.NOUN))
        cells = [cell for cell in cells if counts[cell[0]] < len(group.members)]
    cells = [cell for cell in cells if not is_barred(group, cell[0])]
    table.settle((fact, n) for fact, n in cells if n in asked and table.chances(fact)[n] >= _HOPE)

    def at_best(fact: Fact, index: int) -> float:
        """The confidence that it would give if it fitted no rival."""
        about = confidence.signals(
            table.chances(fact)[index], [fact.kind], group.members[index].box
        )
        return confidence.of(table.profile, about)

    cells = [cell for cell in cells if at_best(*cell) >= options.least]

    def doubtful(fact: Fact, index: int) -> list[Cell]:
        """None where so many others may have the fact that it is lost whatever the model says."""
        chances = _fits(group, fact, index)
        order = np.argsort(-chances, kind="stable")
        lost = chances[order[_RIVALS:]].sum() > 1 / 2
        return [] if lost else [(fact, n) for n in order[:_RIVALS].tolist() if chances[n] >= _FAINT]

    table.settle([cell for fact, n in cells if n in asked for cell in doubtful(fact, n)])
    for fact, n in cells:
        claim = Claim(fact, float(table.chances(fact)[n]), np.delete(_fits(group, fact, n), n))
        found[group.members[n]].append(claim)
    return found


def _fits(group: Group, fact: Fact, index: int) -> Floats:
    """The chance that a reader who looks for one member finds the fact on each of the others."""
    areas = np.array([np.inf if own.crowd else own.box.area for own in group.members])
    noticed = 1 if fact.kind is Kind.PERSON else np.minimum(areas / areas[index] / NOTICED, 1)
    return np.where(np.arange(len(areas)) == index, 0, group.table.chances(fact) * noticed)


def _promising(group: Group, targets: Sequence[int], least: float) -> list[int]:
    """The targets that are worth the model's time.

    A small model is seldom sure of what the dual encoder has seen no sign of. Colors are the best
    such sign, and other facts serve where no color may be said. Half the sign is enough for an
    object that its box alone does not single out.
    """
    table = group.table
    found = propose.promising(table, group.subject, targets)
    if not found or not (bar := table.profile.promise * least):
        return found
    signs = [own for own in propose.colors(group.subject) if not is_barred(group, own)]
    signs = signs or [own for own in propose.stock(group.subject) if not is_barred(group, own)]

    def is_promising(index: int) -> bool:
        alone = (table.chances(f)[index] * np.prod(1 - _fits(group, f, index)) for f in signs)
        if (best := max(alone, default=0)) >= bar or best < bar / 2:
            return bool(best >= bar)
        return not Chooser(group, group.members[index], [], least).fewest()

    return [*filter(is_promising, found)]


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


def _by_crops(
    group: Group,
    shown: Sequence[int],
    asked: Sequence[int],
    wanted: Sequence[str] | None,
    options: SpeakerOptions,
) -> Iterator[Cell]:
    """Of the targets that are `shown`, the model is spent on those that are `asked` about."""
    table = group.table
    if shown and group.noun == "person" and not options.class_names:
        people = [statements.person(word) for word in statements.PEOPLE if word != "child"]
        for index, fact in propose.best_of(table, people, shown).items():
            yield fact, index
            if fact.text in ("boy", "girl", "baby"):
                yield statements.person("child"), index
    if len(group.members) > 1 and (others := [index for index in shown if index not in asked]):
        likeliest = propose.best_of(table, propose.colors(group.subject), others)
        yield from ((fact, index) for index, fact in likeliest.items())
    for index, facts in propose.propose(table, group.subject, asked, wanted).items():
        if nouns.is_person(group.noun) and (wanted is None or Aspect.ACTION in wanted):
            facts += propose.held(group.members[index], group.scene)
        yield from ((fact, index) for fact in facts)


def is_barred(group: Group, fact: Fact) -> bool:
    if not (colors := {*(fact.test.colors if fact.test else ())}):
        return False
    in_the_name = fact.kind is Kind.COLOR and colors & {*group.noun.split()}
    return bool(_no_color(group) or in_the_name or (colors & _NEUTRAL and group.mostly_grey))
