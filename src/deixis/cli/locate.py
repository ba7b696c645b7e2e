"""`deixis locate` and `deixis ground`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from deixis.cli import batch, options
from deixis.cli.output import places, save_drawing, say, show, show_json
from deixis.core.errors import InputError
from deixis.core.images import load_image
from deixis.core.limits import MAX_CAPTION, check_regions, check_text
from deixis.core.options import DEFAULT_MODEL, Method, Ranking, refuse_beside_grounder
from deixis.data.requests import LocateRequest, read_requests

if TYPE_CHECKING:
    from deixis.api import Photo

RankBy = Annotated[
    Method,
    typer.Option(
        help="All evidence, Contrastive Region Guidance alone, or a baseline: the likelihood "
        "with the box drawn in, or the detector's own score."
    ),
]
Equation = Annotated[int, typer.Option(help="With --method crg: the paper's Eq. 2 or 3.")]
Alpha = Annotated[float, typer.Option(help="With --method crg: guidance strength.")]


def locate(
    image: options.Image = None,
    text: Annotated[str | None, typer.Argument(help="What to find.")] = None,
    boxes: options.Boxes = None,
    labels: options.Labels = None,
    noun: Annotated[
        str | None, typer.Option(help="What the detector looks for. [default: the head noun]")
    ] = None,
    method: RankBy = "combined",
    equation: Equation = 2,
    alpha: Alpha = 1.0,
    grounder: options.Grounder = None,
    detail: options.Detail = False,
    requests: options.Batch = None,
    images: options.BatchImages = None,
    out: options.BatchOut = None,
    save: options.Save = None,
    as_json: options.Json = False,
    model: options.Model = DEFAULT_MODEL,
    detector: options.Detector = None,
    device: options.Device = None,
    dtype: options.Dtype = None,
) -> None:
    """Find the box that a text refers to, among given or detected ones.

    A --batch line has id, image, text, and optional boxes and labels.

    Example: deixis locate soccer.jpg "the player in blue"
    """
    settings = {**asdict(ranking := Ranking(method, equation, alpha)), "noun": noun}
    if grounder:
        refuse_beside_grounder(ranking, noun)
    grounder, chosen_by = options.pinned("grounder", grounder)
    recorded, settings = settings | chosen_by, settings | {"grounder": grounder}
    if requests is not None:

        def answer(photo: "Photo", asked: LocateRequest) -> batch.Result:
            return photo.locate(asked.text, asked.boxes, labels=asked.labels, **settings).to_dict()

        def ahead(photo: "Photo", asked: Sequence[LocateRequest]) -> None:
            together: dict[str, list[LocateRequest]] = {}
            for request in asked:
                together.setdefault(repr((request.boxes, request.labels)), []).append(request)
            for own in together.values():
                texts = [request.text for request in own]
                photo.locate_all(texts, own[0].boxes, labels=own[0].labels, **settings)

        batch.refuse_beside_batch(image, boxes, labels, save)
        lines = read_requests(requests, LocateRequest, images)
        job = batch.Batch(
            "locate", recorded, out, model, detector, device, dtype, detail=detail, ahead=ahead
        )
        return batch.run(job, lines, answer)
    batch.refuse_without_batch(out)
    if image is None or text is None:
        raise InputError("locate needs an IMAGE and a TEXT, or --batch FILE")
    check_text(text)
    options.check_save(save, image)
    picture = load_image(image)
    check_regions(boxes, labels, picture.size)
    photo = options.start(model, detector, device, dtype).look(picture, detail=detail)
    located = photo.locate(text, boxes, labels=labels, **settings)
    save_drawing(save, lambda: photo.draw(located))
    if as_json:
        return show_json(located.to_dict())
    show(f"{located.verdict}: {located.box or 'the detector found no candidate'}")
    for candidate in sorted(located.candidates, key=lambda c: -c.probability):
        show(f"  {candidate.probability:.2f}  {candidate.box}  {candidate.label or ''}".rstrip())
    return None


def ground(
    image: options.Image = None,
    caption: Annotated[str | None, typer.Argument(help="A text about the picture.")] = None,
    boxes: options.Boxes = None,
    labels: options.Labels = None,
    method: RankBy = "combined",
    equation: Equation = 2,
    alpha: Alpha = 1.0,
    detail: options.Detail = False,
    requests: options.Batch = None,
    images: options.BatchImages = None,
    out: options.BatchOut = None,
    save: options.Save = None,
    as_json: options.Json = False,
    model: options.Model = DEFAULT_MODEL,
    detector: options.Detector = None,
    device: options.Device = None,
    dtype: options.Dtype = None,
) -> None:
    """Find the box of every noun phrase of a caption.

    A --batch line is as for locate.

    Example: deixis ground soccer.jpg "A player in blue runs after a ball"
    """
    settings = asdict(Ranking(method, equation, alpha))
    if requests is not None:

        def answer(photo: "Photo", asked: LocateRequest) -> batch.Result:
            return photo.ground(asked.text, asked.boxes, labels=asked.labels, **settings).to_dict()

        batch.refuse_beside_batch(image, boxes, labels, save)
        lines = read_requests(requests, LocateRequest, images)
        job = batch.Batch("ground", settings, out, model, detector, device, dtype, detail=detail)
        return batch.run(job, lines, answer)
    batch.refuse_without_batch(out)
    if image is None or caption is None:
        raise InputError("ground needs an IMAGE and a CAPTION, or --batch FILE")
    check_text(caption, MAX_CAPTION)
    options.check_save(save, image)
    picture = load_image(image)
    check_regions(boxes, labels, picture.size)
    photo = options.start(model, detector, device, dtype).look(picture, detail=detail)
    grounding = photo.ground(caption, boxes, labels=labels, **settings)
    save_drawing(save, lambda: photo.draw(grounding))
    if not grounding.phrases:
        say("note: the caption has no noun phrase; to find one thing, use locate")
    if as_json:
        return show_json(grounding.to_dict())
    width = max((len(phrase.text) for phrase in grounding.phrases), default=0)
    for phrase in grounding.phrases:
        show(f"{phrase.text:{width}}  {places(phrase)}")
    return None
