"""Facts that a strong model proposes for all of a picture's objects at once, in its own words."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pydantic import BaseModel

from deixis.core.aspects import Aspect
from deixis.core.regions import Region
from deixis.core.speaker_options import SpeakerOptions
from deixis.facts.survey import Survey
from deixis.language import clauses, nouns, positions, statements
from deixis.language.statements import Fact, Kind, Slot
from deixis.language.tagger import aspects_of
from deixis.listener.absence import head_of
from deixis.models.served import structured
from deixis.models.served.chat import Request
from deixis.speaker.group import Group
from deixis.speaker.wording import leaks

MOST_FACTS = 4
MOST_TARGETS = 36
"""Of one noun, the largest first. Each fact is tested on every rival, which bounds the requests."""

_KINDS = {
    Kind.COLOR: (Slot.COLOR, 'before the noun, not for people: "red", "black and white"'),
    Kind.MATERIAL: (Slot.QUALITY, 'before the noun: "wooden"'),
    Kind.QUALITY: (Slot.QUALITY, 'a pattern, state or type, before the noun: "striped", "empty"'),
    Kind.OUTLINE: (Slot.OUTLINE, 'before the noun: "round"'),
    Kind.CLOTHING: (Slot.CLOTHING, '"in a red jacket", "wearing sunglasses"'),
    Kind.DETAIL: (Slot.DETAIL, 'a part, a marking or the contents: "with a black sunroof"'),
    Kind.TEXT: (Slot.ACTIVITY, 'writing that is plainly legible: "that says Exit"'),
    Kind.ACTION: (Slot.ACTIVITY, '"holding a bottle", "lying down"'),
    Kind.OWNER: (Slot.RELATION, '"worn by the man in beige", "held by the girl"'),
    Kind.SETTING: (Slot.RELATION, 'what it is on, in or touching: "on the blue plate"'),
}
_OF_ASPECT = {
    Aspect.COLOR: (Kind.COLOR, Kind.CLOTHING),
    Aspect.ACTION: (Kind.ACTION,),
    Aspect.SHAPE: (Kind.OUTLINE,),
}
_INSTRUCTIONS = f"""{structured.MARKS}

For each object below, give up to {MOST_FACTS} different facts that {{purpose}}. A fact is a few \
everyday words that go with the noun, as a person would say them, and says one thing. Give only \
what you plainly see, and give none rather than guess. Its kind is one of these:
{{kinds}}
In a fact, never speak of a place in the picture (left, right, top, middle, front, background), \
of size or rank among the others, of the outlines, or of anyone's skin, ethnicity or name.
Where the noun is "person" and it is plain to see, set "called" to man, woman, boy, girl, child \
or baby. Otherwise leave it empty.
As its "expression", write one short phrase with its noun that leads a viewer who sees no outlines \
to it and to nothing else. Here alone, use its place or its neighbours if its looks are not enough.

