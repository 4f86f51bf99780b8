"""What every rig has: a state, a model, a camera and maybe a light."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from labeltool.errors import LabeltoolError, in_words
from labeltool.line_records import ALL_LIGHTS, BoardStatus, Manual
from labeltool.rig.client import RigClient
from labeltool.rig.messages import Status
from labeltool.store.workspace import Workspace
from labeltool.ui import serving
from labeltool.ui.hardware import pick_hardware, show_camera
from labeltool.ui.widgets import link_to, plain
from labeltool.workflow import local_rig, predict, push
from labeltool.workflow.sorting import line

REFRESH_S = 2
FAILURE = "rig failure"


def deed_button(label: str, deed: Callable[[Workspace], object], **looks: Any) -> None:
    """For a part of the page that refreshes itself. The deed is a callback, so that no later click can cut it short."""
    if failure := st.session_state.pop(FAILURE, None):
        st.toast(plain(failure), icon=":material/error:", duration="long")
    st.button(label, on_click=_do, args=[deed], **looks)


def _do(deed: Callable[[Workspace], object]) -> None:
    try:
        deed(serving.current())
    except (LabeltoolError, OSError) as error:
        st.session_state[FAILURE] = in_words(error)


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
    if supply_model(workspace, status):
        st.success("The rig is running.", icon=":material/check:")
    for name, fact in facts_of(workspace, status).items():
        st.markdown(f"**{name}:** {plain(fact)}")
    if (board := status.line.board) and not board.problem:
        _switch_light(board)
    elif board:
        st.warning(plain(board.problem), icon=":material/usb_off:")
    elif workspace.profile.kind == "part":
        st.caption("To sort parts, choose the board's port under Hardware.")
    if board or workspace.profile.kind == "cartridge":
        for caution in status.line.cautions:
            st.warning(plain(caution), icon=":material/warning:")
    link_to("capture", "Go to Capture")


def supply_model(workspace: Workspace, status: Status) -> bool:
    """A rig that lacks its model is sent it again. If that fails, say why and return False."""
    try:
        if status.version is None:
            push.supply(workspace, RigClient(workspace.rig), wait=False)
    except (LabeltoolError, OSError) as error:
        st.error(
            f"The rig cannot judge: its model is damaged, or could not be loaded. {plain(in_words(error))}",
            icon=":material/error:",
        )
        return False
    return True


def offer_to_start(workspace: Workspace) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.warning("The rig is not running.", icon=":material/power_off:")
        if local_rig.camera_of(workspace):
            deed_button("Start the rig", local_rig.start, type="primary")


def facts_of(workspace: Workspace, status: Status) -> dict[str, str]:
    version, board = status.version or predict.on_rig(workspace), status.line.board
    state = ", on trial" * status.trial if status.version else ", not loaded"
    return {
        "Model": predict.describe(version) + state if version else "none yet",
        "Cameras" if len(status.cameras) > 1 else "Camera": ", ".join(status.cameras) or status.camera or "none chosen",
        "Board": "none" if board is None else "not answering" if board.problem else board.port,
    }


def _switch_light(board: BoardStatus) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**Light:** {'on' if board.lights else 'off'}", width="content")
        switch = partial(line.set_by_hand, manual=Manual(lights=0 if board.lights else ALL_LIGHTS))
        deed_button(f"Switch it {'off' if board.lights else 'on'}", switch, icon=":material/lightbulb:")
