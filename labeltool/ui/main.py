"""The script that Streamlit runs for every page."""

import streamlit as st

from labeltool.ui import decks, serving
from labeltool.ui.widgets import page_path

PAGES = {
    "capture": ":material/photo_camera:",
    "label": ":material/label:",
    "train": ":material/model_training:",
    "review": ":material/fact_check:",
    "photos": ":material/add_photo_alternate:",
    "rig": ":material/precision_manufacturing:",
    "records": ":material/folder_open:",
    "lots": ":material/inventory_2:",
    "setup": ":material/tune:",
}

st.set_page_config(page_title="labeltool", page_icon="🧪", layout="wide")
# Streamlit's own Stop button would stop only the drawing of a page, and not the retrain that it shows.
st.html("<style>.stMainBlockContainer { padding: 3.75rem 1.25rem 0.5rem; } .stStatusWidget { display: none; }</style>")

if serving.has_workspace():
    pages = [
        st.Page(page_path(name), title=name.title(), icon=icon, url_path=name)
        for name, icon in PAGES.items()
        if page_path(name).is_file()
    ]
    home = st.Page(page_path("home"), title="Start", icon=":material/home:", default=True)
    page = st.navigation([home, *pages], position="top")
    decks.send_waiting_answers(serving.current())
else:
    page = st.navigation([st.Page(page_path("setup"), title="Set up")], position="hidden")
page.run()
