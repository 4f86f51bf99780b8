"""Make the workspace, or change what it inspects and with what."""

import streamlit as st

from labeltool.records import Role
from labeltool.ui import hardware, serving
from labeltool.ui.setting_up import cartridge, first_run, region, saving
from labeltool.ui.widgets import header
from labeltool.workflow import rights

if not serving.has_workspace():
    first_run.make_workspace()
    st.stop()

first_run.move_on()
workspace = serving.current()
if not rights.allows(workspace, Role.ADMINISTRATOR):
    header("Setup")
    st.info("Only an administrator can change the set-up.", icon=":material/lock:")
    saving.list_versions(workspace)
    st.stop()

for_parts = {
    "Region": region.edit_region,
}
sections = for_parts if workspace.profile.kind == "part" else {"Cartridge": cartridge.guide}
sections |= {"Camera and port": hardware.set_up_hardware, "Versions": saving.list_versions}
with header("Setup"):
    section = st.segmented_control(
        "Section", list(sections), default=next(iter(sections)), required=True, label_visibility="collapsed"
    )
with st.container():
    saving.show_state(workspace)
sections[section](workspace)
