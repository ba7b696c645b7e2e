"""Progress with the time left: a bar in a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from deixis.cli.output import say

_SECONDS_BETWEEN_LINES = 5


@contextmanager
def progress(images: int, work: int) -> Iterator[Callable[[int], None]]:
    """Gives a function to call after each image, with that image's share of `work`."""
    console = Console(stderr=True)
    columns = BarColumn(), TextColumn("{task.description}")
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(f"0/{images} images", total=work)
        started = said = time.monotonic()
        count = done = 0

        def advance(share: int) -> None:
            nonlocal count, done, said
            count, done, now = count + 1, done + share, time.monotonic()
            status = f"{count}/{images} images"
            if done:
                status += f", {timedelta(seconds=round((now - started) * (work / done - 1)))} left"
            bar.update(task, completed=done, description=status)
            if bar.disable and (count in (1, images) or now - said >= _SECONDS_BETWEEN_LINES):
                say(status)
                said = now

        yield advance
