"""What every command prints besides its results."""

import warnings

import pytest
import typer.main

from deixis.cli.app import app
from deixis.models.local.engine import Engine


def commands(group, path=()):
    yield path
    for name, command in getattr(group, "commands", {}).items():
        yield from commands(command, (*path, name))


@pytest.mark.parametrize("path", list(commands(typer.main.get_command(app))), ids=" ".join)
def test_every_help_has_an_example(run, path):
    assert " ".join(["Example: deixis", *path]) in " ".join(run(*path, "--help").out.split())


def test_a_librarys_warning_stays_out_of_the_output(
    run, tiny_model, examples, monkeypatch, recwarn
):
    load = Engine.load
    monkeypatch.setattr(Engine, "load", lambda *a: warnings.warn("old", stacklevel=1) or load(*a))
    result = run("score", examples / "dog.jpg", "a dog", "--alpha", 0, "--model", tiny_model)
    [line] = result.err.splitlines()
    assert (result.status, line.startswith(f"note: {tiny_model} runs on"), len(recwarn)) == (
        0,
        True,
        0,
    )


@pytest.mark.parametrize("path", list(commands(typer.main.get_command(app))), ids=" ".join)
def test_every_option_says_more_than_its_default(path):
    command = typer.main.get_command(app)
    for name in path:
        command = command.commands[name]
    assert [own.name for own in command.params if (own.help or "[").startswith("[")] == []
