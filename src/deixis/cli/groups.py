"""Options that several commands share, each group declared once."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, is_dataclass
from functools import cached_property, wraps
from pathlib import Path
from typing import Annotated, Any, NamedTuple, get_args, get_origin

import typer

from deixis.api.deixis import Deixis
from deixis.cli import options
from deixis.core.endpoint import CONCURRENCY, KEY_VARIABLE, TIMEOUT, RequestsPer, endpoint_of
from deixis.core.errors import InputError
from deixis.core.options import DEFAULT_ENCODER, DEFAULT_MODEL, DEFAULT_SEGMENTER, Method, Ranking
from deixis.formats.profile_file import read_profile
from deixis.formats.reading.shapes import BoxFormat
from deixis.formats.scenes import Format, Frame
from deixis.models.allocator import keep_activations_warm
from deixis.models.model_set import ModelSet

Command = Callable[..., None]


class Without(NamedTuple):
    """In a group's annotation, the options that a command has no use for."""

    names: tuple[str, ...]


def with_groups(command: Command) -> Command:
    """Typer takes flat parameters. This gives it the fields of each one that is a dataclass."""
    flat: list[inspect.Parameter] = []
    groups: dict[str, tuple[Any, list[str]]] = {}
    for parameter in inspect.signature(command).parameters.values():
        annotated = get_origin(parameter.annotation) is Annotated
        kind, *notes = get_args(parameter.annotation) if annotated else [parameter.annotation]
        if not is_dataclass(kind):
            flat.append(parameter)
            continue
        unused = [name for note in notes if isinstance(note, Without) for name in note.names]
        own = [field for field in fields(kind) if field.name not in unused]
        flat += (parameter.replace(name=f.name, annotation=f.type, default=f.default) for f in own)
        groups[parameter.name] = kind, [field.name for field in own]

    @wraps(command)
    def run(**given: Any) -> None:
        made = {
            name: kind(**{field: given.pop(field) for field in names})
            for name, (kind, names) in groups.items()
        }
        command(**given, **made)

    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run


@dataclass(frozen=True)
class Models:
    model: Annotated[
        str,
        typer.Option(
            help="Vision-language model: a hub name, a folder, or its name at --endpoint."
        ),
    ] = DEFAULT_MODEL
    endpoint: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="Send pictures to this OpenAI-compatible server, such as "
            f"http://127.0.0.1:8000/v1. Its key is read from {KEY_VARIABLE}.",
        ),
    ] = None
    concurrency: Annotated[
        int, typer.Option(help="With --endpoint: how many requests may be under way at once.")
    ] = CONCURRENCY
    max_requests: Annotated[
        int | None, typer.Option(help="With --endpoint: stop after so many requests.")
    ] = None
    requests_per: Annotated[
        RequestsPer,
        typer.Option(
            help="With --endpoint: ask about whole pictures, as suits a strong model, or about "
            "each box's crop. With auto, a test decides."
        ),
    ] = "auto"
    timeout: Annotated[
        float, typer.Option(help="With --endpoint: the seconds to wait for one reply.")
    ] = TIMEOUT
    detector: Annotated[
        str | None, typer.Option(help="Use this detector for every class: a hub name or a folder.")
    ] = None
    segmenter: Annotated[
        str, typer.Option(help="The model that makes masks: a hub name or a folder.")
    ] = DEFAULT_SEGMENTER
    encoder: Annotated[
        str, typer.Option(help="The dual encoder that judges facts first: a hub name or a folder.")
    ] = DEFAULT_ENCODER
    profile: Annotated[
        Path | None,
        typer.Option(
            help="How far to believe the model: a file from deixis calibrate. "
            "[default: the model's own, or cautious defaults]"
        ),
    ] = None
    device: options.Device = None
    dtype: Annotated[
        str | None,
        typer.Option(
            help="The precision: float32, bfloat16, float16 or 4bit. "
            "[default: the fastest that the device has, which on a CPU may be int8]"
        ),
    ] = None

    def deixis(self, aspects: Path | None = None, speaker: str | None = None) -> Deixis:
        keep_activations_warm()
        return Deixis(**asdict(self), aspects=aspects, speaker=speaker)

    @cached_property
    def model_set(self) -> ModelSet:
        keep_activations_warm()
        names = self.model, self.detector, self.segmenter, self.device, self.dtype, self.encoder
        limits = self.concurrency, self.max_requests, self.requests_per, self.timeout
        profile = read_profile(self.profile) if self.profile else None
        return ModelSet(*names, profile, endpoint_of(self.endpoint, *limits))


