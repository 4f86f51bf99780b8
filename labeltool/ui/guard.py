"""The one door to the app. Every page, photo, upload, route and WebSocket passes here, however it was started."""

import asyncio
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import unquote, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from labeltool.errors import LabeltoolError, NotAllowedError
from labeltool.store import accounts
from labeltool.ui import serving
from labeltool.workflow import rights
from labeltool.workflow.access import sign_in
from labeltool.workflow.access.people import LONGEST_NAME

LOCAL_NAMES = ("127.0.0.1", "localhost")
SIGN_IN_PATH = "/sign-in"
OPEN_PATHS = (SIGN_IN_PATH, "/_stcore/health")
PERSON_HEADER = "labeltool-person"
LOOK_AGAIN_S = 1
HOST_CONFIG = {"allowedOrigins": [], "useExternalAuthToken": False, "metricsUrl": "", "blockErrorDialogs": True}


class Guard:
    """It leaves the asker's handle in `request.state.workspace`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        connection = HTTPConnection(scope)
        refusal = await run_in_threadpool(_refusal, connection)
        if scope["type"] == "http":
            return await (refusal or self._app)(scope, receive, _with_safe_headers(scope, send))
        if refusal:
            return await WebSocketClose(WS_1008_POLICY_VIOLATION)(scope, receive, send)
        watch = asyncio.create_task(_close_once_refused(connection, send))
        try:
            return await self._app(scope, receive, send)
        finally:
            watch.cancel()


def _refusal(connection: HTTPConnection) -> Response | None:
    try:
        _admit(connection)
    except rights.SignInError as error:
        if "text/html" not in connection.headers.get("accept", ""):
            return PlainTextResponse(str(error), 401)
        wanted = connection.url.replace(scheme="", netloc="")
        return RedirectResponse(f"{SIGN_IN_PATH}?{urlencode({'next': wanted})}", 303)
    except LabeltoolError as error:
        return PlainTextResponse(str(error), 403 if isinstance(error, NotAllowedError) else 503)
    return None


def _admit(connection: HTTPConnection) -> None:
    if _is_from_another_site(connection):
        raise NotAllowedError("Requests from other sites are refused.")
    encrypted = connection.scope["scheme"] in ("https", "wss")
    if not (_is_local(connection) or (encrypted and serving.has_workspace() and accounts.are_on(serving.shared()))):
        raise NotAllowedError(
            "Other computers are served only with accounts and TLS. On the computer that runs labeltool, "
            "turn accounts on, then start it with `labeltool serve --host`."
        )
    if connection.scope["path"] not in OPEN_PATHS and serving.has_workspace():
        name = unquote(connection.headers.get(PERSON_HEADER, ""))[:LONGEST_NAME]
        workspace = sign_in.identify(serving.shared(), connection.cookies.get(serving.cookie_name()), name)
        if name:  # Tabs share a cookie, and this one may have been opened for whoever was signed in before.
            rights.check_name(workspace, name)
        connection.state.workspace = workspace


def _is_local(connection: HTTPConnection) -> bool:
    """By name too: another site can point a name of its own at this computer."""
    with suppress(ValueError):
        from_here = connection.client is not None and ip_address(connection.client.host).is_loopback
        return from_here and connection.headers.get("host", "").partition(":")[0] in LOCAL_NAMES
    return False


def _is_from_another_site(connection: HTTPConnection) -> bool:
    """A link from elsewhere may open a page. An <img> sends no Origin, so data also goes by Sec-Fetch-Site."""
    headers = connection.headers
    if "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host"):
        return True
    is_data = connection.scope["path"].startswith(("/api/", "/media/"))
    return is_data and headers.get("sec-fetch-site", "none") not in ("same-origin", "none")


def _with_safe_headers(scope: Scope, send: Send) -> Send:
    """No other site can frame the app, and a browser's cached photos are of no use once its sign-in is gone."""

    async def send_safely(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers.append("Content-Security-Policy", "frame-ancestors 'self'")
            if scope["path"].startswith(("/api/", "/media/")):
                headers.add_vary_header("Cookie")
        await send(message)

    return send_safely


async def _close_once_refused(connection: HTTPConnection, send: Send) -> None:
    """A WebSocket is admitted once, and would otherwise outlive the sign-in. A busy database is no reason to end it."""
    refusal = None
    while refusal is None or refusal.status_code == 503:
        await asyncio.sleep(LOOK_AGAIN_S)
        refusal = await run_in_threadpool(_refusal, connection)
    await send({"type": "websocket.close", "code": WS_1008_POLICY_VIOLATION})


def _without_error_dialogs(app: ASGIApp) -> ASGIApp:
    """Streamlit's dialog for a lost connection would swallow the deck's keys. Only its host config turns that off."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        is_asked = scope.get("path") == "/_stcore/host-config"
        await (JSONResponse(HOST_CONFIG) if is_asked else app)(scope, receive, send)

    return answer


middleware = [Middleware(Guard), Middleware(_without_error_dialogs)]
