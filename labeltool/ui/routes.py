"""What the deck asks the server for. Plain HTTP, so that an answer's fate never hangs on a Streamlit session."""

import mimetypes
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import Field, TypeAdapter, ValidationError
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from labeltool.errors import LabeltoolError, first_fault
from labeltool.records import Answer, Method, Record
from labeltool.store.queue import release
from labeltool.store.workspace import Workspace
from labeltool.ui import serving
from labeltool.workflow import capture, cards, label, pictures, queue

MAX_REQUEST_BYTES = 5_000_000
KEEP = {"Cache-Control": "private, max-age=86400"}

mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say text/plain, which browsers will not run.


class WantedForReview(Record):
    count: int = Field(ge=0, le=100)
    held: list[int]
    version: str
    reviewed: bool


class Answers(Record):
    answers: list[Answer]


def label_cards(workspace: Workspace, body: bytes) -> Any:
    return queue.deal(workspace, queue.Wanted.model_validate_json(body))


def grid_cards(workspace: Workspace, body: bytes) -> Any:
    return queue.deal(workspace, queue.Wanted.model_validate_json(body), alike=True)


def review_cards(workspace: Workspace, body: bytes) -> Any:
    return cards.to_review(workspace, **dict(WantedForReview.model_validate_json(body)))


def answers(workspace: Workspace, body: bytes) -> Any:
    return {"refused": label.record_all(workspace, Answers.model_validate_json(body).answers)}


def photo(workspace: Workspace, sha256: str, size: str) -> Response:
    return Response(pictures.for_screen(workspace, sha256, large=size == "large"), 200, KEEP, "image/jpeg")


def pads(workspace: Workspace, sha256: str) -> Response:
    return Response(pictures.as_prepared(workspace, sha256), media_type="image/png")


def overlay(workspace: Workspace, sha256: str, version: str, method: str) -> Response:
    png, caption = pictures.overlay_layer(workspace, sha256, version, TypeAdapter(Method).validate_python(method))
    return Response(png, 200, {"X-Caption": quote(caption)}, "image/png")


def _route(path: str, handle: Callable[..., Any], method: str = "GET", *, reads_body: bool = False) -> Route:
    """Every path names its workspace: a tab left open must not label another that is later served on its port."""

    def respond(workspace_uid: str, **arguments: Any) -> Response:
        workspace = serving.current()
        if workspace_uid != workspace.uid:
            return PlainTextResponse("Another workspace is open at this address now. Reload the page.", 409)
        result = handle(workspace, **arguments)
        return result if isinstance(result, Response) else Response(to_json(result), media_type="application/json")

    async def endpoint(request: Request) -> Response:
        body: dict[str, Any] = {"body": await _read_body(request)} if reads_body else {}
        return await run_in_threadpool(respond, **request.path_params, **body)

    return Route("/api/{workspace_uid}" + path, endpoint, methods=[method])


async def _read_body(request: Request) -> bytes:
    if not 0 < int(request.headers.get("content-length", 0)) <= MAX_REQUEST_BYTES:
        raise LabeltoolError(f"A request must state its size, of at most {MAX_REQUEST_BYTES // 10**6} MB.")
    return await request.body()


async def _refuse(request: Request, error: Exception) -> Response:
    return PlainTextResponse(first_fault(error) if isinstance(error, ValidationError) else str(error), 422)


class DeckFiles(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        """Browsers must ask again each time, or they would run an old deck after an upgrade."""
        response = super().file_response(*arguments, **options)
        response.headers["Cache-Control"] = "no-cache"
        return response


routes = [
    _route("/label/cards", label_cards, "POST", reads_body=True),
    _route("/grid/cards", grid_cards, "POST", reads_body=True),
    _route("/holders/{holder}/release", release, "POST"),
    _route("/review/cards", review_cards, "POST", reads_body=True),
    _route("/answers", answers, "POST", reads_body=True),
    _route("/photos/{sha256}/pads.png", pads),
    _route("/photos/{sha256}/{size}.jpg", photo),
    _route("/photos/{sha256}/{version}/{method}.png", overlay),
    _route("/rig/live", capture.live_view),
    _route("/rig/captures", capture.capture, "POST"),
    _route("/rig/captures/{uid}", capture.reveal),
    Mount("/deck", DeckFiles(directory=Path(__file__).with_name("deck"))),
]

exception_handlers: dict[Any, Callable[[Request, Exception], Awaitable[Response]]] = dict.fromkeys(
    (LabeltoolError, ValidationError, OSError), _refuse
)
