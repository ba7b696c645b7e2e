"""`deixis train grounder`."""

from typing import Annotated

import typer

from deixis.cli import options
from deixis.cli.train import options as shared
from deixis.cli.train.session import training
from deixis.core.errors import InputError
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
    epochs: Annotated[
        float | None, typer.Option(min=0.001, help="[default: 3; light: 300 steps, or one epoch]")
    ] = None,
    rate: Annotated[
        float | None, typer.Option(min=1e-12, help="[default: 2e-5; light: 0.05]")
    ] = None,
    batch: Annotated[int | None, typer.Option(min=1, help="[default: 4; light: 128]")] = None,
    accumulate: shared.Accumulate = 1,
    splits: shared.Splits = None,
    hold_out: shared.HoldOut = 0.1,
    images: options.Images = None,
    precision: shared.Precision = None,
    seed: shared.Seed = 0,
    cpu: shared.Cpu = False,
    as_json: options.Json = False,
) -> None:
    """Teach a model to find the box of an expression, for --grounder.

    Example: deixis train grounder labelled --model IDEA-Research/grounding-dino-tiny --out grounder
    """
    if model and (vision, text) != (VISION, TEXT):
        raise InputError("--vision and --text make a light grounder; leave them or --model out")
    check_free(out)
    from deixis.cli.train.held_out import divide, tell_of

    data = divide(dataset, images, splits, hold_out)
    from deixis.training import dino, figures, ranker

    rate, batch = (
        rate or (dino if model else ranker).RATE,
        batch or (dino if model else ranker).BATCH,
    )
    settings = {"task": "grounder", "model": model, "epochs": epochs, "rate": rate}
    settings |= {} if model else {"vision": vision, "text": text}
    pace = batch, accumulate, seed, precision
    with training(out, settings, data.content(), pace, cpu, data.problems) as (trainer, folder):
        trained = (
            dino.train(data.examples, model, epochs or dino.EPOCHS, rate, trainer, folder)
            if model
            else ranker.train(data.examples, (vision, text), epochs, rate, trainer, folder)
        )
        if trainer.main:
            found = figures.of_grounder(trained, data.held_out)
            tell_of(found, "expression", data.held_out, out, as_json)