Reply with JSON alone, with every object, in this form:
"""
_FORM = '{"objects": [{"number": 1, "called": "", "facts": [{"kind": "...", "words": "..."}], '
_FORM += '"expression": "the ..."}]}'
_TELLING = (
    "tell it from everything else in the picture that its noun names, outlined or not. Look for "
    "facts that are true of it alone, of its own looks before its setting. Failing that, give "
    "those that rule out most of the others, since two can be joined. Each must still be true "
    "and clear to a viewer who sees only the picture"
)
_SHARED = 2
_ALSO = {
    "several": f"After an object's facts, add up to {_SHARED} more that it shares with some of the "
    "others of its noun, but not with all. Use the same words for all that share one.",
    "none": 'Give each object a field "false" too: a list with an entry for each of its facts, in '
    "their order. It has that fact's form with one word changed, is as likely in such a scene, and "
    'is plainly false of everything that the noun names: "holding a cup" for "holding a bottle".',
}
_ASKED_FOR = "describe it by {}, best of all those that nothing else that its noun names shares"
_AFTER_THE_NOUN = re.compile(
    r"(partly |half |mostly )?"
    r"(hidden|with|without|in|on|at|by|of|under|inside|behind|beside|near|next|against|between|over|above"
    r"|below|beneath|atop|among|along|that|whose|who|worn|held|cut|\w+ing|\w+ed)\b"
)
_PREPOSITION = re.compile(r"(with|without|in|on|wearing|that|made)\b")
_OF_THE_MARKS = re.compile(r"\b(outlined?|close-?ups?|(object|box) #?\d+)\b")
_OF_A_PLACE = re.compile(r"\b(left|right|(left|right|top|bottom)most|(fore|back)ground)\b")
_LONGEST_PHRASE = 24
_MOST_WORDS, _MOST_BEFORE = 10, 4


class Suggested(NamedTuple):
    facts: dict[Region, list[Fact]]
    phrases: dict[Region, Fact]
    """A whole expression, for where the facts do not do the job."""
    instead: dict[Fact, Fact]
    """For negatives: a fact of the same form that the model takes to be false of every rival."""


class _Fact(BaseModel):
    kind: str
    words: str


class _Object(BaseModel):
    number: int
    called: str = ""
    facts: list[_Fact]
    expression: str = ""
    false: list[str] = []


class _Objects(BaseModel):
    objects: list[_Object]


def suggest(
    survey: Survey, groups: Sequence[Group], wanted: Sequence[str] | None, options: SpeakerOptions
) -> Suggested:
    """`wanted` are the aspects that are asked for. None asks for whatever rules a rival out."""
    class_names, found = options.class_names, Suggested({}, {}, {})
    asked = {
        target: group
        for group in groups
        if wanted or len(group.members) > 1 or (group.noun == "person" and not class_names)
        for target in _largest(group)
    }
    if not asked or (wanted and not {*wanted} & {*_OF_ASPECT}):
        return found
    involved = list(dict.fromkeys(asked.values()))
    outlined = [own.box for group in involved for own in group.members if not own.crowd]
    requests, subjects = [], []
    schema = structured.schema_of(_Objects, without=() if "none" in options.targets else ("false",))
    for picture, numbers in survey.sheets((own.box for own in asked), outlined):
        # Two objects may share one box, and so one number in the picture.
        own = {numbers[target.box]: target for target in asked if target.box in numbers}
        data = [{"number": n, "noun": asked[own[n]].noun} for n in sorted(own)]
        prompt = structured.prompt(_instructions(wanted, options.targets), data)
        requests.append(Request(picture, prompt, 100 + 300 * len(own), schema=schema))
        subjects.append(own)
    replies = survey.engine.ask(requests, lambda _, reply: structured.parsed(_Objects, reply.text))
    for own, reply in zip(subjects, replies, strict=True):
        for said in (said for said in reply.objects if said.number in own):
            group = asked[target := own[said.number]]
            most = MOST_FACTS + _SHARED * ("several" in options.targets)
            needed = said.facts[:most] if wanted or len(group.members) > 1 else []
            read = [as_fact(group.noun, fact.kind, fact.words) for fact in needed]
            for given, true, words in zip(needed, read, said.false, strict=False):
                if true and (false := as_fact(group.noun, given.kind, words)):
                    found.instead[true] = false
            facts = [f for f in read if f and not (class_names and clauses.names_sex(f.text))]
            called = said.called.lower().strip()
            if group.noun == "person" and not class_names and called in statements.PEOPLE:
                facts.append(statements.person(called))
            found.facts[target] = facts
            whole = as_phrase(group.noun, said.expression) if len(group.members) > 1 else None
            if whole and not wanted and not (class_names and clauses.names_sex(whole.text)):
                found.phrases[target] = whole
    return found


def as_phrase(noun: str, text: str) -> Fact | None:
    """None unless it names the object by its noun, so that its rivals are that noun's."""
    words = nouns.without_article(" ".join(text.split()).strip(" ."))
    lower = words.lower()
    named = nouns.kinds(noun) & nouns.kinds(head_of(lower) or "thing") or noun in head_of(lower)
    barred = leaks(lower) or clauses.names_skin(lower) or _OF_THE_MARKS.search(lower)
    if not named or barred or not words.isprintable() or len(words.split()) > _LONGEST_PHRASE:
        return None
    own = statements.as_written(noun, f"the {words}")
    return replace(own, kind=Kind.PHRASE, words=((Slot.NOUN, words),), aspects=aspects_of(lower))


