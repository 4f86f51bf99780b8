"""Edit the tolerances, and calibrate from a gauge pin or a known part."""

from typing import Any

import streamlit as st

from labeltool.profiles import DIMENSIONS, THREADS, Calibration, Dimension, Limits, Tolerances
from labeltool.store.workspace import Workspace
from labeltool.ui.fields import TypedNumber, ask_number
from labeltool.ui.hardware import ask_for_photo, show_camera
from labeltool.ui.marking import for_screen, show_picture
from labeltool.ui.widgets import attempt, carrying_on, plain
from labeltool.vision.calibration import Known, calibrate
from labeltool.vision.dimensions import EDGES_KEY
from labeltool.workflow.sorting import gauging
from labeltool.workflow.sorting.gauging import Measured

NAMES: dict[Dimension, str] = {"diameter": "Major diameter", "pitch": "Pitch", "length": "Overall length"}
PIN, SCREW = "A gauge pin", "A screw of known size"
PHOTO, KNOWNS = "calibration photo", "calibration references"
SURPRISING_CHANGE = 0.1
GAMMA = "Leave this for a webcam or a network camera. Tick it for an industrial camera whose gamma is off, or 1."


def edit_tolerances(workspace: Workspace) -> None:
    saved, (form, words) = workspace.profile.tolerances, st.columns([3, 2], gap="large")
    with form:
        threads = ["", *THREADS]
        thread = st.selectbox("Thread", threads, threads.index(saved.thread or ""), format_func=_thread_name) or None
        shown = saved if thread in (saved.thread, None) else Tolerances(thread=thread, length=saved.length)
        limits = {name: _ask_limits(name, shown.limits.get(name), thread) for name in DIMENSIONS}
        rejects = ask_number("Suspend the line after so many rejects in a row", saved.rejects_in_a_row, 2, 1000)
        if st.button("Save the tolerances", type="primary", icon=":material/save:"):
            attempt(lambda: _save_tolerances(workspace, thread, limits, rejects), "The tolerances are saved.")
    with words:
        if workspace.profile.calibration is None:
            st.warning("Tolerances sort nothing until the camera is calibrated.", icon=":material/warning:")
        st.markdown(
            "A part over a limit goes to **too large**, and one under a limit to **too small**. "
            "One that is too near a limit to tell goes to **review**.\n\n"
            "A dimension with no limits is measured, but sorts nothing. "
            "The length runs from end to end, **head included**.\n\n"
            "Class 6g lies wholly below the nominal size: an M6 of 6.000 mm is too large."
        )


def _save_tolerances(
    workspace: Workspace, thread: str | None, typed: dict[Dimension, list[TypedNumber]], rejects: TypedNumber
) -> None:
    limits = {name: (low.or_none(), high.or_none()) for name, (low, high) in typed.items()}
    gauging.save_tolerances(workspace, thread, limits, rejects.whole())


def _thread_name(thread: str) -> str:
    return f"{thread} x {THREADS[thread][0]:g}, class 6g" if thread else "Another: I give the limits"


def _ask_limits(name: Dimension, limits: Limits | None, thread: str | None) -> list[TypedNumber]:
    ends = {"least": limits.low if limits else None, "greatest": limits.high if limits else None}
    key = name if name == "length" else f"{name} {thread}"
    with st.container(horizontal=True):
        return [_ask_mm(f"{NAMES[name]}, {end}", mm, key=f"{key} {end}") for end, mm in ends.items()]


def _ask_mm(label: str, saved: float | None, **options: Any) -> TypedNumber:
    return ask_number(label, saved, 0, 1000, decimals=6, unit="mm", **options)


