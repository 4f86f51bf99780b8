"""Choose the rig's cameras and board from lists, and get a photo from them or from a file."""

import streamlit as st

from labeltool.errors import RigError
from labeltool.records import Role
from labeltool.rig.client import RigClient
from labeltool.store.workspace import Workspace
from labeltool.ui.marking import show_picture
from labeltool.ui.widgets import carrying_on, plain
from labeltool.vision.decode import examine
from labeltool.workflow import demo, local_rig, rights

USB, SIMULATOR = "USB camera", "Simulator"
TYPED = {"Network stream or video": "Address or file", "Folder of photos": "Folder on this computer"}
NO_BOARD = ""


def set_up_hardware(workspace: Workspace) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        pick_hardware(workspace)
    with right:
        show_camera(workspace)


def pick_hardware(workspace: Workspace) -> None:
    if not rights.allows(workspace, Role.ADMINISTRATOR):
        st.caption("An administrator chooses the camera and the port.")
        return
    cameras = _pick_cameras(workspace)
    port = _pick_port(workspace)
    with st.container(horizontal=True):
        chosen = st.button("Use this camera" + " and port" * bool(port), type="primary", disabled=not cameras)
        st.button("Look again", icon=":material/refresh:", on_click=lambda: st.session_state.pop("usb cameras", None))
    if chosen:
        with carrying_on(), st.spinner("Starting the rig"):
            local_rig.use_hardware(workspace, cameras, port or None)
            st.rerun()


def ask_for_photo(workspace: Workspace, *, key: str) -> bytes | None:
    """A photo, in the one run in which it is taken or chosen. It is not filed."""
    with carrying_on():
        if photo := _from_camera(workspace, key) or _from_file(key):
            examine(photo)
            return photo
    return None


def show_camera(workspace: Workspace) -> None:
    """What the rig sees now, or else the place where a photo will appear."""
    if local_rig.has_camera(workspace):
        _live_view(workspace)
    else:
        with st.container(border=True, height=360, horizontal_alignment="center", vertical_alignment="center"):
            st.caption("The photo will appear here.", width="content")


@st.fragment(run_every=1)
def _live_view(workspace: Workspace) -> None:
    try:
        frame = RigClient(workspace.rig).frame()
    except RigError as error:
        st.caption(plain(error))
    else:
        show_picture(f"data:image/jpeg;base64,{frame.jpeg}")


def _from_camera(workspace: Workspace, key: str) -> bytes | None:
    if not local_rig.has_camera(workspace):
        return None
    pressed = st.button("Take a photo with the rig", type="primary", icon=":material/photo_camera:", key=f"{key} take")
    return local_rig.take_photo(workspace) if pressed else None


def _from_file(key: str) -> bytes | None:
    round_ = st.session_state.setdefault(f"{key} files", 0)
    upload = st.file_uploader("Choose a photo file", key=f"{key} file {round_}")
    if upload is None:
        return None
    st.session_state[f"{key} files"] += 1  # A new key empties the uploader.
    return upload.getvalue()


def _pick_cameras(workspace: Workspace) -> list[str]:
    now = local_rig.cameras_of(workspace)
    simulator = demo.is_demo(workspace) or local_rig.is_simulated(workspace)
    kind = st.radio("Take photos from", [*[SIMULATOR] * simulator, USB, *TYPED], horizontal=True)
    if kind == SIMULATOR:
        return now if local_rig.is_simulated(workspace) and now else [demo.camera_for(workspace)]
    if kind in TYPED:
        source = st.text_input(TYPED[kind]).strip().strip("\"'")
        return [source] if source else []
    if "usb cameras" not in st.session_state:
        with st.spinner("Looking for cameras"):
            st.session_state["usb cameras"] = {one.source: one.description for one in local_rig.list_cameras(workspace)}
    found = st.session_state["usb cameras"]
    if not found:
        st.info("No USB camera was found. Plug one in, and press Look again.", icon=":material/videocam_off:")
        return []
    chosen = [source for source in now if source in found] or list(found)[:1]
    if workspace.profile.kind == "part":
        return st.multiselect("Cameras, one for each view", list(found), chosen, format_func=found.__getitem__)
    return [st.selectbox("Camera", list(found), list(found).index(chosen[0]), format_func=found.__getitem__)]


def _pick_port(workspace: Workspace) -> str:
    now = local_rig.port_of(workspace) or NO_BOARD
    ports = {NO_BOARD: "No board", "auto": "Whichever port has an Arduino"}
    ports |= {"simulator": "Simulated board"} if demo.is_demo(workspace) or now == "simulator" else {}
    ports |= {port.source: port.description for port in local_rig.list_ports()}
    ports.setdefault(now, f"{now} (not plugged in)")
    return st.selectbox("The board's port", list(ports), list(ports).index(now), format_func=ports.__getitem__)
