"""Each dimension over time between its tolerances, and the thread's results."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from labeltool.line_records import Part
from labeltool.records import Verdict
from labeltool.stats.control import LEAST_VALUES
from labeltool.store.workspace import Workspace
from labeltool.ui.control_chart import Line, show_control_chart
from labeltool.ui.gauging import NAMES
from labeltool.workflow.sorting import line, monitoring
from labeltool.workflow.sorting.monitoring import Process

PARTS_SHOWN = 300
CAPABLE_CPK = 1.33
BEYOND = 0.2
"""A stray is drawn at most this share of the tolerance outside it, so that it does not squash the rest."""
THREAD_LEVELS = {Verdict.NORMAL: 1, Verdict.UNSURE: 0.5, Verdict.ABNORMAL: 0}
KEY = (
    "Red lines: the tolerance as it is now. Dashed: control limits. Orange: wear trend. ✕: out of tolerance, or failed."
)


def show_monitor(workspace: Workspace) -> None:
    parts = line.series(workspace, PARTS_SHOWN)
    first, last = (parts[0].number, parts[-1].number) if parts else (1, 1)
    span = (first, max(last, first + LEAST_VALUES - 1))
    for process in monitoring.processes(workspace, parts):
        _show_dimension(process, span)
    if workspace.profile.calibration is None:
        st.info("There are no millimetres until the camera is calibrated, in Set-up.", icon=":material/straighten:")
    _show_thread([part for part in parts if part.thread], span)
    st.caption(KEY)


def _heading(title: str, figures: Sequence[str]) -> None:
    with st.container(horizontal=True):
        st.markdown(title, width="content")
        st.markdown(" &emsp; ".join(figures), text_alignment="right", width="stretch")


def _show_dimension(process: Process, span: Sequence[int]) -> None:
    latest = "{1:.3f} mm :gray[part {0}]".format(*process.values[-1]) if process.values else ""
    _heading(f"**{NAMES[process.name]}** &ensp; {latest}", _figures(process))
    limits = (process.limits.low, process.limits.high) if process.limits else ()
    lines = [Line(mm, f"{mm:.3f}", "limit") for mm in limits]
    lines += [Line(mm, "", "control") for mm in (process.baseline.control_limits if process.baseline else ())]
    points = [_point(process, number, mm) for number, mm in process.values]
    if process.values and not limits:
        lines += [
            Line(mm, f"{mm:.3f}", "centre") for mm in {pick(mm for _, mm in process.values) for pick in (min, max)}
        ]
    height = 130 if process.name == "diameter" else 86
    show_control_chart(points, lines, height=height, x_axis=False, y_axis=False, span=span)


def _figures(process: Process) -> list[str]:
    if process.limits is None:
        return [":gray[No tolerance is set]"]
    if process.cpk is None:
        return [f":gray[Cpk and trend after {LEAST_VALUES} parts with these settings]"]
    mark = ":green[:material/check:]" if process.cpk >= CAPABLE_CPK else ":orange[:material/warning:]"
    capability = f"{mark} Cpk **{process.cpk:.2f}**"
    if (trend := process.trend) is None:
        return [":gray[No wear trend]", capability]
    arrow, side = ("up", "upper") if trend.per_part > 0 else ("down", "lower")
    left = f"About **{float(f'{trend.parts_left:.2g}'):,.0f} parts** left before the {side} limit"
    return [f":orange[:material/trending_{arrow}:] {left}", capability]


def _point(process: Process, number: int, mm: float) -> dict[str, Any]:
    point = {"x": number, "value": mm, "note": f"Part {number}: {mm:.3f} mm", "flagged": False}
    if limits := process.limits:
        beyond = BEYOND * (limits.high - limits.low)
        point["value"] = min(max(mm, limits.low - beyond), limits.high + beyond)
        point["flagged"] = not limits.low <= mm <= limits.high
    if process.trend and number >= (process.run_from or 0):
        point["trend"] = process.trend.at(number)
    return point


def _show_thread(parts: Sequence[Part], span: Sequence[int]) -> None:
    verdicts = [(part.number, part.thread or Verdict.UNSURE) for part in parts]
    passed = sum(verdict == Verdict.NORMAL for _, verdict in verdicts)
    _heading("**Thread**", [f"**{passed}** of the last {len(parts)} passed" if parts else ":gray[No result yet]"])
    points = [
        {"x": number, "value": THREAD_LEVELS[said], "note": f"Part {number}: {said}", "flagged": said != Verdict.NORMAL}
        for number, said in verdicts
    ]
    lines = [Line(1, "passed", "centre"), Line(0.5, "unsure", "centre"), Line(0, "failed", "centre")]
    show_control_chart(points, lines, height=76, y_axis=False, span=span)
