"""Watch the rig, and run its sorting line."""

import streamlit as st

from labeltool.ui import drift, serving
from labeltool.ui.rig import by_hand, running, settings, sorted_parts, station
from labeltool.ui.widgets import header
from labeltool.workflow.sorting import monitoring

workspace = serving.current()
for_a_line = {
    "Line": running.show_line,
    "Parts": sorted_parts.browse,
    "By hand": by_hand.control_by_hand,
    "Timing": settings.edit_timing,
}
sections = for_a_line if monitoring.has_line(workspace) else {"Status": station.show_station}
sections |= {"Hardware": settings.choose_hardware}
with header("Rig"):
    section = st.segmented_control(
        "Section", list(sections), default=next(iter(sections)), required=True, label_visibility="collapsed"
    )
# Streamlit fades whatever a slow refresh has not reached yet, which would make the page flicker.
st.html("<style>[data-stale='true'] { opacity: 1 !important; }</style>")
with st.container(key=f"rig {section}"):
    sections[section](workspace)
if section in ("Line", "Status"):
    drift.show_drift(workspace)
sorted_parts.open_chosen(workspace)
