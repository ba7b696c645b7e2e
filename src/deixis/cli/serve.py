"""`deixis serve`."""

import os
import secrets
import socket
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from deixis.cli import options
from deixis.cli.groups import (
    Models,
)
from deixis.cli.output import say
from deixis.core.errors import InputError
from deixis.formats.aspect_file import read_aspects
from deixis.formats.outputs import RECORD
from deixis.formats.readers.run import results_in

TOKEN = "DEIXIS_TOKEN"


def serve(
    folders: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Folders of label or audit to review. [default: on 127.0.0.1, those nearby]"
        ),
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port to listen on. 0 takes a free one.")
    ] = 8000,
    host: Annotated[
        str,
        typer.Option(
            help="The address to listen on. Beyond this machine, every route needs the token."
        ),
    ] = "127.0.0.1",
    images: Annotated[
        Path | None, typer.Option(help="The folder of the reviewed pictures, if they have moved.")
    ] = None,
    aspect_file: options.AspectFile = None,
    *,
    models: Models,
) -> None:
    """Serve a page to point at things and review results, and an HTTP API.

    Example: deixis serve labelled --port 8000
    """
    custom = read_aspects(aspect_file) if aspect_file else ()
    for folder in folders or ():
        if results_in(folder) is None:
            raise InputError(f"{folder} is not the output of label or audit; check the path")
    if images and not images.is_dir():
        raise InputError(f"there is no folder {images}; check --images")
    import uvicorn

    from deixis.web.guard import is_loopback

    with _listening(host, port) as listener:
        address, port = listener.getsockname()[:2]
        local, given = is_loopback(address), os.environ.get(TOKEN, "").strip()
        token = given or secrets.token_urlsafe(24)
        from deixis.web.app import application
        from deixis.web.worker import ModelWorker

        name = socket.gethostname() if address in ("0.0.0.0", "::") else host
        ending = f"#token={f'${TOKEN}' if given else token}"
        say(f"Deixis is at http://{f'[{name}]' if ':' in name else name}:{port}/{ending}")
        # It starts after the address is told, so that its notes on loading come later.
        worker = ModelWorker(models.model_set, custom)
        app = application(
            worker,
            lambda: folders or _nearby(local),
            token,
            open_models=local and not given,
            images=images,
        )
        settings = uvicorn.Config(app, log_level="error", ws="none", timeout_graceful_shutdown=2)
        uvicorn.Server(settings).run([listener])


def _listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, UnicodeError, TypeError) as error:
        why = getattr(error, "strerror", None) or error
        raise InputError(
            f"cannot listen on {host}:{port} ({why}); change --host or --port"
        ) from None


def _nearby(local: bool) -> Sequence[Path]:
    """Others get to see only the folders that are named."""
    records = (path for depth in ("", "*/", "*/*/") for path in sorted(Path().glob(depth + RECORD)))
    return [record.parent for record in records if results_in(record.parent)] if local else []
