"""From a function of the workspace to an HTTP route."""

from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from labeltool.errors import LabeltoolError, first_fault
from labeltool.ui import serving

MAX_REQUEST_BYTES = 5_000_000


def route(path: str, handle: Callable[..., Any], method: str = "GET", *, reads_body: bool = False) -> Route:
    """Every path names its workspace: a tab left open must not label another that is later served on its port."""

    def respond(workspace_uid: str, **arguments: Any) -> Response:
        workspace = serving.shared()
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


exception_handlers: dict[Any, Callable[[Request, Exception], Awaitable[Response]]] = dict.fromkeys(
    (LabeltoolError, ValidationError, OSError), _refuse
)
