"""The options that the recipes share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import typer

BERT = "google-bert/bert-base-uncased"

Out = Annotated[Path, typer.Option(help="Folder for the checkpoint. A stopped run goes on there.")]
Splits = Annotated[
    list[str] | None,
    typer.Option("--split", help="Train on this split. [default: train, or else all]"),
]


@dataclass(frozen=True)
class Training:
    accumulate: Annotated[
        int, typer.Option(min=1, help="How many batches make one step of the optimiser.")
    ] = 1
    hold_out: Annotated[
        float, typer.Option(min=0, max=0.9, help="The share of images not to train on.")
    ] = 0.1
    precision: Annotated[
        Literal["bf16", "fp16", "no"] | None,
        typer.Option(help="Train in mixed precision. [default: bf16 on a GPU that has it]"),
    ] = None
    seed: Annotated[
        int, typer.Option(min=0, max=2**32, help="Seeds new weights and the order of examples.")
    ] = 0
    cpu: Annotated[bool, typer.Option("--cpu", help="Use no GPU.")] = False
