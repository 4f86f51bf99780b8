import streamlit as st

from labeltool.ui import guiding, serving
from labeltool.ui.decks import show_deck
from labeltool.ui.widgets import header, link_to
from labeltool.workflow import local_rig

workspace = serving.current()
with header("Capture"):
    scrap = st.toggle(
        "Scrap bin" if workspace.profile.kind == "part" else "Known samples",
        key="scrap",
        bind="query-params",
        help="For ones that you know to be bad, or good. You read each before the rig does, so it counts for the gate.",
    )
    if not local_rig.has_camera(workspace):
        link_to("rig", "Choose a camera on the Rig page")
if scrap:
    guiding.show_line()
show_deck(workspace, "capture", specimen=st.query_params.get("specimen"), scrap=scrap)
