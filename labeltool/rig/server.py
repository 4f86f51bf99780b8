"""The rig's HTTP interface, on loopback and behind a token."""

import secrets
import socket
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import uvicorn
from filelock import FileLock, Timeout
from pydantic import BaseModel
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from labeltool.errors import LabeltoolError, RigError
from labeltool.processes import LOCK_WAIT_S
from labeltool.rig.camera import open_camera
from labeltool.rig.messages import ADDRESS, LOCK, LOOPBACK, LOOPBACK_NAMES, Address, Order
from labeltool.rig.station import Station
from labeltool.store.bundle import MAX_ARCHIVE_BYTES
from labeltool.store.files import write_whole


class TokenMiddleware:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._expected = app, f"Bearer {token}".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        given = Headers(scope=scope).get("authorization", "").encode()
        allowed = secrets.compare_digest(given, self._expected)
        await (self._app if allowed else PlainTextResponse("The rig's token is wrong.", 401))(scope, receive, send)


def make_app(station: Station, token: str) -> Starlette:
    def reply(ask: Callable[[], BaseModel]) -> Callable[[Request], Response]:
        return lambda request: Response(ask().model_dump_json(), media_type="application/json")

    async def capture(request: Request) -> Response:
        taken = await run_in_threadpool(station.capture, Order.model_validate_json(await request.body() or b"{}"))
        return Response(taken.model_dump_json(), media_type="application/json")

    def waiting(request: Request) -> Response:
        return JSONResponse([capture.model_dump(mode="json") for capture in station.outbox.waiting()])

    def photo(request: Request) -> Response:
        data = station.outbox.photo(request.path_params["uid"])
        return Response(status_code=204) if data is None else Response(data, media_type="application/octet-stream")

    def acknowledge(request: Request) -> Response:
        station.outbox.remove(request.path_params["uid"])
        return Response(status_code=204)

    async def install(request: Request) -> Response:
        if not 0 < int(request.headers.get("content-length", 0)) <= MAX_ARCHIVE_BYTES:
            raise RigError(f"A pushed version must state its size, of at most {MAX_ARCHIVE_BYTES // 2**20} MiB.")
        trial = "trial" in request.query_params
        await run_in_threadpool(station.install, await request.body(), request.path_params["digest"], trial=trial)
        return Response(status_code=204)

    def refuse(request: Request, error: Exception) -> Response:
        return PlainTextResponse(str(error), 422)

    return Starlette(
        routes=[
            Route("/status", reply(station.status)),
            Route("/frame", reply(station.frame)),
            Route("/cameras/{camera:int}", lambda request: Response(station.photo(**request.path_params))),
            Route("/captures", capture, methods=["POST"]),
            Route("/captures", waiting),
            Route("/captures/{uid}", photo),
            Route("/captures/{uid}", acknowledge, methods=["DELETE"]),
            Route("/model/{digest}", install, methods=["PUT"]),
        ],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=LOOPBACK_NAMES),
            Middleware(TokenMiddleware, token=token),
        ],
        exception_handlers={LabeltoolError: refuse, OSError: refuse},
    )


def serve(
    folder: Path, source: str | None, *, port: int, should_stop: Callable[[], bool], announce: Callable[[str], None]
) -> None:
    """Run the rig that keeps its state in `folder`. Port 0 takes any free one."""
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / LOCK, timeout=LOCK_WAIT_S))
        except Timeout as error:
            raise RigError("This workspace's rig is already running. Stop that one first.") from error
        (folder / ADDRESS).unlink(missing_ok=True)
        camera = open_camera(source) if source else None
        if camera:
            stack.callback(camera.close)
        listener = stack.enter_context(_listen(port))
        address = Address(url=f"http://{LOOPBACK}:{listener.getsockname()[1]}", token=secrets.token_urlsafe())

        async def check_on_parent() -> None:
            server.should_exit |= should_stop()

        app = make_app(Station(folder, camera), address.token)
        server = uvicorn.Server(
            uvicorn.Config(app, log_level="warning", lifespan="off", callback_notify=check_on_parent, timeout_notify=0)
        )
        write_whole(folder / ADDRESS, address.model_dump_json().encode(), durable=False, private=True)
        announce(address.url)
        server.run([listener])


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise RigError(f"The rig cannot listen on port {port}, which may be in use. Choose another.") from error
    # asyncio sets this only on sockets of its own making. Without it every reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
