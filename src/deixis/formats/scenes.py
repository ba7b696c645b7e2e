"""A dataset as every reader delivers it: images that are yet to be opened, with their objects."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from PIL import Image

from deixis.core.boxes import Size, turn_upright
from deixis.core.errors import InputError
from deixis.core.files import sha256_of
from deixis.core.limits import check_count
from deixis.core.regions import ObjectId, Region
from deixis.imaging.images import measure_image, read_image


class Frame(StrEnum):
    """The pixels that boxes were drawn on, for photographs that EXIF turns."""

    UPRIGHT = "upright"
    STORED = "stored"


@dataclass(frozen=True)
class PlacedScene:
    """A scene's boxes on its picture."""

    size: Size
    regions: tuple[Region, ...]
    """In the upright frame, and clipped to the picture."""
    problems: tuple[str, ...]
    unboxed: tuple[str | None, ...]
    """As in `Scene`, with the classes of boxes that miss the picture."""
    frame_assumed: bool
    """EXIF turns the picture, and nothing showed which frame its boxes are in."""
    ordinary: bool = field(default=False, kw_only=True)
    """As in `Header`, where only that was read."""


@dataclass(frozen=True)
class OpenScene(PlacedScene):
    image: Image.Image


@dataclass(frozen=True, slots=True)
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
    split: str | None = None
    id: ObjectId | None = None
    fractions: bool = False
    """The boxes are in shares of the picture's sides, until they are placed."""
    unboxed: tuple[str | None, ...] = field(default=(), compare=False)
    """Classes that have an object here without a usable box. None stands for any class."""
    digests: tuple[str, ...] = field(default=(), compare=False)
    """The SHA-256 that the picture had when a run saw it, or a few that it may have had."""

    def open(self, frame: Frame | None = None) -> OpenScene:
        """Read the picture. Where the declared size cannot tell the boxes' frame, `frame` does."""
        image, orientation = read_image(self._path())
        return OpenScene(**vars(self._place(image.size, orientation, frame)), image=image)

    def place(self, frame: Frame | None = None) -> PlacedScene:
        """Like `open`, from the picture's header alone."""
        header = measure_image(self._path())
        return self._place(header.size, header.orientation, frame, header.ordinary)

    def with_absolute_paths(self) -> "Scene":
        """For a worker, which may have another working folder."""
        return replace(self, paths=tuple(path.absolute() for path in self.paths))

    def _path(self) -> Path:
        check_count(len(self.regions))
        if len(self.paths) > 1:
            raise InputError(
                f"several files have this name ({self.paths[0]} and {self.paths[1]}); "
                "name the right folder with `images`"
            )
        if self.digests and sha256_of(self.paths[0]) not in (*self.digests, None):
            raise InputError(
                f"{self.paths[0]} is not the picture that the run saw; put that one back, or "
                "repeat the run, which redoes what has changed"
            )
        return self.paths[0]

    def _place(
        self, upright: Size, orientation: int, frame: Frame | None, ordinary: bool = False
    ) -> PlacedScene:
        stored = (upright[1], upright[0]) if orientation in (5, 6, 7, 8) else upright
        if self.size is not None and self.size not in (upright, stored):
            raise InputError(
                f"the picture is {upright[0]}x{upright[1]} but the dataset says "
                f"{self.size[0]}x{self.size[1]}, so its boxes would miss; use the picture that "
                "was annotated, or correct width and height"
            )
        if self.size is not None and stored != upright:
            frame = Frame.STORED if self.size == stored else Frame.UPRIGHT

        scale = (stored if frame is Frame.STORED else upright) if self.fractions else (1, 1)
        turn = orientation if frame is Frame.STORED else 1
        regions, problems, unboxed = [], list(self.problems), list(self.unboxed)
        for region in self.regions:
            box = region.box.scaled(*scale).rounded() if self.fractions else region.box
            outline = region.outline
            if outline and (outline.scale, outline.orientation) != (scale, turn):
                outline = replace(outline, scale=scale, orientation=turn)
            try:
                box = turn_upright(box, upright, turn).clipped(upright)
                same = box is region.box and outline is region.outline
                regions.append(region if same else replace(region, box=box, outline=outline))
            except InputError as error:
                problems.append(f"annotation {region.id}: {error}")
                unboxed.append(region.label)
        assumed = frame is None and orientation in range(2, 9) and bool(regions)
        return PlacedScene(
            upright, tuple(regions), tuple(problems), tuple(unboxed), assumed, ordinary=ordinary
        )


class Format(StrEnum):
    COCO = "coco"
    YOLO = "yolo"
    VOC = "voc"
    LABEL_STUDIO = "label-studio"
    CSV = "csv"
    REFER = "refer"
    CVAT = "cvat"
    LABELME = "labelme"
    CREATEML = "createml"
    KITTI = "kitti"
    DOTA = "dota"
    VISDRONE = "visdrone"
    CORNERS = "corners"
    CROWDHUMAN = "crowdhuman"
    ODVG = "odvg"
    SWIFT = "ms-swift"
    IMAGEFOLDER = "imagefolder"
    PARQUET = "parquet"
    DEIXIS = "deixis"
    MEMORY = "memory"
    """Made by a program, and not read from files."""
    IMAGES = "images"
    """Pictures alone, whose boxes a detector supplies."""


@dataclass(frozen=True)
class SceneSet:
    path: Path | None
    """None if it was made in memory."""
    format: Format
    scenes: tuple[Scene, ...]
    problems: tuple[str, ...] = ()
    """Records that could not be read and belong to no scene."""
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return str(self.path or "the dataset")

    @property
    def title(self) -> str:
        return self.path.resolve().name if self.path else "a dataset"

    def require_boxes(self) -> None:
        if self.format is not Format.IMAGES and not any(scene.regions for scene in self.scenes):
            remedy = "annotate some objects" + ", or use `format='images'`" * bool(self.path)
            raise InputError(f"{self} has no usable box: {next(iter(self.all_problems()), remedy)}")

    def all_problems(self) -> list[str]:
        own = (f"{scene.name}: {problem}" for scene in self.scenes for problem in scene.problems)
        return [*self.problems, *own]
