"""Facts: short statements about an object, how each is put to a model, and how they are worded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum, StrEnum

from deixis.core.aspects import Aspect, Aspects
from deixis.imaging.colors import COLORS
from deixis.language import nouns
from deixis.language.lexicon import GARMENTS, MATERIALS

CAPTION_PROMPT = "Provide a one-sentence caption for the provided image."
STEM = "In this image we can see"


class Kind(StrEnum):
    """A profile says how far a model can be believed about each."""

    NOUN = "noun"
    PERSON = "person"
    COLOR = "color"
    CLOTHING = "clothing"
    CLOTHING_COLOR = "clothing color"
    DETAIL = "detail"
    ACTION = "action"
    OUTLINE = "outline"
    MATERIAL = "material"
    QUALITY = "quality"
    TEXT = "text"
    SETTING = "setting"
    PHRASE = "phrase"
    """A whole expression in a strong model's own words."""
    # From a user's aspect, with choices or without.
    CHOICE = "choice"
    ANSWER = "answer"
    # These follow from boxes.
    CLASS = "class"
    SIDE = "side"
    RANK = "rank"
    COUNT = "count"
    DEPTH = "depth"
    SIZE = "size"
    RELATION = "relation"
    OWNER = "owner"


BY_BOXES = Kind.SIDE, Kind.RANK, Kind.COUNT, Kind.DEPTH, Kind.SIZE, Kind.RELATION


class Slot(IntEnum):
    """Word order: the leftmost, larger, sleeping, round, red, wooden NOUN in blue, with a logo,
    on the left, in the foreground, eating, next to the dog."""

    ORDER = 0
    SIZE = 1
    PARTICIPLE = 2
    OUTLINE = 3
    COLOR = 4
    QUALITY = 5
    NOUN = 6
    CLOTHING = 7
    DETAIL = 8
    PLACE = 9
    DEPTH = 10
    ACTIVITY = 11
    RELATION = 12


@dataclass(frozen=True)
class Test:
    """How a fact is put to the models that look at an object."""

    noun: str
    caption: str
    """The object with the fact, as in "a red cup"."""
    question: str
    """To be answered with yes or no. Empty for none."""
    prompt: str
    stem: str
    answers: tuple[str, ...]
    """What may follow the stem if the fact is true."""
    choices: tuple[str, ...] = ()
    """All that may follow it, where the fact has alternatives. If these are only its answers, they
    compete with everything else that the model could say."""
    frame: str = ""
    """The caption for any of the choices, which takes the place of "{}"."""
    colors: tuple[str, ...] = ()

    @property
    def description(self) -> str:
        """For a model that reads any words. An aspect of a user's has no caption of its own."""
        if self.caption != nouns.with_article(self.noun) or self.answers == (self.noun,):
            return self.caption
        answer = " or ".join(f'"{own}"' for own in self.answers or ("yes",))
        return (
            f'{self.caption} for which the answer to "{self.prompt or self.question}" is {answer}'
        )


@dataclass(frozen=True)
class Fact:
    kind: Kind
    words: tuple[tuple[Slot, str], ...]
    aspects: Aspects = ()
    test: Test | None = None
    """None for a fact that follows from boxes."""

    @property
    def text(self) -> str:
        return " ".join(words for _, words in self.words)

    @property
    def color(self) -> str:
        """The color that it is about, if it is about one."""
        about = self.kind in (Kind.COLOR, Kind.CLOTHING_COLOR)
        return " and ".join(self.test.colors) if self.test and about else ""

    def fills(self, *slots: Slot) -> bool:
        return any(slot in slots for slot, _ in self.words)


def phrase(noun: str, facts: Iterable[Fact]) -> str:
    parts = [part for fact in facts for part in fact.words]
    if all(slot is not Slot.NOUN for slot, _ in parts):
        parts.append((Slot.NOUN, noun))
    return " ".join(["the", *(words for _, words in sorted(parts))])


