"""A command for each recipe. Each reads its data before it imports torch."""

import typer

from deixis.cli.groups import with_groups
from deixis.cli.train.aspects import aspects
from deixis.cli.train.grounder import grounder
from deixis.cli.train.speaker import speaker

app = typer.Typer(
    no_args_is_help=True,
    help="Train a grounder, a speaker or a tagger.\n\n"
    "Example: deixis train speaker refcoco --out speaker",
)
for _recipe in (aspects, speaker, grounder):
    app.command()(with_groups(_recipe))
