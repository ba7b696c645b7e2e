"""What a phrase or a class name calls its object."""

import re
from collections.abc import Sequence
from functools import lru_cache

from deixis.core.errors import Refusal
from deixis.core.regions import Region
from deixis.language import class_names
from deixis.language.dictionary import Sort, in_full, sort_of
from deixis.language.english import singularize, tag
from deixis.language.lexicon import ACCESSORIES, ANIMALS, CLASSES_BY_WORD, GARMENTS

_DETERMINER = re.compile(r"^(the|an?|this|that)\s+", re.IGNORECASE)
_PORTION = re.compile(
    r"\b(slice|piece|half|part|bunch|pair|stack|pile|group|one)s? of (the |an? )?"
)
# Penn Treebank tags of the words that end a noun phrase, and of those that cannot be its head.
_ENDS_PHRASE = ("IN", "TO", "VBG", "VBN", "VBD", "VBZ", "W", "DT", "RB", "JJS", "JJR", ",")
_NOT_A_HEAD = ("JJ", "DT", "CC", "CD", "RB", "VBG", "VBN", "VBD", "POS", "PRP", ",", ".")
_AFTER_THE_HEAD = re.compile(r"(?<=\w) (with|without|in|on|wearing|holding) .*")
# A crop hides its scale, so these words are for geometry alone.
_BY_GEOMETRY = re.compile(r"^(bigg|larg|small|tall|short|tini)(er|est) ")
_PEOPLE = frozenset({"person"})


def spoken(label: str | None) -> str | None:
    """A class name as words ("Hard-Hat" is "hard hat"), or None if it names nothing ("0")."""
    name = class_names.read(label)
    return name.words if name else None


def of(region: Region) -> str | None:
    """The noun that expressions use for a region, if its class gives one."""
    if region.noun:
        return region.noun.words
    return None if refusal(region) else spoken(region.label)


def refusal(region: Region) -> Refusal | None:
    """Why a region is not described: its class has a meaning, but is no noun."""
    name = None if region.noun else class_names.read(region.label)
    return Refusal(f'its class "{region.label}" {name.fault}') if name and name.fault else None


def coco_classes(noun: str) -> frozenset[str]:
    """The COCO classes that a noun names, or names a kind of. Its longest known ending decides."""
    if _may_be_a_machine(noun):
        return frozenset()
    words = _words(noun)
    for start in range(len(words)):
        if (ending := " ".join(words[start:])) == "glasses":  # Worn, unless wine comes first.
            break
        for spelling in (ending, ending.replace(" ", "")):  # People write "surf board" too.
            if found := CLASSES_BY_WORD.get(spelling) or CLASSES_BY_WORD.get(singularize(spelling)):
                return found
    return _PEOPLE if _sort(noun) is Sort.PERSON else frozenset()


def _words(noun: str) -> list[str]:
    """Up to its head."""
    return re.sub(r"^(\w)-", r"\1 ", _AFTER_THE_HEAD.sub("", noun.lower())).split()


def _sort(noun: str) -> Sort | None:
    """By its longest ending that the dictionary has."""
    words = _words(noun)
    endings = (" ".join(words[start:]) for start in range(len(words)))
    sorts = (sort_of(own) or sort_of(singularize(own)) for own in endings)
    return next(filter(None, sorts), None)


def _may_be_a_machine(noun: str) -> bool:
    """A "dvd player" is one, a "forklift driver" is not, and their words do not tell which."""
    match noun.lower().split():
        case [tool, doer] if doer.endswith(("er", "or")) and sort_of(doer) is Sort.PERSON:
            is_a_tool = sort_of(tool) is Sort.THING or not tool.isalpha()
            listed = sort_of(f"{tool} {doer}")
            return listed is not Sort.PERSON if listed else is_a_tool
    return False


@lru_cache(maxsize=4096)
def kinds(noun: str) -> frozenset[str]:
    """Two objects can be called by one noun when their kinds meet: "man" and "person" can."""
    if _may_be_a_machine(noun) or noun.startswith(("no ", "not ", "non ", "without ")):
        return frozenset({noun})
    head = _words(noun)[-1:]
    return coco_classes(noun) or frozenset(in_full(singularize(own)).split()[-1] for own in head)


