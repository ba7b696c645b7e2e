"""Fetching checkpoints, with one-line errors and without running code that they carry."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from deixis.core.errors import DeixisError, ModelError, first_line


@contextmanager
def loading(role: str, name: str, remedy: str) -> Iterator[None]:
    """Turn whatever goes wrong while `name` is fetched or read into a `ModelError`."""
    if name.startswith((".", "/", "~")) and not Path(name).is_dir():
        raise ModelError(f"cannot load {role} {name!r} (no such folder); {remedy}")
    try:
        yield
    except DeixisError:
        raise
    except Exception as error:  # The hub, safetensors and transformers share no base class.
        raise ModelError(
            f"cannot load {role} {name!r} ({first_line(error):.200}); {remedy}"
        ) from error


def pretrained(auto_class: Any, name: str, **options: Any) -> Any:
    return auto_class.from_pretrained(name, trust_remote_code=False, **options)


def weights(auto_class: Any, name: str, **options: Any) -> Any:
    """A model in evaluation mode. Refuses a checkpoint that would leave weights random."""
    model, report = pretrained(auto_class, name, output_loading_info=True, **options)
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"its checkpoint lacks {len(missing)} weights, such as {missing[0]}")
    return model.eval()
