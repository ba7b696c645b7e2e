"""A text about an object, read into facts. People's expressions and a model's answers both are."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import takewhile

from deixis.imaging.colors import COLORS
from deixis.language import nouns, statements
from deixis.language.english import lexicon, tag
from deixis.language.lexicon import GARMENTS, SEX_OF, VAGUE
from deixis.language.statements import Fact

MAX_WORDS = 6
_COLOR = "|".join(COLORS)
COLOR = re.compile(rf"(?<!\bnot )(?<!\bno )(?<!without )\b({_COLOR})\b")
_WORN = r"wearing|wears|dressed in"
_HAS = r"with|w|has|have|having"
_WHERE = (
    r"next to|in front of|on top of|in|on|at|by|near|beside|behind|under|above|inside|against|over"
)
_OTHER = r"that|which|who|whose|is|are|sits|stands|holds|as|but|while|appears|looks|to|for|from"
_OTHER += r"|not|no|without"
_NO_VERB = r"(?:th|someth|anyth|noth|str|w|r|k|sl|sw|spr|cloth|build|ceil|earr|paint|ic|frost|topp"
_NO_VERB += r"|din|even|morn|rail|awn|fill|wedd)ing\b"
# A comma or "and" goes on with the clause before it, but not from one color to the next.
_MARKER = re.compile(
    rf"(,|\b(?:{_WORN}|{_HAS}|{_WHERE}|{_OTHER}|and(?! (?:{_COLOR})\b)|(?!{_NO_VERB})[a-z]{{2,}}ing"
    rf"|{''.join(f'(?<!{color} )' for color in COLORS)}and)\b)"
)
# From here on, an expression may be speaking of something else.
_ANOTHER = re.compile(
    r"\b(to|next|behind|beside|near|over|under|by|another|(?:that|which)(?! (?:is|has)\b)"
    r"|(?:an?|the) (?:man|woman|boy|girl|guy|lady|person|child|kid)|with (?=\w+ing\b))\b"
)
_NO_ACTION = re.compile(
    r"(be|hav|do|show|fac|pos|try|go|enjoy|resembl|featur|includ|indicat|suggest|mak|giv)ing\b"
    r"|looking( \w+)?$|(hold|carry|us|wear)ing$"
)
_SKIN = re.compile(
    r"\b(skin\w*|complexion|asian|african|caucasian|hispanic|indian|chinese|japanese)\b"
    r"|\b(black|white|brown|tan|dark|light|pale|fair) (?=(\w+))"
)
_IDLE = re.compile(rf"an?|the|one|and|of|that|which|who|is|are|{_WORN}|{_HAS}|{_WHERE}")
_PLAYED = ("tennis", "soccer", "golf", "game", "games", "wii", "trick", "selfie")
_GROWN = ("hair", "beard", "mustache", "moustache", "fur", "mane")


@lru_cache(maxsize=4096)
def facts_of(text: str, name: str) -> tuple[Fact, ...]:
    """The facts of an expression without its words of place. `name` is the boxes' class."""
    plain = nouns.without_article(text).lower().replace("grey", "gray")
    head, noun = nouns.head_phrase(plain), nouns.bare_noun(plain) or ""
    if nouns.is_person(name):  # In "man black tank" the words after "man" are no part of the noun.
        noun = next(filter(nouns.is_person, head.split()[:-1]), noun)
    found, subject = [], name
    if nouns.coco_classes(noun) or (nouns.is_known(noun) and noun not in COLORS):
        found.append(statements.noun(noun))
        subject = name if nouns.is_person(name) and noun in GARMENTS else noun
    subject = "person" if nouns.is_person(subject) else subject
    if (word := (noun or head).rpartition(" ")[2]) in SEX_OF:
        found.append(statements.person(word, SEX_OF[word]))
    rest = _ANOTHER.split(plain.partition(head)[2])[0] if head else ""
    # A slip such as "drinlking" is true of nobody, and must not make the text false.
    rest = " ".join(takewhile(lambda own: not own.endswith("ing") or own in lexicon, rest.split()))
    return *found, *_color_of(head, subject), *facts_in(rest, subject)


def unread(text: str, facts: Iterable[Fact], name: str) -> list[str]:
    """The words of a text that say something beyond its facts and its noun."""

    def words(own: str) -> list[str]:
        return re.findall(r"[\w-]+", own.lower().replace("grey", "gray"))

    known = {*words(" ".join([name, *(fact.text for fact in facts)]))}
    return [own for own in words(text) if own not in known and not _IDLE.fullmatch(own)]


