"""`objects.jsonl`: what a run keeps of its dataset's objects, so that an export has them."""

from collections.abc import Iterator, Sequence

from deixis.core.errors import InputError
from deixis.core.files import Json
from deixis.core.outlines import Outline
from deixis.core.regions import Region
from deixis.facts.proposals import Proposals
from deixis.formats.scenes import Frame, Scene
from deixis.imaging.masks import Mask, within


def object_lines(scene: Scene, frame: Frame | None = None) -> Iterator[Json]:
    """A line for each object, with its mask if it has one."""
    try:
        placed = scene.place(frame)
    except InputError:  # The picture has gone since its results were made.
        return
    for region in placed.regions:
        mask = region.outline and region.outline.segmentation(placed.size)
        line = {"image": scene.name, "object_id": region.id, "label": region.label}
        more = {"crowd": region.crowd, "segmentation": mask}
        more["made"] = bool(region.outline and region.outline.made)
        yield {**line, "box": region.box.to_list(), **{k: v for k, v in more.items() if v}}


def mask_lines(scene: Scene, frame: Frame | None) -> Iterator[Json]:
    """Only those with a mask, for a run whose results list every object."""
    if any(region.outline for region in scene.regions):
        yield from (line for line in object_lines(scene, frame) if "segmentation" in line)


def made_masks(regions: Sequence[Region], proposals: Proposals) -> Iterator[Json]:
    """For the objects whose dataset gives no usable mask. Each is cut off at its box."""
    size = proposals.size
    bare = [r for r in regions if not r.crowd and not (r.outline and r.outline.segmentation(size))]
    for region, area in zip(bare, proposals.masks([own.box for own in bare]), strict=True):
        if isinstance(area, Mask) and (inside := within(area, region.box)).any():
            x1, y1, *_ = region.box.pixels()
            mask = (outline := Outline.of_patch(inside, x1, y1, size)) and outline.segmentation(
                size
            )
            line = {"object_id": region.id, "label": region.label, "box": region.box.to_list()}
            yield {**line, "segmentation": mask, "made": True}
