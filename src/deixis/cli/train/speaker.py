"""`deixis train speaker`."""

import math
from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Literal

import typer

from deixis.cli import options
from deixis.cli.train import options as shared
from deixis.cli.train.session import training
from deixis.core.errors import InputError
from deixis.core.words import names_in
from deixis.training.folder import check_free

VIT = "google/vit-base-patch16-224"
LOSSES = ("generation", "contrastive", "matching")


def speaker(
    dataset: options.Referring,
    out: shared.Out,
    model: Annotated[
        str | None,
        typer.Option(
            help="A BLIP, or a chat model to adapt with LoRA. [default: --vision and --text]"
        ),
    ] = None,
    vision: Annotated[str, typer.Option(help="Without --model: the ViT to start from.")] = VIT,
    text: Annotated[
        str, typer.Option(help="Without --model: the BERT to start from.")
    ] = shared.BERT,
    prompts: Annotated[
        Literal["annotated", "default", "all"],
        typer.Option(help="Prompts name each text's aspects, none, or all four."),
    ] = "annotated",
    tagger: Annotated[str | None, typer.Option(help="The folder of `train aspects`.")] = None,
    dim: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Darken what is outside the box. [default: 0; LoRA: 0.8]"),
    ] = None,
    losses: Annotated[
        str | None,
        typer.Option(help=f"The losses of BLIP's first stage. [default: {','.join(LOSSES)}]"),
    ] = None,
    easy_negatives: Annotated[
        bool,
        typer.Option(
            "--easy-negatives",
            help="Take the matching loss's wrong pairs from other images, not from the same one.",
        ),
    ] = False,
    sizes: Annotated[
        str | None, typer.Option(help="The pictures' side in BLIP's two stages. [default: 224,384]")
    ] = None,
    epochs: Annotated[
        str | None,
        typer.Option(help="The epochs of each stage. [default: 10,3 for BLIP, 2 for LoRA]"),
    ] = None,
    rate: Annotated[
        str | None,
        typer.Option(help="The learning rate of each stage. [default: 1e-5,1e-6; LoRA: 5e-4]"),
    ] = None,
    batch: Annotated[
        int | None,
        typer.Option(
            min=1, help="The size of a batch. [default: 16 texts for BLIP, 2 objects for LoRA]"
        ),
    ] = None,
    splits: shared.Splits = None,
    images: options.Images = None,
    *,
    common: shared.Training,
    as_json: options.AsJson = False,
) -> None:
    """Teach a model to describe a red box by aspect, for --speaker.

    Example: deixis train speaker refcoco --model HuggingFaceTB/SmolVLM-256M-Instruct --out speaker
    """
    given = {
        "losses": losses and _losses(losses),
        "easy_negatives": easy_negatives,
        "sizes": sizes and _numbers("--sizes", sizes, int),
        "epochs": epochs and _numbers("--epochs", epochs, float),
        "rates": rate and _numbers("--rate", rate, float),
    }
    given = {name: value for name, value in given.items() if value}
    check_free(out)
    from deixis.cli.train.held_out import tell_of
    from deixis.training.held_out import divide

    data = divide(dataset, images, names_in(splits), common.hold_out)
    from deixis.imaging.red_box import RedBox
    from deixis.jobs.aspects import tagged
    from deixis.models.quiet import quieten_libraries
    from deixis.training import figures
    from deixis.training import speaker as recipe

    quieten_libraries()
    found = tagged(
        [example.text for example in data.examples], tagger, "cpu" if common.cpu else None
    )
    examples = [e._replace(aspects=own) for e, own in zip(data.examples, found, strict=True)]
    content, base = data._replace(examples=examples).content(), recipe.Base(model, vision, text)
    batch = batch or (16 if base.is_blip else 2)
    dim = (0 if base.is_blip else recipe.LORA_DIM) if dim is None else dim
    style = RedBox(prompts=prompts, dim=dim, hint="" if base.is_blip else recipe.LORA_HINT)
    settings = {"task": "speaker", **asdict(base), "prompts": prompts, "dim": dim, **given}
    with training(out, settings, content, batch, common, data.problems) as (trainer, folder):
        trained = recipe.train(examples, base, style, given, trainer, folder)
        if trainer.main:
            heard = figures.of_speaker(trained, data.held_out)
            tell_of(heard, "target", data.held_out, out, as_json)


def _losses(text: str) -> tuple[str, ...]:
    named = names_in([text])
    if "generation" not in named or set(named) - set(LOSSES):
        raise InputError("--losses takes generation, and any of contrastive and matching")
    return tuple(name for name in LOSSES if name in named)


def _numbers(option: str, text: str, kind: Callable[[str], float]) -> tuple[float, ...]:
    try:
        numbers = tuple(map(kind, text.split(",")))
    except ValueError:
        numbers = ()
    least = 1 if kind is int else 0
    if len(numbers) > 2 or not any(numbers) or not all(least <= n < math.inf for n in numbers):
        raise InputError(
            f"{option} {text!r:.40} cannot be used; give a number, or one for each stage"
        )
    return numbers
