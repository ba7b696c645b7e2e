"""Single options that several commands take. `groups.py` has those that go together."""

from pathlib import Path
from typing import Annotated

import typer

from deixis.core.options import Basis, Reduce, Variant
from deixis.core.speaker_options import MIN_CONFIDENCE

Dataset = Annotated[
    Path,
    typer.Argument(help="A file or a folder of boxes in a usual format, or a folder of images."),
]
Exclude = Annotated[
    list[Path] | None,
    typer.Option(help="Leave out the images of this dataset, folder or list of names."),
]
Device = Annotated[
    str | None,
    typer.Option(help="cpu, cuda, cuda:N, mps, or auto for all GPUs. [default: the best]"),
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
        "expression then uses all of them. [default: the fewest facts that do the job]",
    ),
]
Detail = Annotated[
    bool, typer.Option("--detail", help="Show the whole image in tiles, at many times the cost.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Image = Annotated[Path | None, typer.Argument(help="A picture.")]
Batch = Annotated[Path | None, typer.Option("--batch", help="JSON Lines, one request a line.")]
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
Alpha = Annotated[
    float,
    typer.Option(help="How strongly the model is guided towards the regions. 0 turns that off."),
]
ScoreAlpha = Annotated[
    float | None,
    typer.Option(
        help="How strongly the model is guided towards the regions. 0 turns that off. "
        "[default: 0.4 for auto, crop and zoom, "
        "else 1]"
    ),
]
Cutoff = Annotated[
    float,
    typer.Option(help="Rule out tokens below this share of the likeliest one's. The paper has 0."),
]
MaxTokens = Annotated[int, typer.Option(help="The most tokens that an answer may have.")]
Equation = Annotated[int, typer.Option(help="The paper's Eq. 2, or Eq. 3, which renormalises.")]
Reduction = Annotated[Reduce, typer.Option(help="How a text's tokens make its score.")]
ScoreBy = Annotated[
    Basis | None,
    typer.Option(
        help='What a score is made of: the likelihood of the text as a caption, that of "Yes" to '
        "it, both, its facts each checked in their own region, or a served model's rating. "
        "[default: both with --method auto, else caption]"
    ),
]
SaveViews = Annotated[
    Path | None, typer.Option("--save-views", help="A folder for the pictures that the model saw.")
]

Images = Annotated[
    Path | None, typer.Option(help="The images' folder. [default: found near DATASET]")
]
Limit = Annotated[int | None, typer.Option(min=1, help="Use only N images of a fixed shuffle.")]
REFERRING = "A refer folder, the output of label, or a folder with instances.json and refs.jsonl."
Referring = Annotated[Path, typer.Argument(help=REFERRING)]
Splits = Annotated[
    list[str] | None,
    typer.Option("--split", help="Use only this split, such as test. [default: all but train]"),
]
AspectFile = Annotated[
    Path | None, typer.Option("--aspects", help="A TOML file with aspects of your own.")
]
NounFile = Annotated[
    Path | None,
    typer.Option(help='A TOML file that says how classes are spoken: RBC = "red blood cell".'),
]
ClassNames = Annotated[
    bool,
    typer.Option(
        "--class-names",
        help='Say only "person", and never man, woman, boy or girl. To name a class, use --nouns '
        "or --label.",
    ),
]
MinConfidence = Annotated[
    float | None,
    typer.Option(
        help="Say only what is this likely to be true of its object and of no other. "
        f"[default: {MIN_CONFIDENCE}; with --beams, 0.5]"
    ),
]
Grounder = Annotated[
    str | None,
    typer.Option(metavar="MODEL", help="Have a checkpoint of `train grounder` choose the box."),
]
Speaker = Annotated[
    str | None,
    typer.Option(
        metavar="MODEL", help="Have this model write whole phrases for a box drawn in red."
    ),
]
Detect = Annotated[
    bool,
    typer.Option(
        "--detect/--no-detect",
        help="Look for objects without a box that an expression might fit too.",
    ),
]