def could_name(noun: str, region: Region) -> bool:
    """Like `named_by`, but it also holds where the region's class leaves that open."""
    name = None if region.noun else class_names.read(region.label)
    if name and name.fault == class_names.QUALITY:
        return True
    own = region.noun.words if region.noun else name.words if name else ""
    also = [own.partition(" of ")[0], *(region.noun.also if region.noun else ())]
    also += _PEOPLE if _may_be_a_machine(own) else ()
    return any(kinds(noun) & kinds(one) and not _are_distinct(noun, one) for one in (own, *also))


def _are_distinct(first: str, second: str) -> bool:
    """A "red blood cell" is no "white blood cell", but either is a "blood cell"."""
    terms = all(" " in own and sort_of(own) and not coco_classes(own) for own in (first, second))
    return terms and not (first.endswith(second) or second.endswith(first))


def named_by(noun: str, label: str | None) -> bool:
    """Whether an object of class `label` could be called `noun`."""
    return bool(kinds(noun) & kinds(spoken(label) or ""))


def is_person(noun: str) -> bool:
    return "person" in kinds(noun)


def can_act(noun: str) -> bool:
    if classes := coco_classes(noun):
        return bool(classes & {"person", *ANIMALS})
    return _sort(noun) is Sort.ANIMAL


def is_worn(noun: str) -> bool:
    head = _words(noun)[-1:]
    return bool({*head, *map(singularize, head)} & (GARMENTS | ACCESSORIES))


def is_known(noun: str) -> bool:
    """Whether it names something visible. Slang and slips do not."""
    return bool(coco_classes(noun) or _sort(noun))


def is_body_part(noun: str) -> bool:
    return _sort(noun) is Sort.BODY and not coco_classes(noun)


def without_article(phrase: str) -> str:
    return _DETERMINER.sub("", phrase.strip())


def article(phrase: str) -> str:
    return "an" if re.match(r"(?!uni|use|one\b)[aeiou]", phrase.lower()) else "a"


def with_article(noun: str) -> str:
    plural = tag(noun)[-1][1] == "NNS" or noun.endswith("skis")
    return noun if plural else f"{article(noun)} {noun}"


def head_phrase(text: str) -> str:
    """The first noun phrase, up to its head: "tall man" of "the tall man holding a cup"."""
    plain = _PORTION.sub("", without_article(text).lower())
    tagged = tag(re.sub(r"['\u2019]s\b", "", plain))
    words: list[str] = []
    head = 0
    for index, (word, part) in enumerate(tagged):
        if head and part.startswith(_ENDS_PHRASE):
            # In "a man rides a horse" the tagger takes the verb for a plural noun.
            if part == "DT" and head > 1 and tagged[index - 1][1] == "NNS":
                head -= 1
            break
        words.append(word)
        # "Orange" is a noun only where no other follows, or comes before it.
        last = all(later.startswith(_ENDS_PHRASE[:2]) for _, later in tagged[index + 1 : index + 2])
        if not part.startswith(_NOT_A_HEAD) or (word in CLASSES_BY_WORD and last):
            head = index + 1
    return " ".join(words[:head] if head else words)


def bare_noun(text: str) -> str | None:
    """The head noun without its adjectives: "fire hydrant" of "red fire hydrant on a street"."""
    head = head_phrase(text)
    words = head.split()
    if len(words) > 1 and " ".join(words[-2:]) not in CLASSES_BY_WORD:
        *modifiers, _ = tag(head)
        words = words[-2:] if modifiers[-1][1].startswith("NN") else words[-1:]
    return spoken(" ".join(words))


def is_adjective(word: str) -> bool:
    return word.isalpha() and tag(word)[0][1] in ("JJ", "VBN")


def says_more(phrase: str, labels: Sequence[str | None]) -> bool:
    """Whether a model has anything to judge: "the dog" tells nothing about boxes of dogs."""
    bare = _BY_GEOMETRY.sub("", without_article(phrase))
    return bare not in ("", "the", "one") and any(spoken(label) != bare for label in labels)
