"""Fields of a draft. Each is kept as it arrives, since the click that ends the typing may take it off the page."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from labeltool.store.workspace import Workspace
from labeltool.ui.widgets import carrying_on, plain
from labeltool.workflow import drafting
from labeltool.workflow.draft import Draft

HEIGHT = "calc(100vh - 200px)"
PANEL_PX = 540


def change(workspace: Workspace, edit: Callable[[Draft], Draft]) -> None:
    """For a widget's callback, where a failure would otherwise be a traceback."""
    with carrying_on():
        drafting.change(workspace, edit)


def ask_text(
    workspace: Workspace, label: str, text: str, edit: Callable[[Draft, str], Draft], *, key: str, hint: str
) -> str:
    return st.text_input(
        plain(label),
        text,
        max_chars=200,
        key=key,
        on_change=_keeping(workspace, key, edit),
        placeholder=hint,
        autocomplete="off",
        label_visibility="collapsed",
    )


def ask_name(workspace: Workspace, draft: Draft, named: str, label: str, hint: str | None = None) -> str:
    return ask_text(
        workspace,
        label,
        draft.names.get(named, ""),
        lambda now, name: now.but(names=now.names | {named: name}),
        key=f"{draft.uid} {named} name",
        hint=hint or f"{label}'s name",
    )


def ask_normal(workspace: Workspace, draft: Draft, level: str, label: str = "Normal") -> Draft:
    def tick(now: Draft, normal: bool) -> Draft:
        return now.but(normal=now.normal | {level: normal})

    key = f"{draft.uid} {level} normal"
    return tick(
        draft, st.checkbox(label, draft.normal.get(level, False), key, on_change=_keeping(workspace, key, tick))
    )


def _keeping(workspace: Workspace, key: str, edit: Callable[[Draft, Any], Draft]) -> Callable[[], None]:
    return lambda: change(workspace, lambda draft: edit(draft, st.session_state[key]))
