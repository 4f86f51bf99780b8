"""The browser's side of a sign-in."""

from functools import cache
from typing import Any

import streamlit as st
from streamlit.components.v2.types import ComponentRenderer

from labeltool.store.workspace import Workspace
from labeltool.ui import serving
from labeltool.ui.routes.sign_in import signed_in_as
from labeltool.workflow import rights

LOADER = """export default function (host) {
  const startAfresh = () => setTimeout(() => location.reload(), 2000); // The sign-in may have ended meanwhile.
  import(`${location.origin}/deck/session.js`).then(({ mount }) => mount(host), startAfresh);
}"""


def current_or_leave() -> Workspace:
    """Once the sign-in has ended the page is emptied, and the browser goes to the sign-in form."""
    try:
        return serving.current()
    except rights.SignInError:
        _mount({"ended": True})
        st.stop()


def watch_session(workspace: Workspace) -> None:
    """It also puts the tab's name on each request, and sends the answers that a closed tab left in the browser."""
    _mount({"workspace": workspace.uid, "name": workspace.actor.name, "signedInAs": signed_in_as(workspace)})


def _mount(data: dict[str, Any]) -> None:
    _component()(data=data, key="session")


@cache
def _component() -> ComponentRenderer:
    return st.components.v2.component("session", js=LOADER)
