"""`deixis locate`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from deixis.cli import options
from deixis.cli.output import SOME_FAILED, say, show, show_json
from deixis.core.errors import DetectorError, InputError
from deixis.core.images import load_image
from deixis.core.limits import check_regions, check_text
from deixis.core.options import DEFAULT_MODEL, Method, Ranking
from deixis.core.records import Located
from deixis.data.requests import BadRequest, LocateRequest, read_requests

if TYPE_CHECKING:
    from deixis.api import Deixis

Result = dict[str, Any]


def locate(
    image: Annotated[Path | None, typer.Argument(help="A picture.")] = None,
    text: Annotated[str | None, typer.Argument(help="What to find.")] = None,
    boxes: options.Boxes = None,
    labels: options.Labels = None,
    method: Annotated[
        Method, typer.Option(help="All evidence, or Contrastive Region Guidance alone.")
    ] = "combined",
    equation: Annotated[int, typer.Option(help="With --method crg: the paper's Eq. 2 or 3.")] = 2,
    alpha: Annotated[float, typer.Option(help="With --method crg: guidance strength.")] = 1.0,
    batch: Annotated[
        Path | None,
        typer.Option(help="JSON Lines of id, image, text and optional boxes and labels."),
    ] = None,
    as_json: options.Json = False,
    model: options.Model = DEFAULT_MODEL,
    detector: options.Detector = None,
    device: options.Device = None,
    dtype: options.Dtype = None,
) -> None:
    """Find the box that a text refers to, among given or detected ones.

    Example: deixis locate soccer.jpg "the player in blue"
    """
    ranking = Ranking(method, equation, alpha)
    if batch is not None:
        if image or boxes or labels:
            raise InputError("--batch takes images, texts and boxes from its file; leave them out")
        requests = read_requests(batch)
        _show_batch(_answers(options.start(model, detector, device, dtype), requests, ranking))
        return
    if image is None or text is None:
        raise InputError("locate needs an IMAGE and a TEXT, or --batch FILE")
    check_text(text)
    picture = load_image(image)
    check_regions(boxes, labels, picture.size)
    photo = options.start(model, detector, device, dtype).look(picture)
    located = photo.locate(text, boxes, labels=labels, **asdict(ranking))
    if as_json:
        show_json(located.to_dict())
    else:
        _show(located)


def _show(located: Located) -> None:
    show(f"{located.verdict}: {located.box or 'the detector found no candidate'}")
    for candidate in sorted(located.candidates, key=lambda c: -c.probability):
        show(f"  {candidate.probability:.2f}  {candidate.box}  {candidate.label or ''}".rstrip())


def _answers(
    deixis: "Deixis", requests: Sequence[LocateRequest | BadRequest], ranking: Ranking
) -> Iterator[tuple[int, Result]]:
    """Each request's index and result, an image at a time so that it is encoded once."""
    by_image: dict[str, list[tuple[int, LocateRequest]]] = {}
    for index, request in enumerate(requests):
        if isinstance(request, BadRequest):
            yield index, asdict(request)
        else:
            by_image.setdefault(request.image, []).append((index, request))
    for image, own in by_image.items():
        photo = None
        for index, request in own:
            try:
                photo = photo or deixis.look(image)
                result = photo.locate(
                    request.text, request.boxes, labels=request.labels, **asdict(ranking)
                ).to_dict()
            except (InputError, DetectorError) as error:
                result = {"error": str(error)}
            yield index, {"id": request.id, **result}


def _show_batch(answers: Iterator[tuple[int, Result]]) -> None:
    """Print results in the order of their requests, each as soon as those before it are done."""
    waiting: dict[int, Result] = {}
    shown = failed = 0
    for index, answer in answers:
        waiting[index] = answer
        while (result := waiting.pop(shown, None)) is not None:
            shown += 1
            show_json(result)
            if "error" in result:
                failed += 1
                name = "" if result["id"] is None else f"request {result['id']!r}: "
                say(f"failed: {name}{result['error']}")
    if failed:
        raise typer.Exit(SOME_FAILED)
