"""A dataset as every reader delivers it: images that are yet to be opened, with their objects."""

from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from PIL import Image

from deixis.core.boxes import Size
from deixis.core.errors import InputError
from deixis.core.images import read_image, turn_upright
from deixis.core.records import Region


class Frame(StrEnum):
    """The pixels that boxes were drawn on, for photographs that EXIF turns."""

    UPRIGHT = "upright"
    STORED = "stored"


@dataclass(frozen=True)
class OpenScene:
    image: Image.Image
    regions: tuple[Region, ...]
    """In the upright frame, and clipped to the picture."""
    problems: tuple[str, ...]
    frame_assumed: bool
    """EXIF turns the picture, and nothing showed which frame its boxes are in."""


@dataclass(frozen=True)
class Scene:
    name: str
    """As the dataset writes it."""
    paths: tuple[Path, ...]
    """The files that the name may mean: one, unless there is a clash."""
    size: Size | None
    """As the dataset declares it."""
    regions: tuple[Region, ...]
    problems: tuple[str, ...] = ()
    """Annotations of this image that could not be read."""

    def open(self, frame: Frame | None = None) -> OpenScene:
        """Read the picture. Where the declared size cannot tell the boxes' frame, `frame` does."""
        if len(self.paths) > 1:
            raise InputError(
                f"several files have this name ({self.paths[0]} and {self.paths[1]}); "
                "name the right folder with --images"
            )
        image, orientation = read_image(self.paths[0])
        stored = image.size[::-1] if orientation in (5, 6, 7, 8) else image.size
        if self.size is not None and self.size not in (image.size, stored):
            raise InputError(
                f"the picture is {image.width}x{image.height} but the dataset says "
                f"{self.size[0]}x{self.size[1]}, so its boxes would miss; use the picture that "
                "was annotated, or correct width and height"
            )
        if self.size is not None and stored != image.size:
            frame = Frame.STORED if self.size == stored else Frame.UPRIGHT

        regions, problems = [], list(self.problems)
        for region in self.regions:
            box = region.box
            if frame is Frame.STORED:
                box = turn_upright(box, image.size, orientation)
            try:
                regions.append(replace(region, box=box.clipped(image.size)))
            except InputError as error:
                problems.append(f"annotation {region.id}: {error}")
        assumed = frame is None and orientation in range(2, 9)
        return OpenScene(image, tuple(regions), tuple(problems), assumed)


@dataclass(frozen=True)
class Dataset:
    path: Path
    scenes: tuple[Scene, ...]
    problems: tuple[str, ...] = ()
    """Records that could not be read and belong to no scene."""
