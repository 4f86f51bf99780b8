"""The Lots page: each open lot's standing, the steps for a new one, and the controls over time."""

from datetime import date
from functools import partial
from typing import Any, Literal, get_args
from uuid import uuid4

import streamlit as st

from labeltool.records import Role
from labeltool.stats.control import LEAST_VALUES, Baseline
from labeltool.store import lots as stored
from labeltool.store.controls import Control
from labeltool.store.days import local
from labeltool.store.lots import FEW_READINGS, Lot
from labeltool.store.tickets import ControlKind
from labeltool.store.workspace import Workspace
from labeltool.ui.control_chart import Line, show_control_chart
from labeltool.ui.swatches import photograph_lot_chart
from labeltool.ui.widgets import attempt, link_to, plain
from labeltool.workflow import predict, rights
from labeltool.workflow.lab import control_charts, lots
from labeltool.workflow.lab.control_charts import Run

NEW_LOT = "new lot"
EXPIRIES: dict[str, Any] = {"min_value": date(2000, 1, 1), "max_value": date(2100, 1, 1), "format": "YYYY-MM-DD"}
LINES: tuple[Literal["limit", "control", "centre"], ...] = ("centre", "centre", "control", "limit")
"""At 0, 1, 2 and 3 standard deviations."""
CHARTS = ["The same as in the profile", "Its own, photographed next"]


def choose_mode(workspace: Workspace) -> None:
    now = lots.mode(workspace)
    wanted = st.segmented_control(
        "Keep track of",
        get_args(lots.Mode),
        default=now,
        format_func=str.capitalize,
        required=True,
        key=f"mode {now}",
        disabled=not rights.allows(workspace, Role.ADMINISTRATOR),
        label_visibility="collapsed",
    )
    if wanted != now:
        attempt(lambda: lots.set_mode(workspace, wanted))


def show_open_lots(workspace: Workspace) -> None:
    places, usable = st.columns(lots.MOST_OPEN, border=True), stored.open_lots(workspace)
    for place, lot in zip(places, usable, strict=False):
        with place:
            _show_lot(workspace, lot)
    if len(usable) < lots.MOST_OPEN:
        with places[len(usable)]:
            _ask_for_lot(workspace)


def finish_new_lot(workspace: Workspace) -> None:
    """The step that takes the whole page: the lot's own chart."""
    name, expires, key = st.session_state[NEW_LOT]
    heading = st.container(horizontal=True, vertical_alignment="center")
    heading.markdown(f"**New lot {plain(name)}:** photograph its chart, and click the swatches.")
    chart = photograph_lot_chart(workspace, key=key)
    heading.button("Cancel", on_click=st.session_state.pop, args=[NEW_LOT, None])
    if heading.button("Open the lot", type="primary", disabled=chart is None):
        attempt(lambda: (lots.open_lot(workspace, name, expires, chart), st.session_state.pop(NEW_LOT)))


def show_controls(workspace: Workspace) -> None:
    every = {lot.id: lot for lot in sorted(stored.every(workspace), key=lambda lot: (not lot.is_open, -lot.id))}
    pads = [pad.name for pad in workspace.profile.pads if pad.levels]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**Controls over time**", width="content")
        lot_id = st.selectbox(
            "Lot", every, format_func=lambda one: _title(every[one]), label_visibility="collapsed", width=220
        )
        pad = None
        if pads:
            pad = st.pills("Pad", pads, default=pads[0], format_func=plain, required=True, label_visibility="collapsed")
    for column, kind in zip(st.columns(len(lots.KINDS)), lots.KINDS, strict=True):
        with column:
            _chart(workspace, every[lot_id], kind, pad)


def _title(lot: Lot) -> str:
    return f"Lot {lot.name}{'' if lot.is_open else ' (closed)'}"


def _ask_for_lot(workspace: Workspace) -> None:
    st.markdown("**New lot**")
    if not rights.allows(workspace, Role.REVIEWER):
        st.caption("A reviewer or an administrator opens a lot.")
        return
    with st.form(f"lot {len(stored.every(workspace))}", border=False, enter_to_submit=False):
        with st.container(horizontal=True):
            name = st.text_input("Lot number", max_chars=lots.LONGEST_NAME)
            expires = st.date_input("Expiry date", None, **EXPIRIES)
        own = workspace.profile.has_chart and st.radio("Colour chart", CHARTS, horizontal=True) == CHARTS[1]
        if st.form_submit_button("Open this lot", type="primary"):
            attempt(partial(_begin_with_chart if own else lots.open_lot, workspace, name, expires))


