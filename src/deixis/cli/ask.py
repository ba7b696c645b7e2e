"""`deixis ask`."""

from dataclasses import asdict
from typing import Annotated

import typer

from deixis.cli import options
from deixis.cli.batch import run_batch
from deixis.cli.groups import Batching, Models, Output
from deixis.cli.output import places, save_drawing, save_views, say, show, show_json, show_piece
from deixis.core.errors import InputError
from deixis.core.limits import check_question
from deixis.core.options import Asking
from deixis.formats.batch_file import AskLine, copy_in, read_batch
from deixis.imaging.images import load_image
from deixis.imaging.masks import check_areas
from deixis.results.guidance import Answer


def ask(
    image: options.Image = None,
    question: Annotated[str | None, typer.Argument(help="What to ask.")] = None,
    *,
    boxes: options.Boxes = None,
    masks: options.Masks = None,
    method: options.ShowBy = "auto",
    alpha: options.Alpha = 1.0,
    cutoff: options.Cutoff = 0.1,
    max_tokens: options.MaxTokens = 256,
    temperature: Annotated[
        float, typer.Option(help="How random the answer is. 0 takes the likeliest token each time.")
    ] = 0.0,
    seed: Annotated[int, typer.Option(help="Seeds the answer where --temperature is above 0.")] = 0,
    views: options.SaveViews = None,
    detail: options.Detail = False,
    batching: Batching,
    blackouts: options.Blackouts = None,
    output: Output,
    models: Models,
) -> None:
    """Answer a question about the given regions, or about the things that it names.

    A --batch line has id, image, text, and optional boxes and masks. A question file of the CRG
    authors (question_id, bboxs) gets answers in their format.

    Example: deixis ask soccer.jpg "What color is the shirt?" --box 55,203,338,778
    """
    settings = asdict(Asking(method, alpha, cutoff, max_tokens, temperature, seed))
    if blackouts and (not blackouts.is_dir() or method not in ("auto", "crg") or views):
        raise InputError("--blackouts needs a folder and --method crg, and has no views to save")
    batching.refuse_others(image, boxes, masks, views, output.save)
    if batching.batch:
        lines = read_batch(batching.batch, AskLine, batching.images)
        for line in lines:
            if isinstance(line, AskLine) and blackouts:
                line.blackout = copy_in(blackouts, line.image)
        return run_batch("ask", lines, settings, models, batching.out, detail=detail)
    batching.refuse_out()
    if image is None or question is None:
        raise InputError("ask needs an IMAGE and a QUESTION, or --batch FILE")
    check_question(question)
    output.check(image)
    picture = load_image(image)
    check_areas(boxes, masks, picture.size)
    blackout = blackouts and load_image(copy_in(blackouts, image.name))
    photo = models.deixis().look(picture, detail=detail)
    stream = None if output.as_json else show_piece
    given = photo.ask(question, boxes, masks=masks, blackout=blackout, stream=stream, **settings)
    if output.as_json:
        show_json(given.to_dict())
    else:
        show()
        _tell(given)
    if models.endpoint and alpha and not given.settings.alpha:
        shown = "a crop" if given.regions else "the whole picture"
        say(f"note: an endpoint cannot be guided, so this is the plain answer about {shown}")
    save_drawing(output.save, lambda: photo.draw(given))
    if views:
        save_views(photo.views(given), views, f"{image.stem}-{given.settings.method}")
    return None


def _tell(answer: Answer) -> None:
    for phrase in answer.phrases:
        say(f"note: {phrase.text}{phrase.details}: {places(phrase)}")
    if answer.settings.alpha and not answer.guided:
        say("note: no region was found, so this is the plain model's answer; give one with --box")
    if not answer.complete:
        say(f"note: the answer was cut at {answer.settings.max_tokens} tokens; raise --max-tokens")