ModelAlone = Annotated[Models, Without(("detector",))]


@dataclass(frozen=True)
class Reading:
    """The keywords of `read_dataset`."""

    images: options.Images = None
    format: Annotated[
        Format | None,
        typer.Option(
            help="The format of DATASET, such as coco, yolo, voc or csv. [default: recognised]",
            metavar="NAME",
        ),
    ] = None
    box_format: Annotated[
        BoxFormat | None,
        typer.Option(
            help="What a box's four numbers are: a corner and a size, two corners, or a centre "
            "and a size. [default: the format's own, checked]"
        ),
    ] = None
    box_frame: Annotated[
        Frame | None,
        typer.Option(
            help="The pixels that boxes refer to where EXIF turns a picture and its declared size "
            "cannot tell. [default: upright]"
        ),
    ] = None
    class_column: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A table's column of classes, or none. [default: found]"),
    ] = None
    clip_boxes: Annotated[
        bool,
        typer.Option("--clip-boxes", help="Accept a file in which many boxes reach far outside."),
    ] = False
    classes: Annotated[
        list[str] | None,
        typer.Option(metavar="NAMES", help="Describe only these, joined by commas."),
    ] = None
    min_size: Annotated[
        float, typer.Option(min=0, help="Describe only boxes with both sides this long, in pixels.")
    ] = 0
    split: Annotated[
        list[str] | None, typer.Option(help="Use only this split, such as train. [default: all]")
    ] = None
    exclude: options.Exclude = None


@dataclass(frozen=True)
class Cluster:
    workers: Annotated[
        int | None,
        typer.Option(min=1, help="Start N local Dask workers, which take the GPUs in turn."),
    ] = None
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Join the Dask cluster at this address.")
    ] = None


@dataclass(frozen=True)
class Batching:
    batch: options.Batch = None
    images: Annotated[Path | None, typer.Option(help="With --batch: the images' folder.")] = None
    out: Annotated[
        Path | None,
        typer.Option(
            help="With --batch: a folder for the results. A run goes on where it stopped."
        ),
    ] = None

    def refuse_others(self, *others: object) -> None:
        """`others` are the options for a single request."""
        if self.batch and any(others):
            raise InputError(
                "--batch takes images, texts and regions from its file and saves none; leave "
                "them out"
            )

    def refuse_out(self) -> None:
        if self.out:
            raise InputError("--out keeps the results of --batch; for one request, redirect them")


@dataclass(frozen=True)
class RankingOptions:
    method: Annotated[
        Method,
        typer.Option(
            help="All evidence, Contrastive Region Guidance alone, or a baseline: the likelihood "
            "with the box drawn in, or the detector's own score."
        ),
    ] = "combined"
    equation: Annotated[int, typer.Option(help="With --method crg: the paper's Eq. 2 or 3.")] = 2
    alpha: Annotated[float, typer.Option(help="With --method crg: guidance strength.")] = 1.0

    def checked(self) -> Ranking:
        return Ranking(self.method, self.equation, self.alpha)


@dataclass(frozen=True)
class Output:
    """How the result of one request is given."""

    save: Annotated[
        Path | None, typer.Option(metavar="PICTURE", help="Draw the result into this .png or .jpg.")
    ] = None
    as_json: options.AsJson = False

    def check(self, image: Path) -> None:
        if self.save and self.save.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
            raise InputError(f"--save {self.save} names no picture; end it in .png or .jpg")
        if self.save and self.save.exists() and image.exists() and self.save.samefile(image):
            raise InputError(f"--save would draw over {image} itself; choose another name")
