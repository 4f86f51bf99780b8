"""After a cartridge's profile is saved, lead on to adding and labelling photos."""

import streamlit as st

from labeltool.store import queue
from labeltool.store.workspace import Workspace
from labeltool.ui.setting_up.trying import BATCH
from labeltool.ui.widgets import carrying_on, link_to, page_path, progress_bar
from labeltool.workflow import background
from labeltool.workflow.draft import Draft
from labeltool.workflow.exchange.import_report import counted
from labeltool.workflow.exchange.importing import import_photos
from labeltool.workflow.exchange.sources import Source

LEFT_OUT = "standards of the saved profile"
JUST_SAVED, BACK = "cartridge just saved", "back to the steps"


def note_saved(draft: Draft) -> None:
    st.session_state[LEFT_OUT] = {standard.photo for standard in draft.standards_in_use}
    st.session_state[JUST_SAVED] = True


def lead_on(workspace: Workspace) -> bool:
    """Return whether this was shown, in place of the steps. Streamlit forgets `BACK` once the page is left."""
    standards = st.session_state.get(LEFT_OUT)
    if standards is None or not (st.session_state.get(JUST_SAVED) or BACK in st.session_state):
        return False
    batch = st.session_state.get(BATCH)
    sources = batch.apart_from(standards) if batch and len(batch.sources) > 1 else []
    with st.container(border=True):
        st.markdown("**The profile is saved. Next, add photos and label them.** The model learns from your labels.")
        if sources and st.button(
            f"Add the {counted(len(sources), 'photo')} that you tried", type="primary", icon=":material/add:"
        ):
            with carrying_on():
                _add(workspace, sources)
        if batch and sources and len(sources) < len(batch.sources):
            st.caption("The standards are left out: the rows were made from them, so they cannot test the model.")
        link_to("photos", "Add a folder of photos, with a table of labels or meter values if you have one")
        link_to("capture", "Photograph strips on the rig")
        if waiting := queue.count_waiting(workspace):
            link_to("label", f"Label the {counted(waiting, 'photo')} already here")
    st.button("Back to the steps", type="tertiary", icon=":material/tune:", key=BACK, on_click=_close)
    st.session_state[JUST_SAVED] = False
    return True


def _add(workspace: Workspace, sources: list[Source]) -> None:
    with progress_bar() as progress:
        report = import_photos(workspace, sources, progress=progress)
    background.get_ready(workspace)
    _close()
    del st.session_state[BATCH]
    if report.problems or not queue.count_waiting(workspace):
        st.session_state.update(report=report, uploaded=False)
        st.switch_page(page_path("home"))
    st.session_state.news = report.summary
    st.switch_page(page_path("label"))


def _close() -> None:
    st.session_state.pop(LEFT_OUT, None)