def as_fact(noun: str, kind: str, words: str) -> Fact | None:
    """None for words that no expression may hold, or that would not read well with the noun."""
    words = " ".join(words.split()).strip(" .,")
    words = re.sub(rf"(?i)^(the |an? )?{re.escape(noun)} ", "", words)
    words, kind = words[:1].lower() + words[1:], kind.lower().strip()
    if kind not in _KINDS or not words.isprintable() or not 0 < len(words.split()) <= _MOST_WORDS:
        return None
    own, lower = Kind(kind), words.lower()
    slot, colors = _KINDS[own][0], tuple(clauses.colors_in(words))
    if slot < Slot.NOUN and _PREPOSITION.match(lower):
        own, slot = Kind.DETAIL, Slot.DETAIL
    if slot < Slot.NOUN:
        usable = len(words.split()) <= _MOST_BEFORE and not f" {lower}".endswith(f" {noun}")
    else:
        usable = bool(_AFTER_THE_NOUN.match(lower))
    parts: tuple[tuple[Slot, str], ...] = ((slot, words),)
    if own is Kind.ACTION and " " not in words:
        parts = statements.action("person" if nouns.is_person(noun) else noun, words).words
    text = statements.phrase(noun, [Fact(own, parts)])
    of_skin = clauses.names_skin(text.lower()) or (own is Kind.COLOR and nouns.is_person(noun))
    placed = _OF_THE_MARKS.search(lower) or _OF_A_PLACE.search(lower) or positions.read(text).cues
    if not usable or of_skin or placed or leaks(text):
        return None
    aspects = [Aspect.COLOR] * bool(colors or own is Kind.COLOR)
    aspects += {Kind.ACTION: [Aspect.ACTION], Kind.SETTING: [Aspect.LOCATION]}.get(own, [])
    aspects += [Aspect.SHAPE] * (own is Kind.OUTLINE)
    caption = nouns.with_article(nouns.without_article(text)) if slot < Slot.NOUN else None
    caption = caption or f"{nouns.with_article(noun)}{text.removeprefix(f'the {noun}')}"
    test = replace(statements.whole(noun, text, text, colors), caption=caption)
    own = Kind.CLOTHING_COLOR if own is Kind.CLOTHING and colors else own
    return Fact(own, parts, tuple(aspects), test)


def _largest(group: Group) -> list[Region]:
    shown = {group.members[index] for index in group.table.shown}
    targets = [target for target in group.targets if target in shown]
    return sorted(targets, key=lambda own: -own.box.area)[:MOST_TARGETS]


def _instructions(wanted: Sequence[str] | None, targets: Sequence[str]) -> str:
    aspects = [own for own in _OF_ASPECT if own in (wanted or ())]
    kinds = [kind for aspect in aspects for kind in _OF_ASPECT[aspect]] or _KINDS
    return (
        _INSTRUCTIONS.format(
            purpose=_ASKED_FOR.format(" and by ".join(aspects)) if aspects else _TELLING,
            kinds="\n".join(f"- {kind}: {_KINDS[kind][1]}" for kind in kinds),
        )
        + _FORM
        + "".join(f"\n\n{_ALSO[own]}" for own in targets if own in _ALSO)
    )
