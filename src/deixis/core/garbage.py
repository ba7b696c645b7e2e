"""For work that makes millions of objects and keeps them."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collections() -> Iterator[None]:
    """Python would look for cycles among millions of new objects, time after time, in vain."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def collect_seldom() -> None:
    """For a whole process. It saves a fifth of the time that imports take, and a slow exit."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
