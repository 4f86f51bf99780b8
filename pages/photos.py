import streamlit as st

from labeltool.ui import serving
from labeltool.ui.photo_picker import add_picked, pick_photos, show_report
from labeltool.ui.widgets import header
from labeltool.workflow.export import label_table

workspace = serving.current()
with header("Photos"):
    st.download_button(
        "Download the labels", lambda: label_table(workspace), "labels.csv", "text/csv", icon=":material/download:"
    )
with st.container():
    show_report()
picked = pick_photos()
if st.button("Add photos", type="primary", icon=":material/add:", disabled=picked is None) and picked:
    add_picked(workspace, picked)
    st.rerun()
