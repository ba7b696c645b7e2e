"""`deixis describe`."""

from pathlib import Path
from typing import Annotated

import typer

from deixis.cli import options
from deixis.cli.groups import (
    Models,
    Output,
)
from deixis.cli.output import save_drawing, say, show, show_json
from deixis.core.aspects import names_with, parse_aspects
from deixis.core.regions import check_regions
from deixis.formats.aspect_file import read_aspects
from deixis.imaging.images import load_image
from deixis.results.speaker import Description


def describe(
    image: Annotated[Path, typer.Argument(help="A picture.")],
    *,
    boxes: options.Boxes = None,
    labels: options.Labels = None,
    by: options.By = None,
    detect: options.Detect = True,
    aspect_file: options.AspectFile = None,
    speaker: options.Speaker = None,
    class_names: options.ClassNames = False,
    min_confidence: options.MinConfidence = None,
    output: Output,
    models: Models,
) -> None:
    """Write expressions for the given boxes, or for every detected object.

    Example: deixis describe soccer.jpg --box 265,175,845,780 --by color
    """
    if by:  # Checked here too, so that a slip is told before torch is imported.
        parse_aspects(by, names_with(read_aspects(aspect_file) if aspect_file else ()))
    output.check(image)
    picture = load_image(image)
    check_regions(boxes, labels, picture.size)
    photo = models.deixis(aspect_file, speaker).look(picture)
    descriptions = photo.describe_all(
        boxes,
        by or None,
        labels=labels,
        detect=detect,
        class_names=class_names,
        min_confidence=min_confidence,
    )
    if not descriptions:
        say("note: the detector found no object; give a box with --box")
    for description in descriptions:
        if output.as_json:
            show_json({"image": str(image), **description.to_dict()})
        else:
            _show(description)
    save_drawing(output.save, lambda: photo.draw(*descriptions))


def _show(description: Description) -> None:
    show(f"{description.object_id}  {description.label}  {description.box}")
    for found in description.expressions:
        facts = ", ".join(f"{own.kind} {own.probability:.2f}" for own in found.facts)
        show(f"   {found.confidence:.2f}  {found.text}  ({facts})")
    for declined in description.declined:
        show(f"      -  {', '.join(declined.aspects) or 'its noun'} declined: {declined.reason}")
