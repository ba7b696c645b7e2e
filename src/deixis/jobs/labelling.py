"""What `label` does with one image."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from deixis.core.aspects import Aspect
from deixis.core.files import Json
from deixis.core.regions import Noun, Region, with_nouns_of
from deixis.core.speaker_options import SpeakerOptions
from deixis.facts import rivals
from deixis.facts.proposals import Proposals
from deixis.facts.scorer import ImageScorer
from deixis.facts.visibility import is_visible
from deixis.formats.scenes import Frame, OpenScene, Scene
from deixis.jobs.runs.objects import made_masks
from deixis.jobs.runs.store import Key, key_of
from deixis.jobs.runs.work import Outcome, Work, attempt
from deixis.jobs.selection.filters import ObjectFilter
from deixis.language import nouns
from deixis.listener.landmarks import nothing
from deixis.models.model_set import ModelSet
from deixis.results.speaker import Declined, Description
from deixis.speaker import search


@dataclass(frozen=True)
class Labelling:
    """What is done to each image. Its result depends on nothing else."""

    options: SpeakerOptions
    objects: ObjectFilter
    detect: bool = True
    """Look for rivals that have no box."""
    bare: bool = False
    """The images have no boxes, and the detector supplies them."""
    frame: Frame | None = None
    nouns: Mapping[str, Noun] = field(default_factory=dict)
    masks: bool = False
    """Make a mask for each object that has none."""
    classes: Mapping[str, int] = field(default_factory=dict)
    """The dataset's nouns with their counts, from which a negative draws an absent one."""

    def settings(self) -> dict[str, Any]:
        stored = self.frame if self.frame is Frame.STORED else None
        own: Json = {"boxes": "detected" if self.bare else "given", "box_frame": stored}
        own["nouns"] = {name: noun.to_dict() for name, noun in self.nouns.items()} or None
        own["masks"] = self.masks or None
        return {**self.options.settings(), **self.objects.settings(), **own}

    def work(self, scene: Scene) -> Work:
        return Work(scene.name, self.share(scene), partial(self._job, scene))

    def share(self, scene: Scene) -> int:
        own = (region for region in scene.regions if self.objects.has_class(region))
        return 1 + sum(scene.fractions or is_visible(region) for region in own)

    def _job(self, scene: Scene, models: ModelSet) -> Iterator[Outcome]:
        yield attempt(key(scene), {"image": scene.name}, lambda: self._result(scene, models))

    def _result(self, scene: Scene, models: ModelSet) -> Json:
        opened = scene.open(self.frame)
        return {
            "width": opened.size[0],
            "height": opened.size[1],
            **self._said(opened, models),
            "problems": opened.problems[len(scene.problems) :],
            "frame_assumed": opened.frame_assumed,
        }

    def _said(self, opened: OpenScene, models: ModelSet) -> Json:
        if self.options.by != (Aspect.LOCATION,):
            models.engine(rough=True)  # If it cannot be loaded, the run stops before any result.
        proposals = Proposals(opened.image, models)
        regions: Sequence[Region] = opened.regions
        if self.bare:
            regions = proposals.of_classes(self.objects.classes)
        regions = with_nouns_of(regions, self.nouns)
        lost = with_nouns_of(rivals.anywhere(opened.unboxed, opened.size), self.nouns)
        refusals = [
            self.objects.refusal(r) or nouns.refusal(r) or rivals.doubt(r, lost) for r in regions
        ]
        targets = [region for region, no in zip(regions, refusals, strict=True) if not no]
        others = [region for region, no in zip(regions, refusals, strict=True) if no]
        others += [region for region in lost if region.label]
        sought_by: dict[str, list[str]] = {}
        if self.detect and targets and not self.bare:
            unboxed, sought_by = rivals.unboxed(regions, proposals)
            others += unboxed
        scorer, options = ImageScorer(opened.image, models), self.options
        speaker = models.speaker(options.speaker) if options.speaker else None
        scene, around = [*targets, *others], proposals.landmarks if self.detect else nothing
        said = search.say(
            scorer,
            scene,
            options,
            len(targets),
            speaker,
            around,
            self.classes,
            lambda noun: not self.detect or rivals.is_absent(noun, proposals),
        )
        found, lines = iter(said.descriptions), []
        for region, refusal in zip(regions, refusals, strict=True):
            if refusal:
                declined = Declined(options.by or options.aspects, refusal.reason)
                described = Description(region.id, region.label, region.box, (), (declined,))
            else:
                described = next(found)
            line = {**described.to_dict(), **({"crowd": True} if region.crowd else {})}
            sought = ["detector"] if self.bare else sought_by.get(nouns.of(region) or "", [])
            lines.append(line | {"rivals_sought_by": sought})
        more = {"sets": [own.to_dict() for own in said.sets]}
        more["masks"] = list(made_masks(regions, proposals)) if self.masks else []
        return {"objects": lines, **{name: own for name, own in more.items() if own}}


def key(scene: Scene) -> Key:
    """Without the release, so that an upgrade keeps what is done."""
    regions = [(region.id, region.label, region.box, region.crowd) for region in scene.regions]
    return key_of(scene.name, scene.paths, scene.size, regions, *scene.unboxed)


def lines_of(scene: Scene, result: Json) -> list[Json]:
    source = {"image_id": scene.id, "split": scene.split}
    about = {name: result[name] for name in ("width", "height")}
    about |= {name: value for name, value in source.items() if value is not None}
    return [{"image": scene.name, **line, **about} for line in result["objects"]]


def set_lines_of(scene: Scene, result: Json) -> list[Json]:
    return [{"image": scene.name, **line} for line in result.get("sets", ())]


def made_mask_lines(scene: Scene, result: Json) -> list[Json]:
    return [{"image": scene.name, **line} for line in result.get("masks", ())]
