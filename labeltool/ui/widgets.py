"""Small pieces that several pages share."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from labeltool.errors import LabeltoolError, in_words
from labeltool.records import Progress, Role
from labeltool.store.workspace import Workspace
from labeltool.ui import serving
from labeltool.ui.fields import ask_new_password
from labeltool.ui.menu import MENU, page_path
from labeltool.workflow import demo, local_rig, rights
from labeltool.workflow.access import people, sign_in

REWRITTEN = re.compile(r"(?<=www)(?=\.)|(?<=:)(?=//|[a-z_/+-]+:)|(?=@)|(?<=\s[-<>~])(?=[->=]+(\s|$))")
"""Escaped or not, Streamlit would make a link, an emoji or an arrow here."""


def plain(text: object) -> str:
    """Most of Streamlit's text is Markdown. This keeps a name or a message as it was typed."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", REWRITTEN.sub("\N{WORD JOINER}", str(text)))


def role_title(role: Role) -> str:
    return role.name.title()


def link_to(page: str, text: str, query: Mapping[str, str] | None = None) -> None:
    if MENU[page].is_offered(serving.current()):
        st.page_link(page_path(page), label=text, icon=":material/arrow_forward:", query_params=query)
    else:
        st.caption(f":material/lock: {MENU[page].title} is for {MENU[page].meant_for(serving.current())}.")


def show_failure(error: Exception) -> bool:
    """Show a failure that a user can act on without a traceback. Return whether it was one."""
    if isinstance(error, LabeltoolError | OSError):
        st.error(plain(in_words(error)), icon=":material/error:")
        return True
    return False


@contextmanager
def carrying_on() -> Iterator[None]:
    """Show a failure in place, and draw the rest of the page."""
    try:
        yield
    except (LabeltoolError, OSError) as error:
        show_failure(error)


def attempt(deed: Callable[[], object], news: str | None = None) -> None:
    """Draw the page afresh, with the news, if it works. If not, say why and keep what was typed."""
    with carrying_on():
        deed()
        st.session_state.news = news
        st.rerun()


def offer_download(label: str, data: str | Callable[[], str | bytes], name: str, **options: Any) -> None:
    """The click must not draw the page again: Streamlit would forget `data` before the browser had asked for it."""
    st.download_button(label, data, name, on_click="ignore", icon=":material/download:", **options)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    slot = st.empty()

    def show(done: float, message: str) -> None:
        slot.progress(min(done, 1.0), plain(message))

    try:
        yield show
    finally:
        slot.empty()


def header(title: str) -> DeltaGenerator:
    """One line at the top of a page. It returns the place for the page's own controls."""
    workspace = serving.current()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(title, anchor=False, width="content")
        controls = st.container(horizontal=True, vertical_alignment="center")
        controls.space(1)  # An empty container would collapse, and the rest would not stay on the right.
        if demo.is_demo(workspace) or local_rig.is_simulated(workspace):
            st.badge("Simulated rig and photos", icon=":material/science:", color="violet")
        if workspace.profile.illustrative:
            st.badge("Chart colours are illustrative", icon=":material/palette:", color="gray")
        _show_person(workspace)
    if news := st.session_state.pop("news", None):
        st.toast(plain(news), icon=":material/check:")
    return controls


def _show_person(workspace: Workspace) -> None:
    actor, signed_in = workspace.actor, rights.is_signed_in(workspace)
    has_role = signed_in or demo.is_demo(workspace)
    with st.popover(plain(actor.name) + f" · {role_title(actor.role)}" * has_role, icon=":material/person:"):
        if signed_in:
            _offer_sign_out(workspace)
        else:
            _ask_name(workspace)
            if has_role:
                _offer_roles(workspace)


def _offer_sign_out(workspace: Workspace) -> None:
    if st.button("Change password", icon=":material/key:", type="tertiary"):
        _change_password(workspace)
    st.button("Sign out", icon=":material/logout:", type="tertiary", on_click=sign_in.sign_out, args=[workspace])


def _ask_name(workspace: Workspace) -> None:
    def rename() -> None:
        if name := st.session_state.typed_name.strip():
            st.session_state.person = name
            sign_in.pick_name(workspace, name)

    label = "Your name, kept with each label"
    st.text_input(label, workspace.actor.name, max_chars=people.LONGEST_NAME, key="typed_name", on_change=rename)


def _offer_roles(workspace: Workspace) -> None:
    st.session_state.demo_role = workspace.actor.role  # Another tab may have switched it.
    st.radio(
        "See the demo as",
        list(Role),
        format_func=role_title,
        key="demo_role",
        on_change=lambda: demo.switch_role(workspace, st.session_state.demo_role),
    )


@st.dialog("Change your password")
def _change_password(workspace: Workspace) -> None:
    with st.form("own password", border=False):
        old = st.text_input("Present password", type="password", autocomplete="current-password")
        new = ask_new_password()
        if st.form_submit_button("Change it", type="primary"):
            attempt(lambda: people.change_own_password(workspace, old, new()), "Your password is changed.")
