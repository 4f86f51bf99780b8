"""Make the workspace, or change what it inspects and with what."""

import streamlit as st

from labeltool.ui import gauging, hardware, serving
from labeltool.ui.setting_up import cartridge, first_run, region, saving
from labeltool.ui.widgets import header

FOR_CARTRIDGES = {"Cartridge": cartridge.guide}
FOR_PARTS = {
    "Region": region.edit_region,
    "Tolerances": gauging.edit_tolerances,
    "Calibration": gauging.guide_calibration,
}
FOR_BOTH = {"Camera and port": hardware.set_up_hardware, "Versions": saving.list_versions}

if not serving.has_workspace():
    first_run.make_workspace()
    st.stop()

first_run.move_on()
workspace = serving.current()
sections = (FOR_PARTS if workspace.profile.kind == "part" else FOR_CARTRIDGES) | FOR_BOTH
with header("Set-up"):
    section = st.segmented_control(
        "Section", list(sections), default=next(iter(sections)), required=True, label_visibility="collapsed"
    )
with st.container():
    saving.show_state(workspace)
sections[section](workspace)
if section == "Versions":
    first_run.offer_another_subject(workspace)
