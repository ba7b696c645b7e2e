"""Facts that may be true of an object. The table says later which are."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from deixis.core.aspects import Aspect
from deixis.core.regions import Region
from deixis.facts.table import FactTable
from deixis.facts.visibility import is_visible
from deixis.imaging.colors import COLORS
from deixis.language import clauses, nouns, statements
from deixis.language.lexicon import MATERIALS, VAGUE
from deixis.language.statements import Fact, Kind
from deixis.models.protocol import Decoding, Turn
from deixis.speaker.relations import may_have
from deixis.speaker.wording import leaks

_DECODING = Decoding(max_tokens=14, stop="\n")
_FROM_STOCK = 2
_MANY = 5
_LEAD = 0.15
_WORN = "wearing glasses, wearing sunglasses, in a hat, in a cap, in a helmet, wearing a tie, "
_WORN += "wearing a scarf, wearing a backpack, in shorts, in jeans, in a suit, in a dress, "
_WORN += "in a striped shirt, in a plaid shirt, with a beard, with long hair, with blond hair, "
_WORN += "with gray hair, smiling, sitting, standing"
_QUALITIES = "striped", "floral", "empty", "open", "closed", "sliced", "wooden", "metal", "glass"
_TOPS = {
    "shirt",
    "t-shirt",
    "top",
    "jacket",
    "coat",
    "sweater",
    "hoodie",
    "dress",
    "suit",
    "jersey",
}
_KINDS: dict[str, tuple[Kind, ...]] = {
    Aspect.COLOR: (Kind.COLOR, Kind.CLOTHING_COLOR),
    Aspect.ACTION: (Kind.ACTION,),
}
_NO_ANSWER = re.compile(r"(no|not|none|nothing|unknown|unanswerable)\b", re.IGNORECASE)


class Question(NamedTuple):
    turn: Turn
    read: Callable[[str], Sequence[Fact]]
    kind: Kind
    """Of the facts that it asks for."""


def propose(
    table: FactTable, name: str, targets: Sequence[int], wanted: Sequence[str] | None
) -> dict[int, list[Fact]]:
    """The model's own words, and stock facts that the dual encoder picks.

    `wanted` are the aspects that are asked for. None asks for facts of every kind.
    """
    found: dict[int, list[Fact]] = {index: [] for index in targets}
    if not targets:
        return found
    seen = [index for index in targets if is_visible(table.regions[index])]
    kinds = {*table.profile.facts}
    if wanted is not None:
        kinds &= {kind for aspect in wanted for kind in _KINDS.get(aspect, ())}
    questions = [question for question in _questions(name) if question.kind in kinds]
    asked = [(index, question) for index in seen for question in questions]
    if Kind.TEXT in kinds and not nouns.can_act(name) and seen:
        one = nouns.with_article(name)
        written, bare = table.signals.fit([f"{one} with writing on it", one], seen)
        asked += [(n, _writing(name)) for n, yes in zip(seen, written > bare, strict=True) if yes]
    for (index, question), answer in zip(
        asked, answers(table, [(n, q.turn) for n, q in asked]), strict=True
    ):
        found[index] += question.read(answer)
    if wanted is None or Aspect.COLOR in wanted:
        for index, fact in best_of(table, colors(name), targets).items():
            found[index].append(fact)
    if wanted and Aspect.SHAPE in wanted and not nouns.can_act(name):
        outlines = [statements.outline(name, word) for word in statements.OUTLINES]
        for index, fact in best_of(table, outlines, targets).items():
            found[index].append(fact)
    common = [fact for fact in stock(name) if fact.kind in kinds and wanted is None]
    for index, fact in _telling(table, common, seen):
        found[index].append(fact)
    return {index: list(dict.fromkeys(own)) for index, own in found.items()}


def promising(table: FactTable, name: str, targets: Sequence[int]) -> list[int]:
    """The targets that are worth the model's time.

    What has no rival needs no fact. Among many rivals a fact seldom fits only one. Of those, the
    largest is worth it, and each that the dual encoder finds clearly the likeliest to have some
    color.
    """
    if len(table.regions) == 1 or not targets:
        return []
    if len(table.shown) <= _MANY:
        return list(targets)
    found = {max(targets, key=lambda index: table.regions[index].box.area, default=None)}
    for row in map(table.chances, colors(name)):
        second, first = np.sort(row)[-2:]
        found |= {int(row.argmax())} if first >= max(1 / 2, second + _LEAD) else set()
    return [index for index in targets if index in found]


def held(person: Region, scene: Sequence[Region]) -> list[Fact]:
    """Guesses from the largest of the small boxes that lie within a person's."""
    things = [r for r in scene if r.noun and not r.crowd and may_have(person, r)]
    names = (str(own.label) for own in sorted(things, key=lambda own: -own.box.area))
    return [statements.having(n) for n in dict.fromkeys(names) if not nouns.is_person(n)][:2]


