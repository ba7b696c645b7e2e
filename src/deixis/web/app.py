"""The application: the page, the routes, and errors as one line of JSON."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, Response
from fastapi.routing import APIRoute
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from deixis import __version__
from deixis.core.aspects import names_with
from deixis.core.errors import (
    DeixisError,
    ModelError,
    NotOfferedError,
    ReplyError,
    StaleError,
    TooLargeError,
    cause,
)
from deixis.web import model_routes, review_routes
from deixis.web.guard import Guard
from deixis.web.model_routes import JsonResponse, Upload
from deixis.web.pictures import as_url, decoded
from deixis.web.worker import ModelWorker

_STATIC = Path(str(files("deixis.web") / "static"))
_EXAMPLES = Path(str(files("deixis") / "examples"))


def application(
    worker: ModelWorker,
    folders: Callable[[], Sequence[Path]],
    token: str,
    *,
    open_models: bool,
    images: Path | None = None,
) -> Guard:
    """With `open_models`, the routes that hold nothing of the user's need no token."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        worker.close()

    # FastAPI's own pages of documentation load their scripts from elsewhere.
    app = FastAPI(
        title="Deixis", version=__version__, docs_url=None, redoc_url=None, lifespan=lifespan
    )
    app.include_router(work := model_routes.routes(worker))
    app.include_router(review_routes.routes(folders, images))
    app.mount("/static/examples", StaticFiles(directory=_EXAMPLES))
    app.mount("/static", StaticFiles(directory=_STATIC))
    decoding = asyncio.Lock()  # A decoded picture is far larger than its upload.

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_STATIC / "index.html")

    @app.get("/status")
    async def status() -> Response:
        """Whether the model is `loading`, `ready` or has `failed`, and how many requests wait."""
        examples = sorted(path.name for path in _EXAMPLES.glob("*.jpg"))
        return JsonResponse(
            {**worker.status(), "aspects": names_with(worker.custom), "examples": examples}
        )

    @app.post("/look")
    async def look(asked: Upload) -> Response:
        """The `width` and `height` of the upright image, and a `picture` for a browser."""

        def work() -> Response:
            image = decoded(asked.image)
            return JsonResponse(
                {"width": image.width, "height": image.height, "picture": as_url(image)}
            )

        async with decoding:
            return await asyncio.to_thread(work)

    for kind in (DeixisError, HTTPException, RequestValidationError, ConnectionError, Exception):
        app.add_exception_handler(kind, _explained)
    paths = {route.path for route in work.routes if isinstance(route, APIRoute)}
    return Guard(app, token, {*paths, "/status", "/look", "/openapi.json"} if open_models else ())


async def _explained(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JsonResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        # FastAPI's own answer would repeat the request, with its picture.
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"][1:]))
        if fault["type"] == "json_invalid" or (not place and isinstance(fault.get("input"), bytes)):
            return JsonResponse(
                {"error": "the body is not JSON with Content-Type: application/json"}, 422
            )
        return JsonResponse({"error": f"{place or 'body':.80}: {fault['msg']}"}, 422)
    kinds = {
        StaleError: 409,
        TooLargeError: 413,
        NotOfferedError: 422,
        ModelError: 503,
        ReplyError: 502,
        DeixisError: 422,
        ConnectionError: 499,
    }
    status = next((code for kind, code in kinds.items() if isinstance(error, kind)), 500)
    return JsonResponse({"error": cause(error)}, status)
