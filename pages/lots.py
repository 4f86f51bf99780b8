import streamlit as st

from labeltool.store.lots import every
from labeltool.ui import serving
from labeltool.ui.lots import NEW_LOT, choose_mode, finish_new_lot, show_controls, show_open_lots
from labeltool.ui.widgets import header
from labeltool.workflow.lab import lots

workspace = serving.current()
with header("Lots"):
    choose_mode(workspace)

if lots.mode(workspace) == "off":
    st.info("Lots and controls are off. An administrator turns them on above.", icon=":material/info:")
    st.markdown(
        "**Lots:** each capture records its lot. A lot can have its own colour chart, and stops when it expires.\n\n"
        "**Lots and controls:** each day, a lot also needs a normal and an abnormal control before any specimen."
    )
elif NEW_LOT in st.session_state:
    finish_new_lot(workspace)
else:
    show_open_lots(workspace)
    if lots.mode(workspace) == "lots and controls" and every(workspace):
        show_controls(workspace)
