"""Progress with the time left: a bar in a terminal or a notebook, or else lines in the log."""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from deixis.jobs.runs.messages import tell

_SECONDS_BETWEEN_LINES = 5


@contextmanager
def progress(
    images: int, work: int, wanted: bool, usage: object = None
) -> Iterator[Callable[[int], None]]:
    """Gives a function to call after each image, with that image's share of `work`.

    `usage` is shown too, as it then stands.
    """
    with warnings.catch_warnings(action="ignore"):  # Without widgets, a notebook gets a text bar.
        from tqdm.auto import tqdm

    shown = wanted and images > 0 and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    style: dict[str, Any] = {"bar_format": "{bar} {desc}", "leave": False, "disable": not shown}
    with tqdm(desc=f"0/{images} images", total=work, **style) as bar:
        started = told = time.monotonic()
        count = done = 0

        def advance(share: int) -> None:
            nonlocal count, done, told
            count, done, now = count + 1, done + share, time.monotonic()
            status = f"{count}/{images} images"
            if done:
                status += f", {timedelta(seconds=round((now - started) * (work / done - 1)))} left"
            status += f"; {usage}" if usage else ""
            bar.set_description_str(status, refresh=False)
            bar.update(share)
            due = count in (1, images) or now - told >= _SECONDS_BETWEEN_LINES
            if wanted and not shown and due:
                tell("", status)
                told = now

        yield advance
