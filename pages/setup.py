"""Shown when there is no workspace yet."""

import streamlit as st

from labeltool.store.workspace import default_folder
from labeltool.ui import serving
from labeltool.ui.photo_picker import add_picked, pick_photos
from labeltool.ui.widgets import plain
from labeltool.workflow.create import create_workspace

SUBJECTS = {"crops": "Cartridges, cropped to the pads", "screw": "One screw each", "surface": "Other parts or surfaces"}

st.subheader("Make a workspace from your photos", anchor=False)
st.markdown(
    "Your own files are copied and left unchanged. "
    f"The copies, labels and models will be kept in **{plain(default_folder())}**."
)
profile = st.radio("The photos show", list(SUBJECTS), format_func=SUBJECTS.__getitem__, horizontal=True)
picked = pick_photos()
if st.button("Make the workspace", type="primary", disabled=not (picked and picked.sources)) and picked:
    create_workspace(default_folder(), profile)
    add_picked(serving.current(), picked)
    st.rerun()
st.caption(
    "To read whole cartridges against their colour chart, make the workspace with `labeltool init` and a profile. "
    "To look around first, run `labeltool demo`."
)