def _begin_with_chart(workspace: Workspace, name: str, expires: date | None) -> None:
    lots.check_new(workspace, name, expires)
    st.session_state[NEW_LOT] = name, expires, uuid4().hex


def _show_lot(workspace: Workspace, lot: Lot) -> None:
    found, confirmed = lots.condition_of(workspace, lot), stored.confirmed_readings(workspace, lot)
    state = ":red-badge[■ Stopped]" if found.is_stopped else ":green-badge[✓ May be used]"
    state = ":orange-badge[⚠ Overridden until midnight]" if found.override else state
    st.markdown(f"**{plain(_title(lot))}** · expires {lot.expires} {state}")
    steps = [
        f"✓ Chart: {'its own' if lot.chart else 'as in the profile'}",
        *(_control_step(kind, control) for kind, control in found.today.items()),
        f"✓ At least {FEW_READINGS} readings confirmed"
        if confirmed == FEW_READINGS
        else f"○ Check its first readings by eye, and confirm them: {confirmed} of {FEW_READINGS}",
    ]
    st.markdown("  \n".join(steps))
    if found.override:
        st.caption(plain(f"{found.override.person} overrode the stop: {found.override.reason}"))
    elif found.faults:
        st.markdown(f"**{plain(' '.join(found.faults))}**")
    _offer_deeds(workspace, lot, stopped=found.is_stopped)


def _control_step(kind: ControlKind, control: Control | None) -> str:
    if control is None:
        return f"○ {kind.title()} control: due today. Run it on the Capture page"
    when = f"at {local(control.at)[11:16]}, by {control.operator}"
    return plain(
        f"▲ {kind.title()} control failed {when}. {control.fault}"
        if control.fault
        else f"✓ {kind.title()} control passed {when}"
    )


def _offer_deeds(workspace: Workspace, lot: Lot, *, stopped: bool) -> None:
    administers = rights.allows(workspace, Role.ADMINISTRATOR)
    with st.container(horizontal=True, vertical_alignment="center"):
        link_to("capture", "Go to Capture")
        if stopped and administers:
            with st.popover("Override"), st.form(f"override {lot.id}", border=False):
                reason = st.text_input("Why it may be used today", max_chars=lots.LONGEST_REASON)
                if st.form_submit_button("Override until midnight", type="primary"):
                    attempt(lambda: lots.override_stop(workspace, lot, reason))
        if administers:
            with st.popover("Correct the date"), st.form(f"expiry {lot.id}", border=False):
                expires = st.date_input("The date on the box", lot.expires, **EXPIRIES)
                if st.form_submit_button("Save the date") and expires:
                    attempt(lambda: lots.correct_expiry(workspace, lot, expires), "The expiry date is saved.")
        if rights.allows(workspace, Role.REVIEWER):
            with st.popover("Close", key=f"close {lot.id}"):
                st.markdown("No more cartridges can be taken from it. Its records stay.")
                if st.button(f"Close lot {plain(lot.name)}", key=f"really close {lot.id}"):
                    attempt(lambda: lots.close_lot(workspace, lot))


def _chart(workspace: Workspace, lot: Lot, kind: ControlKind, pad: str | None) -> None:
    found = control_charts.series(workspace, lot, kind, pad)
    if not found.runs:
        st.caption(f"No {kind} control has been read for this lot.")
        return
    show_control_chart(
        [_point(number, run) for number, run in enumerate(found.runs, 1)],
        _lines(found.baseline) if found.baseline else [],
        x_title=f"{kind.title()} control, by run",
        y_title="Swatch number" if pad else "Score",
        height=230,
    )
    last = ", ".join(found.runs[-1].broken)
    rules = f"⚠ The last run breaks rule {last}." if last else "✓ The last run breaks no rule."
    waiting = f"Limits are drawn once {LEAST_VALUES} runs have passed."
    st.caption(f"{rules if found.baseline else waiting} A cross is a failed run or a broken rule.")


def _point(number: int, run: Run) -> dict[str, object]:
    control = run.control
    model = predict.short_name(control.reading.version if control.reading else None)
    note = [local(control.at)[:-3], control.operator, model, control.fault, *run.broken]
    flagged = bool(control.fault or set(run.broken) - {"1-2s"})
    return {"x": number, "value": run.value, "flagged": flagged, "note": " · ".join(filter(None, note))}


def _lines(baseline: Baseline) -> list[Line]:
    return [
        Line(baseline.mean + sigmas * baseline.sigma, {0: "mean", 1: ""}.get(distance, f"{sigmas:+}s"), kind)
        for distance, kind in enumerate(LINES)
        for sigmas in {distance, -distance}
    ]
