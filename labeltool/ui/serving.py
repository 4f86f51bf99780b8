"""The one workspace that this process serves."""

from functools import cache

import streamlit as st

from labeltool.store.workspace import Workspace, default_folder
from labeltool.workflow.access import sign_in


def has_workspace() -> bool:
    return Workspace.exists(default_folder())


@cache
def shared() -> Workspace:
    """With every right: for the app's own chores, and never for what a person asks."""
    return Workspace(default_folder())


def current() -> Workspace:
    """As the person at this page may use it. A new tab starts with the name last used."""
    workspace = sign_in.identify(shared(), st.context.cookies.get(cookie_name()), st.session_state.get("person"))
    st.session_state.person = workspace.actor.name
    return workspace


def cookie_name() -> str:
    """Browsers share cookies between ports, and one computer may serve several workspaces."""
    return f"labeltool-{shared().uid[:12]}"
