"""Which of a dataset's images and objects to work on."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from deixis.core.errors import InputError, Refusal
from deixis.core.regions import Region
from deixis.formats.reading.drafts import class_named
from deixis.formats.scenes import Format, Frame, Scene, SceneSet
from deixis.jobs.selection.exclusion import Exclusion, excluded


@dataclass(frozen=True)
class ObjectFilter:
    """The objects to describe. The others are still rivals."""

    classes: tuple[str, ...] = ()
    min_size: float = 0

    def refusal(self, region: Region) -> Refusal | None:
        """Its reason is stored with a run's results, whichever interface made the run."""
        if not self.has_class(region):
            return Refusal("its class is not among --classes")
        if self.min_size and min(region.box.width, region.box.height) < self.min_size:
            return Refusal("it is smaller than --min-size")
        return None

    def has_class(self, region: Region) -> bool:
        return not self.classes or _folded(region.label) in map(_folded, self.classes)

    def settings(self) -> dict[str, object]:
        return {
            "classes": sorted(map(_folded, self.classes)) or None,
            "min_size": self.min_size or None,
        }


@dataclass(frozen=True)
class Filters:
    objects: ObjectFilter = field(default_factory=ObjectFilter)
    splits: tuple[str, ...] = ()
    exclude: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Selection:
    whole: SceneSet
    chosen: SceneSet
    """The images with something to describe."""
    filters: Filters
    frame: Frame | None

    @classmethod
    def of(cls, whole: SceneSet, filters: Filters, frame: Frame | None) -> "Selection":
        return cls(whole, _chosen(whole, filters), filters, frame)

    def narrowed(self, more: Filters) -> "Selection":
        """A filter that `more` sets takes the place of the same one here, and exclusions add up."""
        if more == Filters():
            return self
        new, old = more.objects, self.objects
        objects = ObjectFilter(new.classes or old.classes, new.min_size or old.min_size)
        filters = Filters(objects, more.splits or self.splits, self.filters.exclude + more.exclude)
        return Selection.of(self.whole, filters, self.frame)

    @property
    def objects(self) -> ObjectFilter:
        return self.filters.objects

    @property
    def splits(self) -> tuple[str, ...]:
        return self.filters.splits

    @property
    def shown(self) -> SceneSet:
        """What a user is shown. Without filters, that includes images that have no boxes."""
        return self.whole if self.filters == Filters() else self.chosen


def _chosen(data: SceneSet, filters: Filters) -> SceneSet:
    """Its notes tell what was left out."""
    wanted, splits = filters.objects, filters.splits
    _require("split", splits, {scene.split or "" for scene in data.scenes}, data)
    boxed = data.format is not Format.IMAGES
    if boxed and wanted.classes:
        labels = {region.label for scene in data.scenes for region in scene.regions}
        _require("class", map(_folded, wanted.classes), set(map(_folded, labels)), data)

    notes = list(data.notes)
    unwanted = excluded([Exclusion.read(path) for path in filters.exclude], data.scenes, notes)

    def why_not(scene: Scene) -> str | None:
        if splits and scene.split not in splits:
            return "in other splits"
        if scene.paths[0] in unwanted:
            return "named by `exclude`"
        if not boxed:
            return None
        if not scene.regions:
            return None if scene.problems else "without annotations"
        if scene.fractions:  # Sizes are known once the picture is.
            passed = any(map(wanted.has_class, scene.regions))
        else:
            passed = not all(map(wanted.refusal, scene.regions))
        return None if passed else "without an object that passes the filters"

    reasons = [why_not(scene) for scene in data.scenes]
    kept = tuple(scene for scene, why in zip(data.scenes, reasons, strict=True) if not why)
    left_out = [
        f"left out {count:,} image{'s' * (count > 1)} {why}"
        for why, count in Counter(filter(None, reasons)).items()
    ]
    if not kept:
        raise InputError(f"no image of {data} remains ({'; '.join(left_out)}); relax the filters")
    return replace(data, scenes=kept, notes=(*notes, *left_out))


def _require(what: str, names: Iterable[str], present: set[str], data: SceneSet) -> None:
    if unknown := [name for name in names if name not in present]:
        known = ", ".join(sorted(filter(None, present))) or "none"
        raise InputError(f"{data} has no {what} {unknown[0]!r}; it has {known:.400}")


def _folded(label: str | None) -> str:
    name = class_named(label)[0] or ""
    return " ".join(name.casefold().replace("_", " ").replace("-", " ").split())
