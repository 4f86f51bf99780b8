import streamlit as st

from labeltool.records import Role
from labeltool.ui import exchange, serving
from labeltool.ui.photo_picker import add_picked, pick_photos, show_report
from labeltool.ui.widgets import carrying_on, header
from labeltool.workflow import rights

workspace = serving.current()
header("Photos")
adding, watched, exports = st.tabs(["Add", "Watched folder", "Export"])
with adding:
    with st.container():
        show_report()
    picked = pick_photos(local=rights.allows(workspace, Role.ADMINISTRATOR))
    if st.button("Add photos", type="primary", icon=":material/add:", disabled=picked is None) and picked:
        with carrying_on():
            add_picked(workspace, picked)
            st.rerun()
with watched:
    exchange.watched_folder(workspace)
with exports:
    exchange.exports(workspace)
