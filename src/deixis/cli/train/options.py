"""The options that the recipes share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

BERT = "google-bert/bert-base-uncased"

Out = Annotated[Path, typer.Option(help="Folder for the checkpoint. A stopped run goes on there.")]
Accumulate = Annotated[int, typer.Option(min=1, help="Passes in one step.")]
Precision = Annotated[
    Literal["bf16", "fp16", "no"] | None,
    typer.Option(help="Of the mixed arithmetic. [default: bf16 on a GPU that has it]"),
]
Seed = Annotated[int, typer.Option(min=0, max=2**32)]
Cpu = Annotated[bool, typer.Option("--cpu", help="Use no GPU.")]
HoldOut = Annotated[
    float, typer.Option(min=0, max=0.9, help="The share of images not to train on.")
]
Splits = Annotated[list[str] | None, typer.Option("--split", help="[default: train, or else all]")]
