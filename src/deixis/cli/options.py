"""Options that several commands take."""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deixis.core.aspects import Aspects, CustomAspect, names_with, parse_aspects
from deixis.core.errors import InputError
from deixis.core.options import DEFAULT_SEGMENTER, Basis, Reduce, Variant
from deixis.data.aspect_file import read_aspects

if TYPE_CHECKING:
    from deixis.api import Deixis
    from deixis.models.library import Library

Model = Annotated[str, typer.Option(help="Vision-language model: a hub name or a folder.")]
Detector = Annotated[
    str | None, typer.Option(help="One detector for everything: a hub name or a folder.")
]
Device = Annotated[
    str | None,
    typer.Option(help="cpu, cuda, cuda:N, mps, or auto for all GPUs. [default: the best]"),
]
Dtype = Annotated[
    str | None,
    typer.Option(help="float32, bfloat16, float16 or 4bit. [default: bfloat16 where it is native]"),
]
Boxes = Annotated[
    list[str] | None,
    typer.Option("--box", metavar="X1,Y1,X2,Y2", help="A box in pixels. Repeat for more."),
]
Labels = Annotated[
    list[str] | None, typer.Option("--label", help="The class of each --box, in the same order.")
]
By = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ASPECTS",
        help="Any of color, location, action, shape and your own, joined by commas. Every "
        "expression then uses all of them. [default: each alone, and joined where one is not "
        "enough]",
    ),
]
Detail = Annotated[
    bool, typer.Option("--detail", help="Show the whole image in tiles, at many times the cost.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Image = Annotated[Path | None, typer.Argument(help="A picture.")]
Batch = Annotated[Path | None, typer.Option("--batch", help="JSON Lines, one request a line.")]
BatchImages = Annotated[
    Path | None, typer.Option("--images", help="With --batch: the images' folder.")
]

BatchOut = Annotated[
    Path | None,
    typer.Option(help="With --batch: a folder for the results. A run goes on where it stopped."),
]
Workers = Annotated[
    int | None, typer.Option(min=1, help="Start N local Dask workers, which take the GPUs in turn.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Join the Dask cluster at this address.")
]

Segmenter = Annotated[str, typer.Option(help="For methods with masks: a hub name or a folder.")]
Masks = Annotated[
    list[Path] | None,
    typer.Option("--mask", help="A region, white on black in a picture of the image's size."),
]
Blackouts = Annotated[
    Path | None, typer.Option(help="A folder of blacked-out copies, named as the images.")
]
ShowBy = Annotated[
    Variant,
    typer.Option(
        metavar="NAME",
        help="How regions are shown: auto, crop, zoom, crg (the paper's), or its variants "
        "single, enclosing, segments, everything, overlay-boxes, overlay-masks and set-of-mark.",
    ),
]
Alpha = Annotated[float, typer.Option(help="Guidance strength. 0 is the plain model.")]
ScoreAlpha = Annotated[
    float | None,
    typer.Option(
        help="Guidance strength. 0 is the plain model. [default: 0.2 for auto, crop and zoom, "
        "else 1]"
    ),
]
Cutoff = Annotated[
    float,
    typer.Option(help="Rule out tokens below this share of the likeliest one's. The paper has 0."),
]
MaxTokens = Annotated[int, typer.Option(help="The longest answer.")]
Equation = Annotated[int, typer.Option(help="The paper's Eq. 2, or Eq. 3, which renormalises.")]
Reduction = Annotated[Reduce, typer.Option(help="How a text's tokens make its score.")]
ScoreBy = Annotated[
    Basis | None,
    typer.Option(
        help='The text forced as a caption, the probability of "Yes", or both. '
        "[default: both with --method auto, else caption]"
    ),
]
Save = Annotated[
    Path | None, typer.Option(metavar="PICTURE", help="Draw the result into this .png or .jpg.")
]
SaveViews = Annotated[
    Path | None, typer.Option("--save-views", help="A folder for the pictures that the model saw.")
]

Images = Annotated[
    Path | None, typer.Option(help="The images' folder. [default: found near DATASET]")
]
EvalOut = Annotated[
    Path | None,
    typer.Option(
        help="Folder for the results. A run goes on where it stopped. "
        "[default: one in deixis-eval for each task and model]"
    ),
]
Limit = Annotated[int | None, typer.Option(min=1, help="Use only N images of a fixed shuffle.")]
Skip = Annotated[int, typer.Option(min=0, help="Pass over the first N images of that shuffle.")]
REFERRING = "A refer folder, the output of label, or a folder with instances.json and refs.jsonl."
Referring = Annotated[Path, typer.Argument(help=REFERRING)]
Splits = Annotated[
    list[str] | None, typer.Option("--split", help="Such as test. [default: all but train]")
]
AspectFile = Annotated[
    Path | None, typer.Option("--aspects", help="A TOML file with aspects of your own.")
]
ClassNames = Annotated[
    bool, typer.Option("--class-names", help="Never call a person a man, woman, boy or girl.")
]
Grounder = Annotated[
    str | None,
    typer.Option(metavar="MODEL", help="Have a checkpoint of `train grounder` choose the box."),
]
Speaker = Annotated[
    str | None,
    typer.Option(
        metavar="MODEL", help="Have this model describe a red box, trained for it or not."
    ),
]
Guard = Annotated[
    bool, typer.Option("--detect/--no-detect", help="Look for rivals that have no box.")
]


def named(values: list[str] | None) -> tuple[str, ...]:
    """The values of an option that can be repeated, or joined by commas."""
    return tuple(dict.fromkeys(n.strip() for value in values or () for n in value.split(",")))


def check_save(save: Path | None, image: Path) -> None:
    if save and save.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise InputError(f"--save {save} names no picture; end it in .png or .jpg")
    if save and save.exists() and image.exists() and save.samefile(image):
        raise InputError(f"--save would draw over {image} itself; choose another name")


def custom_aspects(path: Path | None) -> tuple[CustomAspect, ...]:
    return read_aspects(path) if path else ()


def aspects(by: list[str] | None, custom: Sequence[CustomAspect]) -> Aspects | None:
    return parse_aspects(by, names_with(custom)) if by else None


def default_folder(parent: str, job: str, model: str, settings: object) -> Path:
    """One for each job and each choice of settings, so that running again goes on."""
    name = re.sub(r"[^\w.-]", "_", f"{job:.60}-{Path(model).name:.80}")
    return Path(parent) / f"{name}-{hashlib.sha256(json.dumps(settings).encode()).hexdigest()[:6]}"


def library(
    model: str,
    detector: str | None,
    device: str | None,
    dtype: str | None,
    segmenter: str = DEFAULT_SEGMENTER,
) -> "Library":
    """Like `start`, for work on a whole dataset."""
    from deixis.models.library import Library
    from deixis.models.loading import quieten_libraries

    quieten_libraries()
    return Library(model, detector, segmenter, device, dtype)


def pinned_library(
    model: str,
    detector: str | None,
    device: str | None,
    dtype: str | None,
    segmenter: str = DEFAULT_SEGMENTER,
) -> tuple["Library", dict[str, str | None]]:
    """Like `library`, held to one revision, with the settings that record it."""
    from deixis.models.revisions import identify

    models = library(model, detector, device, dtype, segmenter)
    identity = identify(model)
    if not Path(model).is_dir():  # A folder keeps the name that the user knows it by.
        models.model = identity.pinned
    return models, identity.settings()


def pinned(role: str, name: str | None) -> tuple[str | None, dict[str, str | None]]:
    """A further model's lasting name, and the settings that record it."""
    if name is None:
        return None, {}
    from deixis.models.revisions import identify

    identity = identify(name)
    return identity.pinned, {role: identity.model, f"{role}_revision": identity.revision}


def start(
    model: str,
    detector: str | None,
    device: str | None,
    dtype: str | None,
    segmenter: str = DEFAULT_SEGMENTER,
    aspects: Path | None = None,
    speaker: str | None = None,
) -> "Deixis":
    """Import torch and the rest. Call it once the input has been checked."""
    from deixis.api import Deixis
    from deixis.models.loading import quieten_libraries

    quieten_libraries()
    return Deixis(
        model,
        detector=detector,
        segmenter=segmenter,
        aspects=aspects,
        speaker=speaker,
        device=device,
        dtype=dtype,
    )
