"""Options that several commands take."""

from typing import TYPE_CHECKING, Annotated

import typer

from deixis.core.aspects import Aspects, parse_aspects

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


def aspects(by: list[str] | None) -> Aspects | None:
    return parse_aspects(by) if by else None


def start(model: str, detector: str | None, device: str | None, dtype: str | None) -> "Deixis":
    """Import torch and the rest. Call it once the input has been checked."""
    from deixis.api import Deixis
    from deixis.models.loading import quieten_libraries

    quieten_libraries()
    return Deixis(model, detector=detector, device=device, dtype=dtype)
