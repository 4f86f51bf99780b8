"""The script that Streamlit runs for every page."""

from collections import defaultdict
from pathlib import Path

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from labeltool.store.workspace import Workspace
from labeltool.ui import serving, session
from labeltool.ui.menu import MENU, page_path
from labeltool.ui.widgets import carrying_on, header, link_to
from labeltool.workflow import background


def make_page(workspace: Workspace, name: str) -> StreamlitPage:
    """One that is not offered still has its address, so that a link to it gets a plain answer."""
    return st.Page(
        page_path(name),
        title=MENU[name].title,
        icon=f":material/{MENU[name].icon}:",
        url_path=name,
        default=name == "home",
        visibility="visible" if MENU[name].is_offered(workspace) else "hidden",
    )


def run_chosen_page(workspace: Workspace) -> None:
    groups = defaultdict(list)
    for name, entry in MENU.items():
        groups[entry.group].append(make_page(workspace, name))
    page = st.navigation(groups, position="top")
    session.watch_session(workspace)
    background.wake(workspace)
    entry = MENU[page.url_path or "home"]
    if entry.is_offered(workspace):
        page.run()
    else:
        header(entry.title)
        st.info(f"This page is for {entry.meant_for(workspace)}.", icon=":material/lock:")
        link_to("home", "Go to Start")


st.set_page_config(page_title="labeltool", page_icon=Path(__file__).with_name("icon.svg"), layout="wide")
st.html(Path(__file__).with_suffix(".css"))

with carrying_on():  # Streamlit prints a traceback for whatever reaches it, even if `on_script_error` handles it.
    if serving.has_workspace():
        run_chosen_page(session.current_or_leave())
    else:
        st.navigation([st.Page(page_path("setup"), title="Set up")], position="hidden").run()
