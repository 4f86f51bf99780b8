"""From a function of the workspace to an HTTP route."""

from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from labeltool.errors import LabeltoolError, NotAllowedError, first_fault, in_words
from labeltool.store.workspace import Workspace
from labeltool.workflow.rights import SignInError

MAX_REQUEST_BYTES = 5_000_000


def route(path: str, handle: Callable[..., Any], method: str = "GET", *, reads_body: bool = False) -> Route:
    """Every path names its workspace: a tab left open must not label another that is later served on its port."""

    def respond(workspace: Workspace, workspace_uid: str, **arguments: Any) -> Response:
        if workspace_uid != workspace.uid:
            return PlainTextResponse("Another workspace is open at this address now. Reload the page.", 409)
        result = handle(workspace, **arguments)
        return result if isinstance(result, Response) else Response(to_json(result), media_type="application/json")

    async def endpoint(request: Request) -> Response:
        body: dict[str, Any] = {"body": await read_body(request)} if reads_body else {}
        return await run_in_threadpool(respond, workspace_of(request), **request.path_params, **body)

    return Route("/{workspace_uid}" + path, endpoint, methods=[method])


def workspace_of(request: Request) -> Workspace:
    """As the person who asks may use it. The guard has said who that is, if there was a workspace at the time."""
    if not hasattr(request.state, "workspace"):
        raise LabeltoolError("There is no workspace at this address yet. Reload the page.")
    return request.state.workspace


async def read_body(request: Request, limit: int = MAX_REQUEST_BYTES) -> bytes:
    if not 0 < int(request.headers.get("content-length", 0)) <= limit:
        raise LabeltoolError(f"A request must state its size, of at most {limit / 10**6:g} MB.")
    return await request.body()


async def _refuse(request: Request, error: Exception) -> Response:
    status = {SignInError: 401, NotAllowedError: 403}.get(type(error), 422)
    return PlainTextResponse(first_fault(error) if isinstance(error, ValidationError) else in_words(error), status)


exception_handlers: dict[Any, Callable[[Request, Exception], Awaitable[Response]]] = dict.fromkeys(
    (LabeltoolError, ValidationError, OSError), _refuse
)