PEOPLE = {
    "man": ("man",),
    "woman": ("woman",),
    "boy": ("boy",),
    "girl": ("girl",),
    "child": ("boy", "girl", "baby"),
    "baby": ("baby",),
}
SEXES = {"male": ("man", "boy"), "female": ("woman", "girl")}
OUTLINES = {
    "round": ("round", "oval"),
    "rectangular": ("rectangular", "square"),
    "triangular": ("triangular",),
}
# Names that people give to the same color.
_ALIKE = {"gray": ("silver",), "silver": ("gray",), "brown": ("tan",), "tan": ("brown",)}
_BEFORE_THE_NOUN = {"standing", "sitting", "walking", "running", "jumping", "kneeling", "flying"}
_BEFORE_THE_NOUN |= {"swimming", "sleeping", "grazing", "smiling"}


def by_boxes(kind: Kind, slot: Slot, words: str) -> Fact:
    return Fact(kind, ((slot, words),), (Aspect.SHAPE if kind is Kind.SIZE else Aspect.LOCATION,))


def noun(name: str) -> Fact:
    """That a box shows such a thing at all."""
    one = nouns.with_article(name)
    test = Test("thing", one, f"Is there {one} in the image?", CAPTION_PROMPT, STEM, (one,))
    return Fact(Kind.NOUN, ((Slot.NOUN, name),), test=test)


def person(word: str, like: str | None = None) -> Fact:
    """`word`, or else `like`, is one of `PEOPLE` or `SEXES`."""
    answers, every = (PEOPLE | SEXES)[like or word], ("man", "woman", "boy", "girl", "baby")
    one = f"a {answers[0] if like in SEXES else like or word}"
    test = Test("person", one, "", CAPTION_PROMPT, f"{STEM} a", answers, every, "a {}")
    return Fact(Kind.PERSON, ((Slot.NOUN, word),), test=test)


def color(name: str, *colors: str) -> Fact:
    words = " and ".join(colors)
    test = Test(
        name,
        nouns.with_article(f"{words} {name}"),
        f"Is the {name} {words}?",
        f"What color is the {name}?",
        f"The {name} is",
        *_among_colors(colors, f"a {{}} {name}"),
    )
    return Fact(Kind.COLOR, ((Slot.COLOR, words),), (Aspect.COLOR,), test)


def clothing(words: str, colors: Sequence[str] = (), item: str = "", lead: str = "in") -> Fact:
    """`words` is what is worn: "a red shirt", "glasses", or only "red"."""
    caption, question = f"a person wearing {words}", f"Is the person wearing {words}?"
    said = ((Slot.CLOTHING if lead == "in" else Slot.DETAIL, f"{lead} {words}"),)
    if not colors:
        worn = "What is the person wearing?", "The person is wearing", (words,)
        return Fact(Kind.CLOTHING, said, test=Test("person", caption, question, *worn))
    verb = "are" if item and nouns.with_article(item) == item else "is"
    asked = (
        f"What color {verb} the person's {item or 'top'}?",
        f"The {item or 'top'} {verb}",
        *_among_colors(colors, f"a person wearing {'a ' * (verb == 'is')}{{}} {item or 'top'}"),
    )
    return Fact(
        Kind.CLOTHING_COLOR, said, (Aspect.COLOR,), Test("person", caption, question, *asked)
    )


def detail(name: str, words: str, colors: Sequence[str] = ()) -> Fact:
    """A part, or what the object holds or contains."""
    one = nouns.with_article(name)
    asked = f"Describe the {name} in a few words.", f"{one.capitalize()} with", (words,)
    question = f"Does the {name} have {words}?"
    test = Test(name, f"{one} with {words}", question, *asked, colors=tuple(colors))
    aspects = (Aspect.COLOR,) if colors else ()
    return Fact(Kind.DETAIL, ((Slot.DETAIL, f"with {words}"),), aspects, test)