def answers(table: FactTable, asked: Sequence[tuple[int, Turn]]) -> list[str]:
    if not asked:
        return []
    views = table.signals.views([index for index, _ in asked])
    requests = [(view, turn) for view, (_, turn) in zip(views, asked, strict=True)]
    return table.scorer.rough.engine.generate(requests, _DECODING)


def best_of(table: FactTable, facts: Sequence[Fact], targets: Sequence[int]) -> dict[int, Fact]:
    """For each target, the likeliest of some alternatives."""
    best = np.array([table.chances(fact)[list(targets)] for fact in facts]).argmax(axis=0)
    return {index: facts[number] for index, number in zip(targets, best, strict=True)}


def _telling(
    table: FactTable, facts: Sequence[Fact], targets: Sequence[int]
) -> Iterator[tuple[int, Fact]]:
    """For each target, the few facts that suit it better than its noun, and than any rival."""
    if not facts or not targets or len(table.shown) < 2:
        return
    tests = [fact.test for fact in facts if fact.test]
    gains = np.array([table.signals.quick(test, table.shown)["likeness"] for test in tests])
    for index in targets:
        column = table.shown.index(index)
        leads = gains[:, column] - np.delete(gains, column, axis=1).max(axis=1).clip(0)
        yield from ((index, facts[n]) for n in np.argsort(-leads)[:_FROM_STOCK] if leads[n] > 0)


def colors(name: str) -> list[Fact]:
    if name == "person":
        return [statements.clothing(color, [color]) for color in COLORS]
    return [statements.color(name, color) for color in COLORS]


def stock(name: str) -> list[Fact]:
    if name == "person":
        return clauses.facts_in(_WORN, name)
    if nouns.can_act(name):
        return clauses.facts_in("standing, sitting, lying down, eating", name)
    outlines = [statements.outline(name, word) for word in statements.OUTLINES]
    return [*outlines, *(statements.quality(name, word) for word in _QUALITIES)]


def _questions(name: str) -> list[Question]:
    def after(lead: str) -> Callable[[str], Sequence[Fact]]:
        return lambda answer: clauses.facts_in(f"{lead} {clauses.complete(answer)}", name)

    def worn(answer: str) -> list[Fact]:
        facts = after("wearing")(answer)
        tops = (f.test for f in facts if f.test and f.text.split()[-1] in _TOPS)
        plain = [statements.clothing(t.colors[0], t.colors) for t in tops if len(t.colors) == 1]
        return [*facts, *plain[:1]]

    def colored(answer: str) -> list[Fact]:
        one = "|".join(COLORS)
        found = re.match(rf"(?:\w+ )??({one})(?: and ({one}))?\b", answer.replace("grey", "gray"))
        return (
            [statements.color(name, *dict.fromkeys(filter(None, found.groups())))] if found else []
        )

    def made_of(answer: str) -> list[Fact]:
        word = MATERIALS.get(re.split(r"[.,]| and\b", answer.lower())[0])
        return [statements.quality(name, word)] if word and word not in name else []

    def state(answer: str) -> list[Fact]:
        word = re.split(r"[.,]| and\b", answer.lower())[0]
        plain = nouns.is_adjective(word) and word not in VAGUE and word not in COLORS
        return [statements.quality(name, word)] if plain else []

    doing = Question(Turn(f"What is the {name} doing?", f"The {name} is"), after(""), Kind.ACTION)
    if name == "person":
        wearing = Turn("What is the person wearing?", "The person is wearing")
        having = Turn("Describe the person.", "The person has")
        return [
            Question(wearing, worn, Kind.CLOTHING_COLOR),
            doing,
            Question(having, after("with"), Kind.DETAIL),
        ]
    one = nouns.with_article(name).capitalize()
    found = [
        Question(Turn(f"What color is the {name}?", f"The {name} is"), colored, Kind.COLOR),
        Question(
            Turn(f"Describe the {name} in a few words.", f"{one} with"), after("with"), Kind.DETAIL
        ),
    ]
    if nouns.can_act(name):
        return [*found, doing]
    return [
        *found,
        Question(
            Turn(f"What is the {name} made of?", f"The {name} is made of"), made_of, Kind.MATERIAL
        ),
        Question(
            Turn(f"Describe the state of the {name} in one word.", f"The {name} is"),
            state,
            Kind.QUALITY,
        ),
    ]


def _writing(name: str) -> Question:
    def read(answer: str) -> list[Fact]:
        words = short_answer(answer)
        return [statements.writing(name, words)] if words and name not in words.lower() else []

    return Question(
        Turn(f"What is written on the {name}? Give a very brief answer."), read, Kind.TEXT
    )


def short_answer(answer: str) -> str:
    """Up to four words that are an answer, or else nothing."""
    words = re.split(r"[.,](?!\d)", answer)[0].strip("\"' ")
    usable = len(words.split()) <= 4 and not _NO_ANSWER.match(words) and '"' not in words
    return words if usable and not leaks(words) else ""
