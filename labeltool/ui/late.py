"""Most of the app loads after it has begun to answer, while the browser is loading Streamlit's half."""

import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module

from starlette.types import Receive, Scope, Send

from labeltool.ui.greeting import greet

FOR_THE_START_PAGE = ("ui.widgets", "ui.session", "ui.guiding")
HEAD_START_S = 1.5
"""For the first page, which the worker and the rig would slow as they load. Whatever needs them sooner starts them."""


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    sys.setswitchinterval(0.0005)  # At Python's 5 ms, one busy thread holds up every step of every request.
    greet()
    stopped = threading.Event()
    threading.Thread(target=_do_chores, args=[stopped], daemon=True).start()
    yield
    stopped.set()
    from labeltool.ui import chores

    chores.finish()


async def api(scope: Scope, receive: Receive, send: Send) -> None:
    from labeltool.ui.routes.api import router

    await router(scope, receive, send)


def show_failure(error: Exception) -> bool:
    from labeltool.ui import widgets

    return widgets.show_failure(error)


def _do_chores(stopped: threading.Event) -> None:
    for module in FOR_THE_START_PAGE:
        import_module(f"labeltool.{module}")
    if not stopped.wait(HEAD_START_S):
        from labeltool.ui import chores

        chores.do_until(stopped)
