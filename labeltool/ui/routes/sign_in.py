"""Signing in, in plain HTML: a Streamlit page would need the WebSocket that the guard refuses."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from labeltool.errors import LabeltoolError
from labeltool.store.workspace import Workspace
from labeltool.ui import serving
from labeltool.ui.guard import SIGN_IN_PATH
from labeltool.ui.routes.routing import read_body
from labeltool.workflow import rights
from labeltool.workflow.access import passwords, sign_in

MAX_FORM_BYTES = 10_000


def show_form(request: Request) -> Response:
    if not serving.has_workspace():
        return _onward(request)
    token = request.cookies.get(serving.cookie_name())
    try:
        sign_in.identify(serving.shared(), token)
    except rights.SignInError:
        response = _form(200, signed_out=token is not None)
        if token:
            response.delete_cookie(serving.cookie_name())
        return response
    return _onward(request)


async def submit_form(request: Request) -> Response:
    fields = dict(parse_qsl((await read_body(request, MAX_FORM_BYTES)).decode(errors="replace")))
    return await run_in_threadpool(_sign_in, request, fields.get("name", ""), fields.get("password", ""))


def signed_in_as(workspace: Workspace) -> str | None:
    """An open page starts afresh when this changes."""
    return f"{workspace.actor.role.name} {workspace.actor.name}" if rights.is_signed_in(workspace) else None


def _sign_in(request: Request, name: str, password: str) -> Response:
    try:
        token = sign_in.sign_in(serving.shared(), name, password, request.client.host if request.client else "")
    except LabeltoolError as error:
        return _form(429 if isinstance(error, passwords.TooManyTriesError) else 403, name=name, fault=str(error))
    response = _onward(request)
    response.set_cookie(serving.cookie_name(), token, httponly=True, secure=request.url.is_secure, samesite="lax")
    return response


def _onward(request: Request) -> Response:
    """To the page that was asked for, if it is one of this app's."""
    wanted = request.query_params.get("next", "")
    return RedirectResponse(wanted if re.fullmatch(r"/\w[!-~]*", wanted) else "/", 303)


def _form(status: int, **values: Any) -> Response:
    from jinja2 import Template

    form = Template(Path(__file__).with_suffix(".html").read_text("utf-8"), autoescape=True)
    return HTMLResponse(form.render(values, workspace=serving.shared().uid), status, {"Cache-Control": "no-store"})


routes = [
    Route(SIGN_IN_PATH, show_form, methods=["GET"]),
    Route(SIGN_IN_PATH, submit_form, methods=["POST"]),
]
