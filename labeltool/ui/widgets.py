"""Small pieces that several pages share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from labeltool.errors import LabeltoolError
from labeltool.records import Progress
from labeltool.resources import shipped
from labeltool.store.workspace import Workspace
from labeltool.ui import serving
from labeltool.workflow import demo, local_rig


def plain(text: object) -> str:
    """Most of Streamlit's text is Markdown. This keeps a name or a message as it was typed."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", str(text))


def page_path(name: str) -> Path:
    return shipped("pages") / f"{name}.py"


def link_to(page: str, text: str) -> None:
    st.page_link(page_path(page), label=text, icon=":material/arrow_forward:")


def show_failure(error: Exception) -> bool:
    """Show a failure that a user can act on without a traceback. Return whether it was one."""
    if isinstance(error, LabeltoolError | OSError):
        st.error(plain(error), icon=":material/error:")
        return True
    return False


@contextmanager
def carrying_on() -> Iterator[None]:
    """Show a failure in place, and draw the rest of the page."""
    try:
        yield
    except (LabeltoolError, OSError) as error:
        show_failure(error)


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
        with st.popover(plain(workspace.actor.name), icon=":material/person:"):
            st.text_input(
                "Your name, kept with each label",
                workspace.actor.name,
                max_chars=100,
                key="typed_name",
                on_change=_rename,
                args=[workspace],
            )
    return controls


def _rename(workspace: Workspace) -> None:
    if name := st.session_state.typed_name.strip():
        st.session_state.person = name
        workspace.set_setting(serving.PERSON_SETTING, name)