def action(name: str, words: str, colors: Sequence[str] = ()) -> Fact:
    if words in _BEFORE_THE_NOUN:
        said = Slot.PARTICIPLE, words
    else:
        clause = f"{'who' if name == 'person' else 'that'} is {words}"
        said = Slot.ACTIVITY, words if " " in words else clause
    test = _predicate(name, words, f"What is the {name} doing?", colors)
    return Fact(Kind.ACTION, (said,), (Aspect.COLOR,) * bool(colors) + (Aspect.ACTION,), test)


def having(name: str) -> Fact:
    """That a person wears such a thing, or else holds it."""
    one = nouns.with_article(name)
    if nouns.is_worn(name):
        return clothing(one, lead="in" if name.split()[-1] in GARMENTS else "wearing")
    return action("person", f"holding {one}")


def setting(name: str, words: str, colors: Sequence[str] = ()) -> Fact:
    """What it is on, in or beside, which needs no box."""
    test = _predicate(name, words, f"Where is the {name}?", colors)
    aspects = (Aspect.COLOR,) * bool(colors) + (Aspect.LOCATION,)
    return Fact(Kind.SETTING, ((Slot.RELATION, words),), aspects, test)


def quality(name: str, word: str) -> Fact:
    """A material, or else a pattern or a state."""
    caption, question = nouns.with_article(f"{word} {name}"), f"Is the {name} {word}?"
    test = Test(name, caption, question, f"Describe the {name}.", f"The {name} is", (word,))
    return Fact(
        Kind.MATERIAL if word in MATERIALS.values() else Kind.QUALITY,
        ((Slot.QUALITY, word),),
        test=test,
    )


def outline(name: str, word: str) -> Fact:
    every = tuple(own for family in OUTLINES.values() for own in family)
    asked = f"What shape is the {name}?", f"The {name} is", OUTLINES[word], every, f"a {{}} {name}"
    test = Test(name, f"a {word} {name}", f"Is the {name} {word}?", *asked)
    return Fact(Kind.OUTLINE, ((Slot.OUTLINE, word),), (Aspect.SHAPE,), test)


def writing(name: str, words: str) -> Fact:
    prompt = f"What is written on the {name}? Give a very brief answer."
    said = f'that says "{words}"'
    question = f'Is "{words}" written on the {name}?'
    test = Test(
        name, f"{nouns.with_article(name)} {said}", question, prompt, "", (words,), (words,)
    )
    return Fact(Kind.TEXT, ((Slot.ACTIVITY, said),), test=test)


def whole(name: str, subject: str, text: str, colors: Sequence[str]) -> Test:
    """All that an expression says, and in `subject` what it says of the object itself."""
    subject, text = nouns.without_article(subject), nouns.without_article(text)
    # The article goes into the stem, where its own likelihood adds no noise.
    asked = CAPTION_PROMPT, f"{STEM} {nouns.article(text)}", (text,)
    return Test(name, subject, f"Is this the {subject}?", *asked, colors=tuple(colors))


def as_written(name: str, text: str) -> Fact:
    """A whole phrase that cannot be read into facts. It is judged as a detail is."""
    return Fact(Kind.DETAIL, ((Slot.NOUN, text),), test=whole(name, text, text, ()))


def _predicate(name: str, words: str, prompt: str, colors: Sequence[str]) -> Test:
    caption, question = f"{nouns.with_article(name)} {words}", f"Is the {name} {words}?"
    return Test(name, caption, question, prompt, f"The {name} is", (words,), colors=tuple(colors))


def _among_colors(
    colors: Sequence[str], frame: str
) -> tuple[tuple[str, ...], tuple[str, ...], str, tuple[str, ...]]:
    """The last four fields of a `Test`."""
    alike = [other for own in colors for other in _ALIKE.get(own, ()) if other not in colors]
    return (*colors, *alike), COLORS, frame, tuple(colors)