def guide_calibration(workspace: Workspace) -> None:
    knowns = st.session_state.setdefault(KNOWNS, [])
    picture, steps = st.columns([4, 3], gap="large")
    with steps:
        st.caption(_describe(saved := workspace.profile.calibration))
        is_pin = st.radio("**1. Lay it where the parts lie**", [PIN, SCREW], horizontal=True) == PIN
        linear = st.checkbox(
            "The camera's gamma is off", bool(saved and saved.linear), help=GAMMA, disabled=bool(knowns)
        )
        measured = _take(workspace, is_pin, linear)
        with carrying_on():
            if measured:
                _ask_size(measured)
        with carrying_on():
            _offer_to_save(workspace, knowns)
    with picture:
        if measured:
            show_picture(for_screen(measured.picture))
            st.caption(f"{EDGES_KEY} Check that they touch the part.", text_alignment="center")
        else:
            show_camera(workspace)


def _describe(calibration: Calibration | None) -> str:
    if calibration is None:
        return "Not calibrated. Until it is, there are no millimetres, and the line sorts on defects only."
    return "Calibrated at {}, for photos of {} x {}.".format(_scale(calibration), *calibration.size)


def _scale(calibration: Calibration) -> str:
    doubt = f", give or take {calibration.uncertainty:.2%}" if calibration.uncertainty else ""
    return f"{calibration.mm_per_px:.6f} mm a pixel{doubt}"


def _take(workspace: Workspace, is_pin: bool, linear: bool) -> Measured | None:
    if PHOTO not in st.session_state:
        if fresh := ask_for_photo(workspace, key="calibration"):
            st.session_state[PHOTO] = fresh
            st.rerun()
        return None
    st.button("Use another photo", icon=":material/refresh:", on_click=st.session_state.pop, args=[PHOTO, None])
    return gauging.measure_reference(workspace, st.session_state[PHOTO], pin=is_pin, linear=linear)


def _ask_size(measured: Measured) -> None:
    found, now = measured.measurement, measured.gauged.mm
    if found.problem:
        st.warning(plain(found.problem), icon=":material/warning:")
        return
    with st.form("true size", border=False):
        st.markdown("**2. Give its true size**")
        sizes = {
            name: f"{NAMES[name]}: {span.value:.1f} px" + (f", now {now[name].value:.3f} mm" if now else "")
            for name, span in found.px.items()
        }
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.selectbox("Dimension", list(sizes), format_func=sizes.__getitem__)
            typed = _ask_mm("True size", None, width=150)
        if st.form_submit_button("Add this reference", type="primary"):
            st.session_state[KNOWNS].append(Known(found, name, typed.number()))
            del st.session_state[PHOTO]
            st.rerun()


def _offer_to_save(workspace: Workspace, knowns: list[Known]) -> None:
    if not knowns:
        _offer_to_remove(workspace)
        return
    st.markdown("**3. Save,** or first add a pin of another size, which corrects for the edges' offset.")
    with st.container(horizontal=True):
        for index, known in enumerate(knowns):
            words = f"{known.mm:.3f} mm = {known.px.value:.1f} px"
            if st.button(words, f"known {index}", help="Remove it", icon=":material/close:"):
                del knowns[index]
                st.rerun()
    is_meant = _confirm(calibrate(knowns), workspace.profile.calibration)
    if st.button("Save the calibration", type="primary", icon=":material/save:", disabled=not is_meant) and is_meant:
        attempt(lambda: _save(workspace, knowns), "The calibration is saved.")


def _confirm(new: Calibration, old: Calibration | None) -> bool:
    """A tick holds for one scale only, so that it does not also cover a later slip."""
    change = new.mm_per_px / old.mm_per_px - 1 if old else 0
    st.markdown(f"{_scale(new)}." + (f" That is {change:+.2%} on the saved one." if old else ""))
    return abs(change) < SURPRISING_CHANGE or st.checkbox(
        ":orange[:material/warning:] This large change is right: the camera or lens changed",
        key=f"large {new.mm_per_px}",
    )


def _offer_to_remove(workspace: Workspace) -> None:
    if workspace.profile.calibration:
        with st.popover("Remove the calibration", type="tertiary"):
            st.markdown("The line will then sort on defects only, and **pass parts of any size**.")
            if st.button("Remove it"):
                attempt(lambda: gauging.remove_calibration(workspace), "The calibration is removed.")


def _save(workspace: Workspace, knowns: list[Known]) -> None:
    gauging.save_calibration(workspace, knowns)
    knowns.clear()
