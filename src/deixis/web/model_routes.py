"""The routes that use a model. Their fields are those of `--batch`, and its options."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse, Response, StreamingResponse
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, StrictInt, StrictStr

from deixis.api.photo import Photo
from deixis.core.errors import InputError, cause
from deixis.core.files import Json
from deixis.core.options import Asking, Basis, Method, Ranking, Reduce, Scoring, Variant
from deixis.formats.requests import AskRequest, DescribeRequest, LocateRequest, ScoreRequest
from deixis.results.guidance import Answer, Scores
from deixis.web.pictures import as_url, decoded
from deixis.web.worker import Job, ModelWorker

MAX_TOKENS = 1024
MAX_MASKS = 8


class JsonResponse(JSONResponse):
    """In ASCII, which can spell any text that a client or a dataset brings."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


class Upload(BaseModel):
    model_config = ConfigDict(extra="forbid")
    id: StrictInt | StrictStr | FiniteFloat | None = Field(
        None, description="Repeated in the result."
    )
    image: str = Field(min_length=1, description="The file's bytes in base64, or a data URL.")


class Describe(Upload, DescribeRequest):
    ids: list[StrictInt] | None = Field(None, description="What results call each box.")
    only: int | None = Field(None, description="The index of the one box to describe.")
    by: str | list[str] | None = Field(None, description="Aspects for every expression to use.")
    detect: bool = True
    class_names: bool = False


class Locate(Upload, LocateRequest):
    method: Method = Ranking.method
    equation: int = Ranking.equation
    alpha: FiniteFloat = Ranking.alpha
    noun: str | None = None
    detail: bool = False


class _Guided(Upload):
    method: Variant = "auto"
    detail: bool = False
    views: bool = Field(False, description="Add the pictures that the model saw, as data URLs.")


class Ask(_Guided, AskRequest):
    alpha: FiniteFloat = Asking.alpha
    cutoff: FiniteFloat = Asking.cutoff
    max_tokens: int = Field(Asking.max_tokens, le=MAX_TOKENS)
    temperature: FiniteFloat = Asking.temperature
    seed: int = Asking.seed
    stream: bool = Field(False, description="JSON Lines: each `piece`, then `result` or `error`.")


class Score(_Guided, ScoreRequest):
    alpha: FiniteFloat | None = Scoring.alpha
    equation: int = Scoring.equation
    reduce: Reduce = Scoring.reduce
    by: Basis | None = None
    explain: bool = True


def routes(worker: ModelWorker) -> APIRouter:
    router = APIRouter()

    def job(asked: Upload, work: Callable[[Photo, Any], Json]) -> Job:
        detail = getattr(asked, "detail", False)
        return lambda tell: {"id": asked.id, **work(worker.photo(asked.image, detail), tell)}

    @router.post("/describe")
    async def describe(asked: Describe, request: Request) -> Response:
        """Checked expressions for the boxes, or for every detected object, as `objects`."""

        def work(photo: Photo, _: Any) -> Json:
            found = photo.describe_all(**_arguments(asked))
            return {"objects": [description.to_dict() for description in found]}

        return JsonResponse(await worker.result(request, job(asked, work)))

    @router.post("/locate")
    async def locate(asked: Locate, request: Request) -> Response:
        """The box that the text refers to: `index`, `box`, `verdict` and `candidates`."""
        work = job(asked, lambda photo, _: photo.locate(**_arguments(asked)).to_dict())
        return JsonResponse(await worker.result(request, work))

    @router.post("/ask")
    async def ask(asked: Ask, request: Request) -> Response:
        """An `answer` about the regions, or about the things that the question names."""

        def work(photo: Photo, tell: Callable[[str], object]) -> Json:
            return _with_views(photo, photo.ask(**_arguments(asked), stream=tell), asked)

        if asked.stream:
            lines = _lines(worker.events(request, job(asked, work)))
            return StreamingResponse(lines, media_type="application/x-ndjson")
        return JsonResponse(await worker.result(request, job(asked, work)))

    @router.post("/score")
    async def score(asked: Score, request: Request) -> Response:
        """How well each text fits, as `scores`, with each token's evidence in `texts`."""
        work = job(asked, lambda p, _: _with_views(p, p.score(**_arguments(asked)), asked))
        return JsonResponse(await worker.result(request, work))

    @router.post("/detect")
    async def detect(asked: Upload, request: Request) -> Response:
        """The detector's `objects`, each with `box`, `label` and `probability`."""
        work = job(asked, lambda photo, _: {"objects": [own.to_dict() for own in photo.detect()]})
        return JsonResponse(await worker.result(request, work))

    return router


def _arguments(asked: Describe | Locate | Ask | Score) -> Json:
    """The request's own, and the options that a command takes as flags."""
    others = {"id", "image", "text", "detail", "views", "stream"}
    arguments = asked.model_dump(exclude=others) | asked.arguments()
    if masks := arguments.get("masks"):
        if len(masks) > MAX_MASKS:
            raise InputError(f"masks: a request may have {MAX_MASKS}; join some into one")
        arguments["masks"] = [decoded(mask, as_mask=True) for mask in masks]
    return arguments


def _with_views(photo: Photo, result: Answer | Scores, asked: _Guided) -> Json:
    if not asked.views:
        return result.to_dict()
    views = {name: as_url(view, 512) for name, view in photo.views(result).items()}
    return {**result.to_dict(), "views": views}


async def _lines(events: Any) -> AsyncIterator[str]:
    """The status has been sent by now, so a failure becomes the last line."""
    try:
        async with aclosing(events):
            async for event in events:
                yield json.dumps(event) + "\n"
    except Exception as error:
        yield json.dumps({"error": cause(error)}) + "\n"
