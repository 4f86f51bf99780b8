"""Make the workspace, when the app is started on a folder that has none."""

import streamlit as st

from labeltool.store.workspace import Workspace, default_folder
from labeltool.ui import serving
from labeltool.ui.photo_picker import add_picked, pick_photos
from labeltool.ui.widgets import page_path, plain
from labeltool.workflow import background, set_up
from labeltool.workflow.create import create_to_set_up, create_workspace

SUBJECTS = {"crops": "Cartridges, cropped to the pads", "screw": "One screw each", "surface": "Other parts or surfaces"}
FROM_NOTHING = {"cartridge": "Set up a cartridge", "screw": "Set up for screws", "surface": "Set up for other parts"}
LANDING = "page after first run"


def make_workspace() -> None:
    st.subheader("Make a workspace", anchor=False)
    st.markdown(f"Its photos, labels and models will be kept in **{plain(default_folder())}**.")
    with st.container(border=True):
        _from_nothing()
    with st.container(border=True):
        _from_photos()
    st.caption("To look around first, run `labeltool demo`.")


def move_on() -> None:
    """The other pages exist only from the run after the one that made the workspace."""
    if page := st.session_state.pop(LANDING, None):
        st.switch_page(page_path(page))


def offer_another_subject(workspace: Workspace) -> None:
    """While the workspace is empty, the first choice can be put right."""
    if set_up.is_empty(workspace):
        with st.expander("Inspect something else"):
            st.markdown("This workspace is still empty, so it can start afresh.")
            if subject := _ask_subject():
                set_up.start_afresh(workspace, subject)
                st.rerun()


def _ask_subject() -> str | None:
    with st.container(horizontal=True):
        chosen = [subject for subject, text in FROM_NOTHING.items() if st.button(text, icon=":material/tune:")]
    return next(iter(chosen), None)


def _from_nothing() -> None:
    st.markdown("**Start from a camera or one photo.** A cartridge is read against its maker's colour chart.")
    if subject := _ask_subject():
        background.get_ready(create_to_set_up(default_folder(), subject))
        st.session_state[LANDING] = "setup"
        st.rerun()


def _from_photos() -> None:
    st.markdown("**Or start from photos that you already have.** Your own files are copied and left unchanged.")
    profile = st.radio("The photos show", list(SUBJECTS), format_func=SUBJECTS.__getitem__, horizontal=True)
    picked = pick_photos()
    if st.button("Make the workspace", type="primary", disabled=not (picked and picked.sources)) and picked:
        create_workspace(default_folder(), profile)
        add_picked(serving.current(), picked)
        st.session_state[LANDING] = "home"
        st.rerun()
