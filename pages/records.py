import streamlit as st

from labeltool.records import Role
from labeltool.ui import serving
from labeltool.ui.records import offer_day_report, show_audit_log, show_specimens
from labeltool.ui.widgets import header
from labeltool.workflow import rights

workspace = serving.current()
views = {"Specimens": show_specimens, "Audit log": show_audit_log}
shown = "Specimens"
with header("Records"):
    if rights.allows(workspace, Role.REVIEWER):
        shown = st.segmented_control("Show", list(views), default=shown, required=True, label_visibility="collapsed")
    offer_day_report(workspace)
views[shown](workspace)
