"""`deixis calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from deixis.api.deixis import CALIBRATION_IMAGES
from deixis.cli import options
from deixis.cli.groups import Cluster, ModelAlone
from deixis.cli.output import SOME_FAILED, show


def calibrate(
    dataset: Annotated[
        Path, typer.Argument(help="People's referring expressions, or a reviewed folder of label.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The profile to write, as JSON.")],
    *,
    splits: options.Splits = None,
    images: options.Images = None,
    limit: Annotated[
        int, typer.Option(min=1, help="Use only N images of a fixed shuffle.")
    ] = CALIBRATION_IMAGES,
    cluster: Cluster,
    models: ModelAlone,
) -> None:
    """Fit a profile, which says how far a model is believed. Use it with --profile.

    Example: deixis calibrate refcoco --model Qwen/Qwen3-VL-8B-Instruct --out qwen.json
    """
    fitted = models.deixis().calibrate(
        dataset, out, split=splits, images=images, limit=limit, **vars(cluster)
    )
    show(fitted.summary)
    show(f"Written to {out}")
    if fitted.skipped:
        raise typer.Exit(SOME_FAILED)
