"""`deixis locate` and `deixis ground`."""

from dataclasses import asdict
from typing import Annotated

import typer

from deixis.cli import options
from deixis.cli.batch import run_batch
from deixis.cli.groups import Batching, Models, Output, RankingOptions
from deixis.cli.output import places, save_drawing, say, show, show_json
from deixis.core.errors import InputError
from deixis.core.limits import MAX_CAPTION, check_text
from deixis.core.options import refuse_beside_grounder
from deixis.core.regions import check_regions
from deixis.formats.batch_file import GroundLine, LocateLine, read_batch
from deixis.imaging.images import load_image
from deixis.models.revisions import pinned


def locate(
    image: options.Image = None,
    text: Annotated[str | None, typer.Argument(help="What to find.")] = None,
    *,
    boxes: options.Boxes = None,
    labels: options.Labels = None,
    noun: Annotated[
        str | None, typer.Option(help="What the detector looks for. [default: the head noun]")
    ] = None,
    ranking: RankingOptions,
    grounder: options.Grounder = None,
    detail: options.Detail = False,
    batching: Batching,
    output: Output,
    models: Models,
) -> None:
    """Find the box that a text refers to, among given or detected ones.

    A --batch line has id, image, text, and optional boxes and labels.

    Example: deixis locate soccer.jpg "the player in blue"
    """
    if grounder:
        refuse_beside_grounder(ranking.checked(), noun)
    grounder, chosen_by = pinned("grounder", grounder)
    settings = {**asdict(ranking.checked()), "noun": noun, "grounder": grounder}
    batching.refuse_others(image, boxes, labels, output.save)
    if batching.batch:
        lines, out = read_batch(batching.batch, LocateLine, batching.images), batching.out
        return run_batch("locate", lines, settings, models, out, detail=detail, recorded=chosen_by)
    batching.refuse_out()
    if image is None or text is None:
        raise InputError("locate needs an IMAGE and a TEXT, or --batch FILE")
    check_text(text)
    output.check(image)
    picture = load_image(image)
    check_regions(boxes, labels, picture.size)
    photo = models.deixis().look(picture, detail=detail)
    located = photo.locate(text, boxes, labels=labels, **settings)
    save_drawing(output.save, lambda: photo.draw(located))
    if output.as_json:
        return show_json(located.to_dict())
    best = " ".join(str(located.candidates[n].box) for n in located.indices) or located.box
    show(f"{located.verdict}: {best or 'the detector found no candidate'}")
    if located.failed:
        show(f'The best box does not show "{located.failed}".')
    for candidate in sorted(located.candidates, key=lambda c: -c.probability):
        show(f"  {candidate.probability:.2f}  {candidate.box}  {candidate.label or ''}".rstrip())
    return None


def ground(
    image: options.Image = None,
    caption: Annotated[str | None, typer.Argument(help="A text about the picture.")] = None,
    *,
    boxes: options.Boxes = None,
    labels: options.Labels = None,
    ranking: RankingOptions,
    detail: options.Detail = False,
    batching: Batching,
    output: Output,
    models: Models,
) -> None:
    """Find the box of every noun phrase of a caption.

    A --batch line is as for locate.

    Example: deixis ground soccer.jpg "A player in blue runs after a ball"
    """
    settings = asdict(ranking.checked())
    batching.refuse_others(image, boxes, labels, output.save)
    if batching.batch:
        lines = read_batch(batching.batch, GroundLine, batching.images)
        return run_batch("ground", lines, settings, models, batching.out, detail=detail)
    batching.refuse_out()
    if image is None or caption is None:
        raise InputError("ground needs an IMAGE and a CAPTION, or --batch FILE")
    check_text(caption, MAX_CAPTION)
    output.check(image)
    picture = load_image(image)
    check_regions(boxes, labels, picture.size)
    photo = models.deixis().look(picture, detail=detail)
    grounding = photo.ground(caption, boxes, labels=labels, **settings)
    save_drawing(output.save, lambda: photo.draw(grounding))
    if not grounding.phrases:
        say("note: the caption has no noun phrase; to find one thing, use locate")
    if output.as_json:
        return show_json(grounding.to_dict())
    width = max((len(phrase.text) for phrase in grounding.phrases), default=0)
    for phrase in grounding.phrases:
        show(f"{phrase.text:{width}}  {places(phrase)}")
    return None
