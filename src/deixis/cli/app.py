"""The `deixis` command. Its modules check their input before they import torch."""

import logging
import os
import sys
import warnings
from typing import Annotated

import typer

from deixis import __version__
from deixis.cli.ask import ask
from deixis.cli.aspects import aspects
from deixis.cli.audit import audit
from deixis.cli.calibrate import calibrate
from deixis.cli.describe import describe
from deixis.cli.eval import commands as benchmarks
from deixis.cli.export import export
from deixis.cli.groups import with_groups
from deixis.cli.inspect import inspect
from deixis.cli.label import demo, label
from deixis.cli.locate import ground, locate
from deixis.cli.output import UNUSABLE, Notices, say
from deixis.cli.score import score
from deixis.cli.serve import serve
from deixis.cli.train import commands as recipes
from deixis.core.errors import DeixisError
from deixis.core.garbage import collect_seldom

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo,
    inspect,
    label,
    export,
    audit,
    calibrate,
    describe,
    locate,
    ground,
    ask,
    score,
    aspects,
    serve,
):
    app.command()(with_groups(command))
app.add_typer(recipes.app, name="train")
app.add_typer(benchmarks.app, name="eval")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"deixis {__version__}")
        raise typer.Exit


@app.callback()
def deixis(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Turn boxes into checked referring expressions, and expressions back into boxes.

    Example: deixis label my-dataset --out labelled
    """


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        collect_seldom()
    # The libraries read these when they are imported, which is only once a model is needed.
    for name in ("TRANSFORMERS_VERBOSITY", "HF_HUB_VERBOSITY"):
        os.environ.setdefault(name, "error")
    log, notices = logging.getLogger("deixis"), Notices()
    level = log.level
    log.addHandler(notices)
    log.setLevel(logging.INFO)
    try:
        # Libraries warn of things that only their programmers can change. -W brings them back.
        with warnings.catch_warnings(action=None if sys.warnoptions else "ignore"):
            app(arguments, prog_name="deixis")
    except DeixisError as error:
        say(f"error: {error}")
        sys.exit(UNUSABLE)
    finally:
        log.removeHandler(notices)
        log.setLevel(level)
