"""`deixis export`."""

from pathlib import Path
from typing import Annotated

import typer

from deixis.api.run import ReferName, open_run
from deixis.cli import options
from deixis.cli.output import SOME_FAILED, say, show, show_json
from deixis.core.words import counted
from deixis.jobs.export.folder import GUIDE, ExportFormat


def export(
    labelled: Annotated[Path, typer.Argument(metavar="DIR", help="The output of label or audit.")],
    target: Annotated[
        ExportFormat, typer.Option("--format", help="The format that your trainer reads.")
    ],
    out: Annotated[
        Path | None, typer.Option(help="A folder for the export. [default: DIR/export/FORMAT]")
    ] = None,
    min_confidence: Annotated[
        float, typer.Option(min=0, max=1, help="Leave out less confident expressions.")
    ] = 0,
    precision: Annotated[
        float | None,
        typer.Option(help="Keep what a random review shows to be right this often, such as 0.95."),
    ] = None,
    splits: Annotated[
        str | None,
        typer.Option(
            help="Split by image, as in train=0.8,val=0.1,test=0.1. [default: the dataset's own "
            "splits, or else all in train]"
        ),
    ] = None,
    resplit: Annotated[
        bool,
        typer.Option("--resplit", help="Let --splits divide the dataset's own val and test too."),
    ] = False,
    partial: Annotated[
        bool, typer.Option("--partial", help="Export a run that was stopped, or is still going.")
    ] = False,
    seed: Annotated[
        int, typer.Option(help="Seeds the choice of images for --splits and --real-share.")
    ] = 0,
    exclude: options.Exclude = None,
    reviewed: Annotated[
        bool, typer.Option("--reviewed", help="Only what was accepted or edited in a review.")
    ] = False,
    mirror_safe: Annotated[
        bool, typer.Option("--mirror-safe", help="Leave out what a mirrored picture would falsify.")
    ] = False,
    real: Annotated[
        Path | None, typer.Option(help="A referring dataset to mix into the training split.")
    ] = None,
    real_share: Annotated[
        str | None, typer.Option(help="How much of --real to use, such as 30%. [default: all]")
    ] = None,
    real_splits: Annotated[
        list[str] | None,
        typer.Option("--real-split", help="The splits of --real to use. [default: train]"),
    ] = None,
    real_images: Annotated[
        Path | None, typer.Option(help="The folder with the images of --real.")
    ] = None,
    name: Annotated[
        ReferName,
        typer.Option(help="The dataset that MDETR or refer is to take it for."),
    ] = "refcoco",
    images: options.Images = None,
    as_json: options.AsJson = False,
) -> None:
    """Write the files that a trainer reads, with the images beside them. Loads no model.

    Example: deixis export labelled --format odvg --splits train=0.9,val=0.1
    """
    written = open_run(labelled).export(
        target,
        out,
        min_confidence=min_confidence,
        precision=precision,
        splits=splits,
        resplit=resplit,
        seed=seed,
        exclude=exclude,
        reviewed=reviewed,
        mirror_safe=mirror_safe,
        partial=partial,
        real=real,
        real_share=real_share,
        real_split=real_splits,
        real_images=real_images,
        name=name,
        images=images,
    )
    if as_json:
        show_json(written.to_dict())
    else:
        for split, own in written.splits.items():
            mixed = f", {own['real']:,} of them real" if own["real"] else ""
            said = counted(own["expressions"], "expression")
            show(f"{split}: {said} on {counted(own['images'], 'image')}{mixed}")
        show(f"Written to {written.path}, whose {GUIDE} says how to train on it")
    if written.skipped:
        say(f"{counted(len(written.skipped), 'record')} skipped; see above")
        raise typer.Exit(SOME_FAILED)
