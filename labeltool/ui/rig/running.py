"""The line at work: its state, its alarm, what it has sorted, and the monitor."""

from datetime import date, datetime
from functools import partial

import streamlit as st

from labeltool.line_records import Alarm
from labeltool.rig.messages import Status
from labeltool.store.workspace import Workspace
from labeltool.ui.rig import monitor, sorted_parts
from labeltool.ui.rig.station import REFRESH_S, deed_button, facts_of, offer_to_start, supply_model
from labeltool.ui.widgets import plain
from labeltool.workflow import local_rig
from labeltool.workflow.sorting import line

STATES = {
    "running": ":green[:material/play_circle: Running]",
    "stopping": ":orange[:material/hourglass_top: Stopping]",
    "stopped": ":gray[:material/stop_circle: Stopped]",
    "suspended": ":red[:material/warning: Suspended]",
}


@st.fragment(run_every=REFRESH_S)
def show_line(workspace: Workspace) -> None:
    # Each piece has a container of its own, so that one that comes or goes does not rebuild those after it.
    state, (parts, charts) = st.container(gap="xsmall"), st.columns([4, 6], gap="medium")
    with state:
        if status := local_rig.status(workspace):
            _show_state(workspace, status)
        else:
            offer_to_start(workspace)
    with parts, st.container(gap="xsmall"):
        _show_counts(workspace)
        sorted_parts.show_latest(workspace)
    with charts, st.container(gap=None):
        monitor.show_monitor(workspace)


def _show_state(workspace: Workspace, status: Status) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{STATES[status.line.state]}**", width=110)
        # Two buttons, so that a click meant for one never lands on the other as the state changes.
        can_start = status.line.state == "stopped"
        deed_button("Start the line", line.start, type="primary", icon=":material/play_arrow:", disabled=not can_start)
        deed_button("Stop the line", line.stop, icon=":material/stop:")
        facts = [f"**{name}:** {plain(fact)}" for name, fact in facts_of(workspace, status).items()]
        st.markdown(" &emsp; ".join(facts), text_alignment="right", width="stretch")
    supply_model(workspace, status)
    if status.line.alarm:
        _show_alarm(status.line.alarm)
    notes = (status.line.why, status.line.board and status.line.board.problem, *status.line.cautions)
    for note in dict.fromkeys(filter(None, notes)):
        st.markdown(f":orange[:material/warning:] {plain(note)}")


def _show_alarm(alarm: Alarm) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        when = datetime.fromisoformat(alarm.at).astimezone()
        st.error(f"**Alarm at {when:%H:%M}.** {plain(alarm.message)}", icon=":material/notifications_active:")
        deed = partial(line.acknowledge, alarm=alarm)
        deed_button("Acknowledge", deed, key=f"acknowledge {alarm.uid}", type="primary", icon=":material/done:")


def _show_counts(workspace: Workspace) -> None:
    today, ever = line.counts(workspace, date.today()), line.counts(workspace)
    for column, (one, title) in zip(st.columns(len(ever), gap="xsmall"), sorted_parts.BINS.items(), strict=True):
        column.markdown(f":small[{title}]  \n**{today[one]:,}** :small[today]  \n:small[:gray[{ever[one]:,} in all]]")
