"""Facts from the aspects of a user: a question about each crop, and its answer's words."""

from collections.abc import Sequence

from deixis.core.aspects import CustomAspect
from deixis.facts.table import FactTable
from deixis.facts.visibility import is_visible
from deixis.language import nouns
from deixis.language.statements import Fact, Kind, Slot, Test
from deixis.models.protocol import Turn
from deixis.speaker.propose import answers, best_of, short_answer


def applies(aspect: CustomAspect, noun: str) -> bool:
    named = (nouns.named_by(nouns.spoken(name) or name, noun) for name in aspect.classes)
    return not aspect.classes or any(named)


def propose(
    aspect: CustomAspect, table: FactTable, noun: str, targets: Sequence[int]
) -> dict[int, Fact]:
    question, stem, required = (
        text.replace("{noun}", noun)
        for text in (aspect.question, aspect.answer, aspect.requires or "")
    )
    one, every = nouns.with_article(noun), tuple(answer for answer, _ in aspect.choices)

    def fact(value: str, said: tuple[str, ...]) -> Fact:
        parts = (part.replace("{value}", value).strip() for part in aspect.phrase.split("{noun}"))
        words = tuple(own for own in zip((Slot.QUALITY, Slot.DETAIL), parts, strict=True) if own[1])
        test = Test(noun, one, "", question, stem, said, every or said)
        return Fact(Kind.CHOICE if every else Kind.ANSWER, words, (aspect.name,), test)

    seen = [n for n in targets if is_visible(table.regions[n]) and applies(aspect, noun)]
    if required:
        gate = Fact(Kind.CHOICE, (), test=Test(noun, one, required, "", "", ()))
        table.settle((gate, index) for index in seen)
        seen = [index for index in seen if table.chances(gate)[index] >= 1 / 2]
    if not every:
        given = map(short_answer, answers(table, [(n, Turn(question, stem)) for n in seen]))
        return {n: fact(a, (a,)) for n, a in zip(seen, given, strict=True) if a not in ("", noun)}
    values = dict.fromkeys(words for _, words in aspect.choices if words not in ("", noun))
    facts = [fact(v, tuple(a for a, words in aspect.choices if words == v)) for v in values]
    table.settle((own, index) for index in seen for own in facts)
    return best_of(table, facts, seen) if facts else {}
