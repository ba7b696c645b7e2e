"""`--batch`: many requests, an image at a time, with a result for each in their order."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from deixis.cli.output import SOME_FAILED, say, show_json
from deixis.core.errors import DetectorError, InputError, ModelError, cause
from deixis.data.requests import BadRequest, Kind, ids_of

if TYPE_CHECKING:
    from deixis.api import Deixis, Photo

Result = dict[str, Any]


def refuse_beside_batch(*others: object) -> None:
    if any(others):
        raise InputError("--batch takes images, texts and regions from its file; leave them out")


def run(
    deixis: "Deixis",
    requests: Sequence[Kind | BadRequest],
    answer: Callable[["Photo", Kind], Result],
    show: Callable[[Result], None] = show_json,
) -> None:
    """Show each result as soon as those before it are done. A failure spoils only its own."""
    waiting: dict[int, Result] = {}
    shown = failed = 0
    for index, done in _results(deixis, requests, answer):
        waiting[index] = done
        while (result := waiting.pop(shown, None)) is not None:
            shown += 1
            show(result)
            if "error" in result:
                failed += 1
                name = "" if result["id"] is None else f"request {result['id']!r}: "
                say(f"failed: {name}{result['error']}")
    if failed:
        raise typer.Exit(SOME_FAILED)


def _results(
    deixis: "Deixis",
    requests: Sequence[Kind | BadRequest],
    answer: Callable[["Photo", Kind], Result],
) -> Iterator[tuple[int, Result]]:
    by_image: dict[Path, list[tuple[int, Kind]]] = {}
    for index, request in enumerate(requests):
        if isinstance(request, BadRequest):
            yield index, {**request.ids, "error": request.error}
        else:
            by_image.setdefault(request.path, []).append((index, request))
    for image, own in by_image.items():
        photo = None
        for index, request in own:
            try:
                photo = photo or deixis.look(image)
                result = answer(photo, request)
            except Exception as error:
                if isinstance(error, ModelError) and not isinstance(error, DetectorError):
                    raise
                result = {"error": cause(error)}
            yield index, {**ids_of(dict(request)), **result}
