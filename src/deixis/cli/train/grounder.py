"""`deixis train grounder`."""

from typing import Annotated

import typer

from deixis.cli import options
from deixis.cli.train import options as shared
from deixis.cli.train.session import training
from deixis.core.errors import InputError
from deixis.core.words import names_in
from deixis.training.folder import check_free

VISION, TEXT = "facebook/dinov2-small", "sentence-transformers/all-MiniLM-L6-v2"


def grounder(
    dataset: options.Referring,
    out: shared.Out,
    model: Annotated[
        str | None,
        typer.Option(help="A Grounding DINO. [default: a light grounder of given boxes]"),
    ] = None,
    vision: Annotated[str, typer.Option(help="The light one's frozen DINOv2 or ViT.")] = VISION,
    text: Annotated[str, typer.Option(help="The light one's frozen text encoder.")] = TEXT,
    negatives: Annotated[
        bool, typer.Option("--negatives", help="Teach the light one to answer that no box fits.")
    ] = False,
    epochs: Annotated[
        float | None,
        typer.Option(
            min=0.001,
            help="How often to go through the texts. [default: 3; light: 300 steps, or once]",
        ),
    ] = None,
    rate: Annotated[
        float | None,
        typer.Option(min=1e-12, help="The learning rate. [default: 2e-5; light: 0.05]"),
    ] = None,
    batch: Annotated[
        int | None, typer.Option(min=1, help="The texts in one batch. [default: 4; light: 128]")
    ] = None,
    splits: shared.Splits = None,
    images: options.Images = None,
    *,
    common: shared.Training,
    as_json: options.AsJson = False,
) -> None:
    """Teach a model to find the box of an expression, for --grounder.

    Example: deixis train grounder labelled --model IDEA-Research/grounding-dino-tiny --out grounder
    """
    if model and (vision, text, negatives) != (VISION, TEXT, False):
        raise InputError(
            "--vision, --text and --negatives are for a light grounder; leave them or --model out"
        )
    check_free(out)
    from deixis.cli.train.held_out import tell_of
    from deixis.training.held_out import divide

    data = divide(dataset, images, names_in(splits), common.hold_out, negatives)
    from deixis.training import dino, figures, ranker

    rate, batch = (
        rate or (dino if model else ranker).RATE,
        batch or (dino if model else ranker).BATCH,
    )
    settings = {"task": "grounder", "model": model, "epochs": epochs, "rate": rate}
    settings |= {} if model else {"vision": vision, "text": text}
    with training(out, settings, data.content(), batch, common, data.problems) as (trainer, folder):
        trained = (
            dino.train(data.examples, model, epochs or dino.EPOCHS, rate, trainer, folder)
            if model
            else ranker.train(data.examples, (vision, text), epochs, rate, trainer, folder)
        )
        if trainer.main:
            found = figures.of_grounder(trained, data.held_out)
            tell_of(found, "expression", data.held_out, out, as_json)
