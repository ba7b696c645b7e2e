"""Objects that one noun could name, which the speaker therefore has to tell apart."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from deixis.core.regions import Noun, Region
from deixis.facts.rivals import is_ignored, named_by
from deixis.facts.scorer import ImageScorer
from deixis.facts.table import FactTable
from deixis.imaging.colors import is_monochrome, is_mostly_grey
from deixis.language import nouns, plurals
from deixis.models.protocol import Decoding, Turn
from deixis.speaker import relations


@dataclass(frozen=True, eq=False)
class Group:
    scorer: ImageScorer
    noun: str
    targets: list[Region]
    members: list[Region]
    """The targets and all their rivals, crowds and specks included."""
    scene: Sequence[Region]
    """Every object in the picture."""

    @cached_property
    def table(self) -> FactTable:
        # Rivals of another class, such as "man" beside "person", are not told apart by name.
        named = [replace(member, label=self.noun, noun=None) for member in self.members]
        return FactTable(self.scorer, named)

    @property
    def subject(self) -> str:
        """What a question calls a member."""
        return "person" if nouns.is_person(self.noun) else self.noun

    @property
    def plural(self) -> str:
        given = (own.noun.plural for own in self.targets if own.noun)
        return next(filter(None, given), None) or plurals.plural(self.noun)

    @cached_property
    def landmarks(self) -> list[Region]:
        return relations.landmarks(self.scene, self.members)

    @cached_property
    def colorless(self) -> bool:
        # A red kite may be the only color under a grey sky.
        boxed = (self.scorer.image.crop(target.box.pixels()) for target in self.targets)
        return is_monochrome(self.scorer.image) and all(map(is_monochrome, boxed))

    @cached_property
    def mostly_grey(self) -> bool:
        return is_mostly_grey(self.scorer.image)

    def rivals(self, target: Region) -> list[Region]:
        return [member for member in self.members if member is not target]


def with_nouns(scorer: ImageScorer, regions: Sequence[Region]) -> list[Region]:
    """The regions, each labelled in plain words, or by the model if its label is no word.

    Regions that share a meaningless label, such as "0", share the noun of the largest of them.
    One whose class is no noun, such as "no_helmet", is left without a `noun`.
    """
    found = {region: noun for region in regions if (noun := nouns.of(region))}
    classes: dict[object, list[Region]] = {}
    for region in regions:
        if region not in found and not is_ignored(region) and not nouns.refusal(region):
            classes.setdefault(region.label or region, []).append(region)
    samples = [
        max(members, key=lambda r: (not r.crowd, r.box.area)) for members in classes.values()
    ]
    if samples:
        turn = Turn("What is the main object in this picture?", "The main object is a")
        requests = [(crop, turn) for crop in scorer.rough.crops(samples)]
        answers = scorer.rough.engine.generate(requests, Decoding(max_tokens=8, stop=".,\n"))
        for members, answer in zip(classes.values(), answers, strict=True):
            found.update(dict.fromkeys(members, nouns.bare_noun(answer) or "thing"))
    return [
        replace(r, label=found[r], noun=r.noun or Noun(found[r])) if r in found else r
        for r in regions
    ]


def groups(scorer: ImageScorer, scene: Sequence[Region], targets: Sequence[Region]) -> list[Group]:
    """The targets by noun. Every region's label must already be a noun."""
    by_noun: dict[str, list[Region]] = {}
    for target in targets:
        by_noun.setdefault(str(target.label), []).append(target)
    return [Group(scorer, noun, own, named_by(noun, scene), scene) for noun, own in by_noun.items()]


def listed(regions: Iterable[Region]) -> str:
    """ "object 3", "objects 1 and 3", or "objects 1, 2, 3 and 4 more"."""
    names = [str(i) for i in sorted((r.id for r in regions), key=lambda i: (len(str(i)), str(i)))]
    if len(names) > 4:
        names[3:] = [f"{len(names) - 3} more"]
    if len(names) == 1:
        return f"object {names[0]}"
    return f"objects {', '.join(names[:-1])} and {names[-1]}"
