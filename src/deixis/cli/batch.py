"""`--batch`, which several commands take."""

from collections.abc import Callable, Sequence
from pathlib import Path

import typer

from deixis.cli.flags import with_flags
from deixis.cli.groups import Models
from deixis.cli.output import SOME_FAILED, say, show_json
from deixis.core.files import Json
from deixis.formats.batch_file import BadRequest, Line
from deixis.formats.outputs import ANSWERS
from deixis.imaging.images import load_image
from deixis.jobs.batch import Batch


def run_batch(
    task: str,
    requests: Sequence[Line | BadRequest],
    options: Json,
    models: Models,
    out: Path | None,
    *,
    detail: bool = False,
    recorded: Json | None = None,
    show: Callable[[Json], None] = show_json,
) -> None:
    from deixis.api.photo import Photo

    def look(path: Path) -> Photo:
        return Photo(load_image(path), model_set, detail)

    def shown(result: Json) -> None:
        show({**result, "error": with_flags(result["error"])} if "error" in result else result)

    model_set = models.model_set
    batch = Batch(task, model_set, look, options, {**(recorded or {}), "detail": detail})
    batch.run(requests, out, shown)
    if out:
        say(f"Written to {out / ANSWERS}")
    if batch.messages.failed:
        raise typer.Exit(SOME_FAILED)
