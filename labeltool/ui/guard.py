"""Serve only this computer's own browser, and only pages of this app."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from labeltool.rig.messages import LOOPBACK_NAMES


class SameOriginMiddleware:
    """Another site that is open in the same browser can neither use the app nor frame it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_unframed(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = "frame-ancestors 'self'"
            await send(message)

        if scope["type"] != "lifespan" and _is_foreign(Headers(scope=scope), scope["path"]):
            await PlainTextResponse("Requests from other sites are refused.", 403)(scope, receive, send)
        else:
            await self._app(scope, receive, send_unframed)


def _is_foreign(headers: Headers, path: str) -> bool:
    """A link from elsewhere may open a page. An <img> sends no Origin, so data also goes by Sec-Fetch-Site."""
    if "origin" in headers and headers["origin"].partition("://")[2] != headers["host"]:
        return True
    return path.startswith("/api/") and headers.get("sec-fetch-site", "none") not in ("same-origin", "none")


middleware = [Middleware(TrustedHostMiddleware, allowed_hosts=LOOPBACK_NAMES), Middleware(SameOriginMiddleware)]
