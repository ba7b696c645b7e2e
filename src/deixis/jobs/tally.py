"""What `label` would do with a dataset's objects, in numbers."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from deixis.core.regions import Noun, Region
from deixis.facts.visibility import is_placeable, is_visible
from deixis.formats.scenes import PlacedScene, Scene
from deixis.jobs import naming
from deixis.jobs.selection.filters import ObjectFilter
from deixis.language import nouns

NO_CLASS = "(no class)"


@dataclass
class Tally:
    """The scenes that were read, their objects' classes, and what `label` would do with each."""

    objects: ObjectFilter
    nouns: Mapping[str, Noun]
    scenes: list[Scene] = field(default_factory=list)
    classes: Counter[str] = field(default_factory=Counter)
    fates: Counter[str] = field(default_factory=Counter)

    def add(self, scene: Scene, placed: PlacedScene) -> None:
        self.scenes.append(scene)
        for region in placed.regions:
            passes = not self.objects.refusal(region)
            if passes:
                self.classes[region.label or NO_CLASS] += 1
            self.fates[self._fate(region, passes)] += 1

    def spoken(self) -> dict[str, tuple[str, str]]:
        """Each class's noun or a remark on it, the commonest first."""
        names = (name for name, _ in self.classes.most_common() if name != NO_CLASS)
        return {name: naming.spoken(name, self.nouns) for name in names}

    def _fate(self, region: Region, passes: bool) -> str:
        if region.crowd:
            return "crowds"
        if not passes:
            return "filtered out"
        if region.label not in self.nouns and nouns.refusal(region):
            return "without a noun"
        if is_visible(region):
            return "to describe"
        return "to describe by place alone" if is_placeable(region) else "too small"
