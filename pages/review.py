import streamlit as st

from labeltool.store import versions
from labeltool.ui import serving
from labeltool.ui.decks import show_deck
from labeltool.ui.widgets import header, link_to
from labeltool.workflow import predict

workspace = serving.current()
controls = header("Review")
names = [version.name for version in versions.every(workspace)] + [versions.CHART] * workspace.profile.has_chart
if not names:
    st.info("There is no model to review yet. Label some photos, then train one.", icon=":material/info:")
    link_to("train", "Go to Train")
    st.stop()

with controls:
    version = st.selectbox(
        "Model", names, format_func=predict.short_name, label_visibility="collapsed", width=140, filter_mode=None
    )
    shown = st.segmented_control(
        "Photos", ["To review", "Reviewed"], default="To review", required=True, label_visibility="collapsed"
    )
show_deck(workspace, "review", version=version, reviewed=shown == "Reviewed")
