"""What every rig has: a state, a model, a camera and maybe a light."""

from collections.abc import Callable

import streamlit as st

from labeltool.errors import LabeltoolError
from labeltool.line_records import ALL_LIGHTS, BoardStatus, Manual
from labeltool.rig.messages import Status
from labeltool.store.workspace import Workspace
from labeltool.ui import serving
from labeltool.ui.hardware import pick_hardware, show_camera
from labeltool.ui.widgets import link_to, plain
from labeltool.workflow import line, local_rig, predict

REFRESH_S = 2


def do(deed: Callable[[Workspace], object]) -> None:
    """For a button in a part of the page that refreshes itself, which would wipe a message shown in place."""
    try:
        deed(serving.current())
    except (LabeltoolError, OSError) as error:
        st.toast(plain(error), icon=":material/error:", duration="long")
    else:
        st.rerun()


def show_station(workspace: Workspace) -> None:
    facts, camera = st.columns(2, gap="large")
    with facts:
        _state(workspace)
        if not local_rig.has_camera(workspace):
            pick_hardware(workspace)
    with camera:
        show_camera(workspace)


@st.fragment(run_every=REFRESH_S)
def _state(workspace: Workspace) -> None:
    if (status := local_rig.status(workspace)) is None:
        offer_to_start(workspace)
        return
    st.success("The rig is running.", icon=":material/check:")
    for name, fact in facts_of(workspace, status).items():
        st.markdown(f"**{name}:** {plain(fact)}")
    if (board := status.line.board) and not board.problem:
        _switch_light(board)
    elif board:
        st.warning(plain(board.problem), icon=":material/usb_off:")
    elif workspace.profile.kind == "part":
        st.caption("To sort parts, choose the board's port under Hardware.")
    link_to("capture", "Go to Capture")


def offer_to_start(workspace: Workspace) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.warning("The rig is not running.", icon=":material/power_off:")
        if local_rig.camera_of(workspace) and st.button("Start the rig", type="primary"):
            with st.spinner("Starting the rig"):
                do(local_rig.start)


def facts_of(workspace: Workspace, status: Status) -> dict[str, str]:
    version, board = status.version or predict.on_rig(workspace), status.line.board
    return {
        "Model": predict.describe(version) + ", on trial" * status.trial if version else "none yet",
        "Cameras" if len(status.cameras) > 1 else "Camera": ", ".join(status.cameras) or status.camera or "none chosen",
        "Board": "none" if board is None else "not answering" if board.problem else board.port,
    }


def _switch_light(board: BoardStatus) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**Light:** {'on' if board.lights else 'off'}", width="content")
        if st.button(f"Switch it {'off' if board.lights else 'on'}", icon=":material/lightbulb:"):
            do(lambda workspace: line.set_by_hand(workspace, Manual(lights=0 if board.lights else ALL_LIGHTS)))
