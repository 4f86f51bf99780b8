import streamlit as st

from labeltool.store import versions
from labeltool.store.findings import Selection
from labeltool.ui import serving
from labeltool.ui.decks import show_deck
from labeltool.ui.reviewing import ask_filters, show_agreement
from labeltool.ui.widgets import header, link_to
from labeltool.workflow import predict

VIEWS = {"open": "To review", "reviewed": "Reviewed", "all": "All", "agreement": "Agreement"}

workspace = serving.current()
controls = header("Review")
names = [version.name for version in versions.every(workspace)] + [versions.CHART] * workspace.profile.has_chart
if not names:
    st.info("There is no model to review yet. Label some photos, then train one.", icon=":material/info:")
    link_to("train", "Go to Train")
    st.stop()
with controls:
    version = st.selectbox(
        "Model", names, format_func=predict.short_name, label_visibility="collapsed", width=130, filter_mode=None
    )
    view = st.segmented_control(
        "Show", list(VIEWS), default="open", format_func=VIEWS.__getitem__, required=True, label_visibility="collapsed"
    )
    filters = ask_filters(workspace, disabled=view == "agreement")
if view == "agreement":
    show_agreement(workspace, version)
else:
    selection = Selection.model_validate({"version": version, "view": view, **filters})
    show_deck(workspace, "review", selection=selection.model_dump(mode="json"))
