"""`deixis train aspects`."""

from pathlib import Path
from typing import Annotated

import typer

from deixis.cli.output import show
from deixis.cli.train import options as shared
from deixis.cli.train.session import training
from deixis.formats.texts import read_tagged, read_texts
from deixis.training.folder import check_free


def aspects(
    dataset: Annotated[Path, typer.Argument(help="A referring dataset, or files of expressions.")],
    out: shared.Out,
    model: Annotated[str, typer.Option(help="A BERT to start from.")] = shared.BERT,
    tagged: Annotated[
        bool, typer.Option("--tagged", help="DATASET is JSON Lines of text and aspects to learn.")
    ] = False,
    epochs: Annotated[
        float, typer.Option(min=0.001, help="How often to go through the texts.")
    ] = 1,
    rate: Annotated[float, typer.Option(min=0, help="The learning rate.")] = 5e-5,
    batch: Annotated[int, typer.Option(min=1, help="Texts in one pass of one process.")] = 32,
    *,
    common: shared.Training,
) -> None:
    """Train a classifier that tells an expression's aspects, for `deixis aspects --model`.

    Example: deixis train aspects refcoco --out tagger
    """
    check_free(out)
    problems: list[str] = []
    found = (read_tagged if tagged else read_texts)(dataset, problems)
    from deixis.training import tagger
    from deixis.training.examples import is_held_out

    texts = [text for text in found if not is_held_out(text.about, common.hold_out)]
    settings = {"task": "aspects", "model": model, "epochs": epochs, "rate": rate}
    content = [(own.text, own.aspects) if tagged else own.text for own in texts]
    with training(out, settings, content, batch, common, problems) as (trainer, folder):
        tagger.train(texts, tagged, model, epochs, rate, trainer, folder)
        if trainer.main:
            show(f"Written to {out}")
