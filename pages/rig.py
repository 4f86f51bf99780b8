import streamlit as st

from labeltool.ui import serving
from labeltool.ui.widgets import carrying_on, header, link_to, plain
from labeltool.workflow import demo, local_rig, predict

SOURCES = {
    "USB camera": ("Camera number: 0 is the first", "0"),
    "Network stream or video": ("Address or file", ""),
    "Folder of photos": ("Folder on this computer", ""),
}

workspace = serving.current()
header("Rig")
status = local_rig.status(workspace)
now, change = st.columns(2, border=True)

with now:
    if status is None:
        st.warning("The rig is not running.", icon=":material/power_off:")
        if local_rig.camera_of(workspace) and st.button("Start the rig", type="primary"):
            with carrying_on(), st.spinner("Starting the rig"):
                local_rig.start(workspace)
                st.rerun()
    else:
        st.success("The rig is running.", icon=":material/check:")
        st.markdown(f"**Camera:** {plain(status.camera or 'none chosen')}")
        version = status.version or predict.on_rig(workspace)
        st.markdown(f"**Model:** {plain(predict.describe(version)) if version else 'none yet'}")
        link_to("capture", "Go to Capture")

with change:
    kind = st.radio("Take photos from", [*["Simulator"] * demo.is_demo(workspace), *SOURCES], horizontal=True)
    source = st.text_input(*SOURCES[kind]).strip().strip("\"'") if kind in SOURCES else demo.camera_for(workspace)
    if st.button("Use this camera"):
        with carrying_on(), st.spinner("Starting the rig"):
            local_rig.use_camera(workspace, source)
            st.rerun()