def _color_of(head: str, name: str) -> list[Fact]:
    """Before a person's noun, as in "red shirt guy", a color is that of what is worn."""
    colors = [own for own in colors_in(head) if own != name]
    if not colors or names_skin(head):
        return []
    if name != "person":
        return [statements.color(name, *colors)]
    garment = next((own for own in head.split() if own in GARMENTS), "")
    worn = " and ".join(colors)
    worn = nouns.with_article(f"{worn} {garment}") if garment else worn
    return [] if {*head.split()} & {*_GROWN} else [statements.clothing(worn, colors, garment)]


def facts_in(words: str, name: str) -> list[Fact]:
    """The facts in what follows a noun: "wearing a red hat and holding a cup"."""
    found = (_fact(marker, rest, name) for marker, rest in _clauses(words))
    return list(dict.fromkeys(filter(None, found)))


def colors_in(words: str) -> list[str]:
    return list(dict.fromkeys(COLOR.findall(words.lower().replace("grey", "gray"))))


def complete(answer: str) -> str:
    """A model's first sentence, less a last clause that the limit on its length may have cut."""
    sentence, stop, _ = answer.lower().partition(".")
    return sentence if stop else "".join(_MARKER.split(sentence)[:-2]).strip()


def names_skin(words: str) -> bool:
    def of_a_body(noun: str) -> bool:
        return noun not in _GROWN and (nouns.is_person(noun) or nouns.is_body_part(noun))

    return any(found[1] or of_a_body(found[3]) for found in _SKIN.finditer(words))


def names_sex(words: str) -> bool:
    return any(word in SEX_OF for word in re.findall(r"\w+", words.lower()))


def _clauses(words: str) -> Iterator[tuple[str, str]]:
    """Each word that opens a clause, with the words after it."""
    _, *parts = _MARKER.split(" ".join(words.lower().replace("grey", "gray").split()))
    clauses = [(m, rest.strip()) for m, rest in zip(parts[::2], parts[1::2], strict=True)]
    last, negated = "", False
    while clauses:
        marker, rest = clauses.pop(0)
        if marker in (",", "and"):
            marker = last if rest and re.fullmatch(f"{_WORN}|{_HAS}|holding", last) else ""
        found = [(marker, rest)]
        if marker.endswith("ing") and not rest and clauses and re.fullmatch(_WHERE, clauses[0][0]):
            # "Sitting" is one fact, and "sitting on a bed" another.
            found.append((marker, " ".join(clauses.pop(0)).strip()))
        yield from () if negated else found
        last = "" if negated else marker
        negated = not rest and marker in ("not", "no", "without")


def _fact(marker: str, words: str, name: str) -> Fact | None:
    colors, person = COLOR.findall(words), name == "person"
    if len(words.split()) > MAX_WORDS or names_skin(words) or VAGUE & {*words.split()}:
        return None
    thing, item = _thing(words)
    if marker == "is" and not person and colors and words == " and ".join(colors[:2]):
        return statements.color(name, *colors)
    if person and (re.fullmatch(_WORN, marker) or marker == "in") and words in COLORS:
        return statements.clothing(words, colors)
    if person and thing and item in GARMENTS and re.fullmatch(f"{_WORN}|{_HAS}|in", marker):
        return statements.clothing(thing, colors, item)
    if person and re.fullmatch(_WORN, marker):
        return statements.clothing(thing, colors, item, "wearing") if thing else None
    if re.fullmatch(f"{_WORN}|{_HAS}", marker):
        own = item not in name and (
            item not in GARMENTS or item in ("top", "cap") or nouns.can_act(name)
        )
        return statements.detail(name, thing, colors) if thing and own else None
    if re.fullmatch(_WHERE, marker):
        placed = thing.startswith(("a ", "an ", "the ")) and not nouns.is_body_part(item)
        return statements.setting(name, f"{marker} {thing}", colors) if placed else None
    if (
        marker.endswith("ing")
        and nouns.can_act(name)
        and not _NO_ACTION.match(f"{marker} {words}".strip())
    ):
        last = words.rpartition(" ")[2]
        ends_well = not words or nouns.is_known(last) or last in _PLAYED or _is_adverb(last)
        return statements.action(name, f"{marker} {words}".strip(), colors) if ends_well else None
    return None


def _is_adverb(word: str) -> bool:
    return word in ("down", "up") or tag(word)[0][1] == "RB"


def _thing(words: str) -> tuple[str, str]:
    """A short phrase for something visible, with its article, and its last word. Else empty."""
    found = re.fullmatch(r"((?:an?|the|his|her|its|their) )?((?:[a-z-]+ ){0,4}([a-z-]+))", words)
    if not found or " of " in words:
        return "", ""
    if not (nouns.is_known(item := found[3]) or nouns.is_worn(item)):
        return "", ""
    if found[1] == "the ":
        return words, item
    counted = found[1] in ("a ", "an ") or item in GARMENTS
    return (nouns.with_article(found[2]) if counted else found[2]), item
