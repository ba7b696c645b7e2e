"""Options that several commands take."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deixis.core.aspects import Aspects, parse_aspects
from deixis.core.options import DEFAULT_SEGMENTER, Basis, Reduce, Variant

if TYPE_CHECKING:
    from deixis.api import Deixis

Model = Annotated[str, typer.Option(help="Vision-language model: a hub name or a folder.")]
Detector = Annotated[
    str | None, typer.Option(help="One detector for everything: a hub name or a folder.")
]
Device = Annotated[str | None, typer.Option(help="cpu, cuda, cuda:N or mps. [default: the best]")]
Dtype = Annotated[
    str | None,
    typer.Option(help="float32, bfloat16 or float16. [default: bfloat16 where it is native]"),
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
        help="Any of color, location, action and shape, joined by commas. Every expression then "
        "uses all of them. [default: each alone, and pairs where one is not enough]",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Image = Annotated[Path | None, typer.Argument(help="A picture.")]
Batch = Annotated[Path | None, typer.Option("--batch", help="JSON Lines, one request a line.")]
BatchImages = Annotated[
    Path | None, typer.Option("--images", help="With --batch: the images' folder.")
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
SaveViews = Annotated[
    Path | None, typer.Option("--save-views", help="A folder for the pictures that the model saw.")
]


def aspects(by: list[str] | None) -> Aspects | None:
    return parse_aspects(by) if by else None


def start(
    model: str,
    detector: str | None,
    device: str | None,
    dtype: str | None,
    segmenter: str = DEFAULT_SEGMENTER,
) -> "Deixis":
    """Import torch and the rest. Call it once the input has been checked."""
    from deixis.api import Deixis
    from deixis.models.loading import quieten_libraries

    quieten_libraries()
    return Deixis(model, detector=detector, segmenter=segmenter, device=device, dtype=dtype)
