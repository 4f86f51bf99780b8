"""Choose the rig's cameras and board from lists, and get a photo from them or from a file."""

from datetime import datetime
from pathlib import Path
from typing import Any

import streamlit as st

from labeltool.errors import RigError
from labeltool.records import Role
from labeltool.rig.client import RigClient
from labeltool.store.workspace import Workspace
from labeltool.ui.marking import show_picture
from labeltool.ui.widgets import attempt, carrying_on, plain
from labeltool.vision.decode import examine
from labeltool.workflow import demo, local_rig, rights
from labeltool.workflow.exchange.sources import Source

SIMULATOR, USB, STREAM, FOLDER = "Simulator", "USB camera", "Network stream or video", "Folder of photos"
TYPED = {STREAM: "Address or file", FOLDER: "Folder on this computer"}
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
    if st.button("Use this camera" + " and port" * bool(port), type="primary", disabled=not cameras):
        with st.spinner("Starting the rig"):
            attempt(lambda: local_rig.use_hardware(workspace, cameras, port or None), "The rig has started.")


def ask_for_photo(workspace: Workspace, *, key: str) -> bytes | None:
    """A photo, in the one run in which it is taken or chosen. It is not filed."""
    with carrying_on():
        if photo := _from_camera(workspace, key) or _from_file(key):
            examine(photo)
            return photo
    return None


def ask_for_photos(workspace: Workspace, *, key: str) -> list[Source]:
    """Several files or one photo from the rig, in the one run in which they arrive. None is checked or filed."""
    with carrying_on():
        if photo := _from_camera(workspace, key):
            return [Source(f"Rig photo {datetime.now():%Y-%m-%d %H.%M.%S}.jpg", photo)]
    return ask_for_files("Choose photo files", key=key, accept_multiple_files=True)


def ask_for_files(label: str, *, key: str, **options: Any) -> list[Source]:
    """Files, in the one run in which they arrive."""
    round_ = st.session_state.setdefault(f"{key} files", 0)
    uploads = st.file_uploader(label, key=f"{key} file {round_}", **options) or []
    if uploads:
        st.session_state[f"{key} files"] += 1  # A new key empties the uploader.
    return [Source(one.name, one.getvalue()) for one in (uploads if isinstance(uploads, list) else [uploads])]


def show_camera(workspace: Workspace) -> None:
    """What the rig sees now, or else the place where a photo will appear."""
    if local_rig.has_camera(workspace):
        _live_view(workspace)
    else:
        with st.container(border=True, height=360, horizontal_alignment="center", vertical_alignment="center"):
            st.caption("The photo will appear here.", width="content")


def show_small_camera(workspace: Workspace) -> None:
    """Beside a photo, for framing the next."""
    if local_rig.has_camera(workspace):
        with st.container(width=240, gap="xxsmall"):
            st.caption("The rig's camera now")
            _live_view(workspace)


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
    return next((file.read() for file in ask_for_files("Choose a photo file", key=key)), None)


def _pick_cameras(workspace: Workspace) -> list[str]:
    now = local_rig.cameras_of(workspace)
    kind_now = _kind_of(now[0]) if now else USB
    kinds = [*[SIMULATOR] * (demo.is_demo(workspace) or kind_now == SIMULATOR), USB, *TYPED]
    kind = st.radio("Take photos from", kinds, kinds.index(kind_now), horizontal=True)
    now = now if kind == kind_now else []
    if kind == SIMULATOR:
        return now or [demo.camera_for(workspace)]
    if kind == USB:
        return _pick_usb(workspace, now)
    source = st.text_input(TYPED[kind], next(iter(now), "")).strip().strip("\"'")
    return now if now[:1] == [source] else [source] * bool(source)


def _kind_of(source: str) -> str:
    if source.isdecimal():
        return USB
    return SIMULATOR if source.partition(":")[0] == "simulator" else FOLDER if Path(source).is_dir() else STREAM


def _pick_usb(workspace: Workspace, now: list[str]) -> list[str]:
    """Looking opens every camera, so it waits to be asked."""
    if st.button("Look for cameras", icon=":material/search:"):
        with st.spinner("Looking for cameras"):
            st.session_state.cameras = {one.source: one.description for one in local_rig.list_cameras(workspace)}
        if not st.session_state.cameras:
            st.info("No USB camera was found. Plug one in, and look again.", icon=":material/videocam_off:")
    found = {source: f"Camera {source}" for source in now} | st.session_state.get("cameras", {})
    if workspace.profile.kind == "part" and found:
        return st.multiselect("Cameras, one for each view", list(found), now or list(found)[:1], found.__getitem__)
    return [st.selectbox("Camera", list(found), format_func=found.__getitem__)] if found else []


def _pick_port(workspace: Workspace) -> str:
    now = local_rig.port_of(workspace) or NO_BOARD
    ports = {NO_BOARD: "No board", "auto": "Whichever port has an Arduino"}
    ports |= {"simulator": "Simulated board"} if demo.is_demo(workspace) or now == "simulator" else {}
    ports |= {port.source: port.description for port in local_rig.list_ports()}
    ports.setdefault(now, f"{now} (not plugged in)")
    return st.selectbox("The board's port", list(ports), list(ports).index(now), format_func=ports.__getitem__)
