import streamlit as st

from labeltool.records import Role
from labeltool.ui import exchange, guiding, serving
from labeltool.ui.import_result import show_report
from labeltool.ui.photo_picker import add_picked, pick_photos
from labeltool.ui.widgets import carrying_on, header
from labeltool.workflow import rights

workspace = serving.current()
header("Photos")
adding, watched, exports = st.tabs(["Add", "Watched folder", "Export"], on_change="rerun", key="photos_tab")
with adding:
    with st.container():
        show_report()
    if adding.open:
        guiding.show_line()
    picked = pick_photos(local=rights.allows(workspace, Role.ADMINISTRATOR))
    if st.button("Add photos", type="primary", icon=":material/add:", disabled=picked is None) and picked:
        with carrying_on():
            add_picked(workspace, picked)
            st.rerun()
# Only the open tab is drawn: each refresh of the watched folder would cancel the exports' downloads.
for tab, show in ((watched, exchange.watched_folder), (exports, exchange.exports)):
    if tab.open:
        with tab:
            show(workspace)
