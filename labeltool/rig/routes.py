"""The rig's HTTP interface, behind a token."""

import secrets
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from labeltool.errors import LabeltoolError, first_fault, in_words
from labeltool.line_records import Manual, Settings
from labeltool.records import Record
from labeltool.rig.checkup import check_disk, check_hardware, check_outbox
from labeltool.rig.messages import LOOPBACK_NAMES, ONE_RELEASE, Check, Order
from labeltool.rig.station import Station
from labeltool.store.bundle import MAX_ARCHIVE_BYTES

MAX_MESSAGE_BYTES = 2**22


class TokenMiddleware:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._expected = app, f"Bearer {token}".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        given = Headers(scope=scope).get("authorization", "").encode()
        allowed = secrets.compare_digest(given, self._expected)
        refusal = PlainTextResponse("The rig's token is wrong. If it is on another machine, pair with it again.", 401)
        await (self._app if allowed else refusal)(scope, receive, send)


def make_app(station: Station, token: str, *, tls: bool, leave: Callable[[], None] | None = None) -> Starlette:
    """With TLS it answers under any host name, since its certificate says who it is. `leave` ends the rig."""
    return Starlette(
        routes=_routes(station) + ([_route("POST", "/leave", leave)] if leave else []),
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=["*"] if tls else LOOPBACK_NAMES),
            Middleware(TokenMiddleware, token=token),
        ],
        exception_handlers=dict.fromkeys((LabeltoolError, OSError, ValidationError, ClientDisconnect), _refuse)
        | {Exception: _fail},
    )


def _routes(station: Station) -> list[Route]:
    outbox, line = station.outbox, station.line

    def checks() -> list[Check]:
        return [*check_hardware(station.hardware), check_outbox(outbox), check_disk("rig's disk", station.folder)]

    async def install(request: Request) -> Response:
        archive, trial = await _body(request, MAX_ARCHIVE_BYTES), "trial" in request.query_params
        await run_in_threadpool(station.models.install, archive, request.path_params["digest"], trial=trial)
        return Response(status_code=204)

    return [
        _route("GET", "/status", station.status),
        _route("GET", "/checks", checks),
        _route("GET", "/frame", station.frame),
        _route("GET", "/cameras/{camera:int}", lambda camera: station.shoot(camera).data),
        _route("POST", "/captures", station.capture, Order),
        _route("GET", "/captures", outbox.waiting),
        _route("GET", "/captures/{uid}", outbox.photo),
        _route("DELETE", "/captures/{uid}", outbox.remove),
        Route("/model/{digest}", install, methods=["PUT"]),
        _route("DELETE", "/model", station.models.remove),
        _route("POST", "/settings", line.configure, Settings),
        _route("POST", "/line/start", line.start),
        _route("POST", "/line/stop", line.stop),
        _route("POST", "/line/manual", line.set_by_hand, Manual),
        _route("DELETE", "/line/alarms/{uid}", line.acknowledge),
        _route("GET", "/parts", station.parcels),
        _route("GET", "/parts/{uid}/{place:int}", outbox.view),
        _route("DELETE", "/parts/{uid}", outbox.remove_part),
    ]


def _route(method: str, path: str, act: Callable[..., Any], message: type[Record] | None = None) -> Route:
    """`act` takes the message, if there is one, and the path's parameters. It returns records, a photo or nothing."""

    async def endpoint(request: Request) -> Response:
        given = [message.model_validate_json(await _body(request, MAX_MESSAGE_BYTES) or b"{}")] if message else []
        result = await run_in_threadpool(act, *given, **request.path_params)
        if result is None:
            return Response(status_code=204)
        if isinstance(result, bytes):
            return Response(result, media_type="application/octet-stream")
        return Response(to_json(result), media_type="application/json")

    return Route(path, endpoint, methods=[method])


async def _body(request: Request, most: int) -> bytes:
    if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > most:
        raise HTTPException(413, f"What is sent to the rig must state its size, of at most {most // 2**20} MiB.")
    return await request.body()


def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, ValidationError):
        return PlainTextResponse(f"The rig did not understand that ({first_fault(error)}). {ONE_RELEASE}", 422)
    return PlainTextResponse(in_words(error), 422)


def _fail(request: Request, error: Exception) -> Response:
    """Starlette logs the error too."""
    return PlainTextResponse("That failed because of a fault in the rig. The rig's log has more.", 500)
