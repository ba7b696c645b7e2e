"""Objects that one noun could name, which the speaker therefore has to tell apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from deixis.core.records import Region
from deixis.methods import nouns
from deixis.methods.gallery import Gallery
from deixis.methods.geometry import Floats
from deixis.methods.speaker.claims import Claim, Finding, listed
from deixis.models.engine import Decoding, Turn, View

# Below these sizes in pixels a crop shows too little for the model to be believed.
MIN_SIDE = 16
MIN_AREA = 32 * 32
# A rival that covers more of the box than this may be what the model describes.
_TAKES_OVER = 0.4


def is_visible(region: Region) -> bool:
    box = region.box
    return not region.crowd and min(box.width, box.height) >= MIN_SIDE and box.area >= MIN_AREA


@dataclass(frozen=True)
class Group:
    gallery: Gallery
    noun: str
    targets: list[Region]
    members: list[Region]
    """The targets and all their rivals, crowds and specks included."""
    scene: Sequence[Region]
    """Every object in the picture."""

    @cached_property
    def visible(self) -> list[Region]:
        return [member for member in self.members if is_visible(member)]

    @property
    def crops(self) -> list[View]:
        return self.gallery.crops(self.visible)

    def rivals(self, target: Region) -> list[Region]:
        return [member for member in self.members if member != target]

    def shares(
        self, question: str, stem: str, answers: Sequence[str]
    ) -> dict[Region, dict[str, float]]:
        """How the model divides its belief among `answers`, for each visible member."""
        [table] = self.gallery.choose(self.crops, [[Turn(question, stem, a) for a in answers]])
        return self.by_member(table, answers)

    def by_member(self, table: Floats, columns: Sequence[str]) -> dict[Region, dict[str, float]]:
        rows = (dict(zip(columns, row, strict=True)) for row in table.tolist())
        return dict(zip(self.visible, rows, strict=True))

    def attributed(
        self, target: Region, claims: Sequence[Claim], what: str, otherwise: str
    ) -> Finding:
        """The claims, less those that may be about a rival who fills much of the target's box."""
        intruders = {
            rival
            for rival in self.visible
            if rival != target and rival.box.overlap(target.box) > _TAKES_OVER * target.box.area
        }
        if own := [claim for claim in claims if not claim.also_fits & intruders]:
            return own
        return f"the {what} in its box may belong to {listed(intruders)}" if claims else otherwise


def with_nouns(gallery: Gallery, regions: Sequence[Region]) -> list[Region]:
    """The regions, each labelled in plain words, or by the model if its label is no word.

    Regions that share a meaningless label, such as "0", share the noun of the largest of them.
    """
    found = {region: noun for region in regions if (noun := nouns.spoken(region.label))}
    classes: dict[object, list[Region]] = {}
    for region in regions:
        if region not in found:
            classes.setdefault(region.label or region, []).append(region)
    samples = [
        max(members, key=lambda r: (not r.crowd, r.box.area)) for members in classes.values()
    ]
    if samples:
        turn = Turn("What is the main object in this picture?", "The main object is a")
        requests = [(crop, turn) for crop in gallery.crops(samples)]
        answers = gallery.engine.generate(requests, Decoding(max_tokens=8, stop=".,\n"))
        for members, answer in zip(classes.values(), answers, strict=True):
            found.update(dict.fromkeys(members, nouns.bare_noun(answer) or "thing"))
    return [replace(region, label=found[region]) for region in regions]


def groups(gallery: Gallery, scene: Sequence[Region], targets: Sequence[Region]) -> list[Group]:
    """The targets by noun. Every region's label must already be a noun."""
    by_noun: dict[str, list[Region]] = {}
    for target in targets:
        by_noun.setdefault(str(target.label), []).append(target)

    def members(noun: str) -> list[Region]:
        return [region for region in scene if nouns.kinds(noun) & nouns.kinds(str(region.label))]

    return [Group(gallery, noun, own, members(noun), scene) for noun, own in by_noun.items()]
