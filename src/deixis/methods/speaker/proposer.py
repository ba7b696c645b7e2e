"""Phrases that combine true claims so that no rival is left."""

import math
from dataclasses import dataclass
from itertools import product

from deixis.core.aspects import Aspect, Aspects
from deixis.core.records import Region
from deixis.methods import nouns
from deixis.methods.speaker import action, color, location, shape
from deixis.methods.speaker.claims import Claim, Finding, listed, phrase
from deixis.methods.speaker.group import Group

_FINDERS = {Aspect.COLOR: color.find, Aspect.ACTION: action.find, Aspect.SHAPE: shape.find}
MAX_PROPOSALS = 4


@dataclass(frozen=True)
class Proposal:
    text: str
    belief: float


class Proposer:
    """Asks the model about each aspect once for the whole group, and only if it is wanted."""

    def __init__(self, group: Group) -> None:
        self._group = group
        self._findings: dict[Aspect, dict[Region, Finding]] = {}

    def finding(self, target: Region, aspect: Aspect) -> Finding:
        if aspect not in self._findings:
            self._findings[aspect] = _FINDERS[aspect](self._group)
        return self._findings[aspect][target]

    def propose(self, target: Region, aspects: Aspects) -> list[Proposal] | str:
        """Phrases that use every one of `aspects`, or the reason why there is none."""
        options: list[list[Claim | None]] = []
        for aspect in (aspect for aspect in aspects if aspect in _FINDERS):
            if isinstance(found := self.finding(target, aspect), str):
                return found
            # None stands for a word of size, which is chosen once the other claims are known.
            options.append([*found, None] if aspect is Aspect.SHAPE else [*found])

        rivals = self._group.rivals(target)
        phrases: list[list[Claim]] = []
        fewest = rivals
        for choice in product(*options):
            claims = [claim for claim in choice if claim]
            left = [rival for rival in rivals if all(rival in c.also_fits for c in claims)]
            fewest = min(fewest, left, key=len)
            if None in choice:
                size = self._sizes(target, rivals) or self._sizes(target, left)
                if not size:
                    continue
                claims, left = claims + size, []
            if Aspect.LOCATION in aspects:
                # "The second red cup" would count red cups only, and which are red is less sure.
                places = self._places(target, rivals, counting=not claims)
                places += self._places(target, left, counting=False)
                phrases += [[*claims, place] for place in dict.fromkeys(places)]
            elif not left:
                phrases.append(claims)

        if phrases:
            return [
                Proposal(phrase(self._group.noun, claims), math.prod(c.belief for c in claims))
                for claims in phrases[:MAX_PROPOSALS]
            ]
        if fewest:
            return f"no {' with '.join(aspects)} sets it apart from {listed(fewest)}"
        if Aspect.SHAPE in aspects and not self.finding(target, Aspect.SHAPE):
            return "it has no telling outline, and no clear difference in size from a rival"
        return "it is not clearly in one part of the picture"

    def _sizes(self, target: Region, rivals: list[Region]) -> list[Claim]:
        return shape.sizes(self._group, target, rivals)

    def _places(self, target: Region, rivals: list[Region], counting: bool) -> list[Claim]:
        size, grounded = self._group.gallery.image.size, nouns.can_act(self._group.noun)
        return location.places(target, rivals, size, grounded=grounded, counting=counting)
