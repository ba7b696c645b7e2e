"""Writes docs/reference.md from the commands' help and the docstrings of the Python names.

python scripts/write_reference.py
"""

import inspect
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any

import typer.main

import deixis
from deixis.cli.app import app

PAGE = Path(__file__).parents[1] / "docs/reference.md"
_HEAD = """\
# Reference

This page is written from the code by `python scripts/write_reference.py`. `deixis COMMAND --help` \
and Python's `help()` say the same, with examples.
"""


def _commands(command: Any, name: str = "deixis") -> Iterator[tuple[str, Any]]:
    if not hasattr(command, "commands"):
        yield name, command
    for word, own in getattr(command, "commands", {}).items():
        yield from _commands(own, f"{name} {word}")


def _row(option: Any) -> str:
    flags = [own for own in (*option.opts, *option.secondary_opts) if own.startswith("--")]
    said = " ".join((option.help or "").split()).replace("|", "\\|")
    if "[default" not in said and option.default not in (None, False, True, (), []):
        said += f" [default: {option.default}]"
    return f"| `{'`, `'.join(flags) or option.name.upper()}` | {said.strip()} |"


def _of_commands() -> Iterator[str]:
    commands = dict(_commands(typer.main.get_command(app)))
    rows = {name: [*map(_row, own.params)] for name, own in commands.items()}
    users = {
        row: [name for name in rows if row in rows[name]] for own in rows.values() for row in own
    }
    shared = [row for row in users if len(users[row]) > 4 and row.startswith("| `--")]
    table = "| Option | Meaning |\n|---|---|"
    yield "## Commands\n"
    for name, command in commands.items():
        yield f"### {name}\n\n{_summary(command.help)}\n\n{table}"
        yield from (row for row in rows[name] if row not in shared)
        common = [row.split(" | ")[0][2:] for row in rows[name] if row in shared]
        yield f"\nIt also takes {', '.join(common)}.\n" if common else ""
    yield f"### Options that many commands take\n\n{table}"
    yield from shared


def _summary(docstring: str | None) -> str:
    return " ".join((docstring or "").partition("\n\n")[0].split())


def _call(name: str, function: Any) -> str:
    parameters = [
        own for own in inspect.signature(function).parameters if own not in ("self", "cls")
    ]
    return f"{name}({', '.join(parameters)})"


def _of_python() -> Iterator[str]:
    yield "\n## Python\n\nAll of these are imported from `deixis`.\n"
    for name in deixis.__all__:
        own = getattr(deixis, name)
        lines = [_summary(own.__doc__)]
        if inspect.isfunction(own) or name == "Deixis":
            lines.insert(0, f"`{_call(name, own)}`")
        elif issubclass(own, Enum):
            lines.append(f"It is one of {', '.join(f'`{member.value}`' for member in own)}.")
        elif fields := [*getattr(own, "__dataclass_fields__", getattr(own, "_fields", ()))]:
            public = (f"`{field}`" for field in fields if field[0] != "_" and field != "backdrop")
            lines.append(f"It has {', '.join(public)}.")
        members = []
        for word, member in vars(own).items() if inspect.isclass(own) else ():
            body = getattr(
                member, "fget", getattr(member, "func", getattr(member, "__func__", member))
            )
            if not word.startswith("_") and inspect.isfunction(body) and body.__doc__:
                called = inspect.isfunction(member) or isinstance(member, classmethod)
                members.append(
                    f"- `{_call(word, body) if called else word}`: {_summary(body.__doc__)}"
                )
        yield "\n\n".join([f"### {name}", *lines, *filter(None, ["\n".join(members)])]) + "\n"


def reference() -> str:
    return "\n".join([_HEAD, *_of_commands(), *_of_python()])


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
