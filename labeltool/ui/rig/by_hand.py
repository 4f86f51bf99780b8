"""Lights, belts and gates by hand, for building and checking the line.

Each control is a button that shows what the board reports. A switch would keep a state of its own, and could start a
belt again after the board had stopped it.
"""

from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from labeltool.line_records import ALL_LIGHTS, Bin, BoardStatus, Manual
from labeltool.store.workspace import Workspace
from labeltool.ui.hardware import show_camera
from labeltool.ui.rig.station import deed_button, offer_to_start
from labeltool.ui.widgets import plain
from labeltool.workflow.sorting import line

BELTS = {"feed_speed": "Feed belt", "sort_speed": "Sorting belt"}
OFF = Manual(lights=0, feed_speed=0, sort_speed=0, gate=Bin.REVIEW)


def control_by_hand(workspace: Workspace) -> None:
    controls, camera = st.columns(2, gap="large")
    with controls:
        _controls(workspace)
    with camera:
        show_camera(workspace)


@st.fragment(run_every=1)
def _controls(workspace: Workspace) -> None:
    if (status := line.status(workspace)) is None:
        offer_to_start(workspace)
    elif status.board is None or status.board.problem:
        problem = status.board.problem if status.board else "No board is chosen. Choose its port under Hardware."
        st.warning(plain(problem), icon=":material/usb_off:")
    elif status.is_moving:
        st.info("The line is running. Stop it to move anything by hand.", icon=":material/lock:")
        deed_button("Stop the line", line.stop, icon=":material/stop:")
    else:
        _outputs(workspace, status.board)


def _outputs(workspace: Workspace, board: BoardStatus) -> None:
    with _row("Lights"):
        for strip in range(ALL_LIGHTS.bit_length()):
            lit = bool(board.lights >> strip & 1)
            _button(f"Strip {strip + 1}", ("off", "on"), lit, Manual(lights=board.lights ^ 1 << strip))
    with _row("Belts"):
        for field, name in BELTS.items():
            speed = 0 if getattr(board, field) else getattr(line.timing_of(workspace), field)
            _button(name, ("stopped", "running"), not speed, Manual.model_validate({field: speed}))
    with _row("Gates"):
        for gate in list(Bin)[1:]:
            is_open = board.gate == gate
            _button(gate.capitalize(), ("shut", "open"), is_open, Manual(gate=Bin.REVIEW if is_open else gate))
    sensor, stop = "sees a part" if board.sensor else "clear", "pressed" if board.stop_pressed else "released"
    st.markdown(f"**Part sensor:** {sensor} &emsp; **Stop button:** {stop}")
    deed_button("Everything off", partial(line.set_by_hand, manual=OFF), icon=":material/power_settings_new:")
    st.caption("One gate opens at a time, and no belt runs while the good gate is open. Speeds are under Timing.")


def _row(title: str) -> DeltaGenerator:
    st.markdown(f"**{title}**")
    return st.container(horizontal=True)


def _button(name: str, states: tuple[str, str], is_on: bool, change: Manual) -> None:
    icon = ":material/toggle_on:" if is_on else ":material/toggle_off:"
    deed = partial(line.set_by_hand, manual=change)
    deed_button(f"{name}: {states[is_on]}", deed, type="primary" if is_on else "secondary", icon=icon)
