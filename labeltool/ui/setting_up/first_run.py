"""Make the workspace, when the app is started on a folder that has none."""

import streamlit as st

from labeltool.store.workspace import Workspace, default_folder
from labeltool.ui import serving
from labeltool.ui.photo_picker import add_picked, pick_photos
from labeltool.ui.widgets import page_path, plain
from labeltool.workflow import background, set_up
from labeltool.workflow.create import create_to_set_up, create_workspace

SUBJECTS = {
    "cartridge": ("Test strips or cartridges", "Pads that change colour"),
    "screw": ("One screw each", "On a plain background, at any angle"),
    "surface": ("Other parts or surfaces", "Framed alike in every photo"),
    "crops": ("Pads, already cut out", "Nothing else is in the photo. No levels are read"),
}
FROM_NOTHING = {"cartridge": "Set up a cartridge", "screw": "Set up for screws", "surface": "Set up for other parts"}
LANDING = "page after first run"


def make_workspace() -> None:
    st.subheader("Make a workspace", anchor=False)
    st.markdown(f"Its photos, labels and models will be kept in **{plain(default_folder())}**.")
    subject = st.radio(
        "**What do your photos show?**",
        list(SUBJECTS),
        format_func=lambda subject: SUBJECTS[subject][0],
        captions=[caption for _, caption in SUBJECTS.values()],
        horizontal=True,
    )
    with st.container(border=True):
        if subject == "cartridge":
            _from_strips()
        else:
            _from_photos(subject)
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


def _from_strips() -> None:
    st.markdown(
        "**Strips and cartridges start by boxing their pads**, so that labeltool knows where to look.\n\n"
        "1. On one photo, drag a box on each pad.\n"
        "2. Give each pad its colours, from the maker's chart or from strips at known levels.\n"
        "3. Try your folder of photos, then add it and label."
    )
    if st.button("Box the pads", type="primary", icon=":material/arrow_forward:"):
        _go_to_set_up("cartridge")


def _from_photos(subject: str) -> None:
    st.markdown("**Choose your folder of photos.** Your own files are copied and left unchanged.")
    picked = pick_photos()
    with st.container(horizontal=True):
        if st.button("Make the workspace", type="primary", disabled=not (picked and picked.sources)) and picked:
            create_workspace(default_folder(), subject)
            add_picked(serving.current(), picked)
            st.session_state[LANDING] = "home"
            st.rerun()
        if subject in FROM_NOTHING and st.button("I have no photos yet", icon=":material/photo_camera:"):
            _go_to_set_up(subject)


def _go_to_set_up(subject: str) -> None:
    background.get_ready(create_to_set_up(default_folder(), subject))
    st.session_state[LANDING] = "setup"
    st.rerun()
