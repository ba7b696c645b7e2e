"""`deixis score`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from deixis.cli import options
from deixis.cli.batch import run_batch
from deixis.cli.groups import (
    Batching,
    Models,
    Output,
)
from deixis.cli.output import places, save_drawing, save_views, show, show_json
from deixis.core.errors import InputError
from deixis.core.files import Json
from deixis.core.limits import check_captions
from deixis.core.options import Scoring
from deixis.formats.batch_file import ScoreLine, read_batch
from deixis.formats.prompts import read_prompts
from deixis.imaging.images import load_image
from deixis.imaging.masks import check_areas
from deixis.results.guidance import Scores


def score(
    image: Annotated[
        Path | None, typer.Argument(help="A picture, or a folder of pictures with their prompts.")
    ] = None,
    texts: Annotated[list[str] | None, typer.Argument(help="The texts to compare.")] = None,
    *,
    boxes: options.Boxes = None,
    masks: options.Masks = None,
    method: options.ShowBy = "auto",
    alpha: options.ScoreAlpha = None,
    equation: options.Equation = 2,
    reduce: options.Reduction = "mean",
    by: options.ScoreBy = None,
    explain: Annotated[
        bool | None,
        typer.Option(
            help="Find which region each phrase rests on, which takes longer. "
            "[default: yes, but not for a folder's table]"
        ),
    ] = None,
    tokens: Annotated[bool, typer.Option("--tokens", help="Show every token's values.")] = False,
    views: options.SaveViews = None,
    prompts: Annotated[
        Path | None,
        typer.Option(help="For a folder: a CSV or JSON Lines file of file_name and prompt."),
    ] = None,
    detail: options.Detail = False,
    batching: Batching,
    output: Output,
    models: Models,
) -> None:
    """Score how well each text fits the image. Higher is better.

    A --batch line has id, image, texts, and optional boxes and masks.

    Example: deixis score soccer.jpg "A player in blue" "A player in green"
    """
    folder = image if image and image.is_dir() else None
    table = folder is not None and not output.as_json
    settings = asdict(Scoring(method, alpha, equation, reduce, by))
    settings["explain"] = not table if explain is None else explain
    if prompts and (texts or not folder):
        raise InputError("--prompts goes with a folder of images and no TEXT")
    batching.refuse_others(image, boxes, masks, views, output.save)
    if batching.batch:
        lines = read_batch(batching.batch, ScoreLine, batching.images)
        return run_batch("score", lines, settings, models, batching.out, detail=detail)
    if folder:
        if boxes or masks or views or output.save:
            raise InputError(
                "--box, --mask, --save and --save-views go with one image; use --batch"
            )
        lines = read_prompts(folder, check_captions(texts) if texts else (), prompts)
        shown = _show_row if table else show_json
        return run_batch("score", lines, settings, models, batching.out, detail=detail, show=shown)
    batching.refuse_out()
    if image is None or not texts:
        raise InputError("score needs an IMAGE and a TEXT, a folder, or --batch FILE")
    check_captions(texts)
    output.check(image)
    picture = load_image(image)
    check_areas(boxes, masks, picture.size)
    photo = models.deixis().look(picture, detail=detail)
    scores = photo.score(texts, boxes, masks=masks, **settings)
    if output.as_json:
        show_json(scores.to_dict())
    else:
        _show(scores, tokens)
    save_drawing(output.save, lambda: photo.draw(scores))
    if views:
        save_views(photo.views(scores), views, f"{image.stem}-{scores.settings.method}")
    return None


def _show(scores: Scores, tokens: bool) -> None:
    show("  score  unguided")
    for fit in scores.texts:
        show(f"{fit.score:7.2f}  {fit.unguided:8.2f}  {fit.text}")
        for phrase in fit.phrases:
            evidence = "" if phrase.evidence is None else f"{phrase.evidence:+.1f}"
            show(f"{evidence:>25}  {phrase.text}{phrase.details}: {places(phrase)}")
        if fit.note:
            show(f"{'':21}{fit.note}")
        if tokens:
            show(f"{'plain':>27}  masked  guided")
            for token in fit.tokens:
                show(f"{token.plain:27.2f}{token.masked:8.2f}{token.guided:8.2f}  {token.text!r}")
    if (used := scores.settings).by == "rating":
        return show("The model's own rating from 0 to 1, without guidance")
    if used.by == "facts":
        return show("The mean chance of each text's facts, each checked in its own region")
    return show(
        f"{used.method}, alpha {used.strength:g}, Eq. {used.equation}, {used.reduce}, by {used.by}"
    )


def _show_row(result: Json) -> None:
    for fit in result.get("texts", ()):
        note = "  (no region found)" if fit["note"] else ""
        show(f"{fit['score']:7.2f}  {result['id']}  {fit['text']}{note}")
