"""How the line's latest parts stand against their tolerances, and where they are heading."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from labeltool.line_records import Bin, Part
from labeltool.profiles import DIMENSIONS, Dimension, Limits, Tolerances
from labeltool.stats.control import BASELINE_PARTS, LEAST_VALUES, Baseline, Trend, wear_trend
from labeltool.store import profile_history, specimens
from labeltool.store.parts import SortedPart
from labeltool.store.workspace import Workspace
from labeltool.vision.decode import decode, encode_jpeg
from labeltool.vision.dimensions import draw_edges
from labeltool.workflow import local_rig
from labeltool.workflow.sorting import line

LATEST_PARTS = 100
"""Cpk is of so many."""


@dataclass(frozen=True)
class Process:
    """One dimension, in millimetres. The figures are of the present run, and are None while that is too short."""

    name: Dimension
    limits: Limits | None
    values: list[tuple[int, float]]
    """Each part's number and size, oldest first."""
    run_from: int | None
    """The number of the run's first part."""
    baseline: Baseline | None
    cpk: float | None
    trend: Trend | None


def has_line(workspace: Workspace) -> bool:
    """Parts are sorted here: there is a board, or there has been."""
    if workspace.profile.kind != "part":
        return False
    return bool(
        local_rig.port_of(workspace) or line.series(workspace, 1) or ((now := line.status(workspace)) and now.board)
    )


def processes(workspace: Workspace, parts: Sequence[Part]) -> list[Process]:
    """For each dimension that is measured. The parts come oldest first."""
    tolerances = workspace.profile.tolerances
    # A broken tip is short because it is broken, whatever the tool's state.
    run = [part for part in _present_run(workspace, parts) if part.judged != Bin.DEFECT]
    every = (_process(name, tolerances, parts, run) for name in DIMENSIONS)
    return [process for process in every if process.values or (process.limits and workspace.profile.calibration)]


def _present_run(workspace: Workspace, parts: Sequence[Part]) -> Sequence[Part]:
    """Since the profile last changed, and since the line went on after a drift alarm."""
    for change in profile_history.changes(workspace, 1):
        parts = [part for part in parts if datetime.fromisoformat(part.at) >= datetime.fromisoformat(change.at)]
    drifts = [index + 1 for index, part in enumerate(parts[:-1]) if part.alarm and part.alarm.kind == "drift"]
    return parts[max(drifts, default=0) :]


def _process(name: Dimension, tolerances: Tolerances, parts: Sequence[Part], run: Sequence[Part]) -> Process:
    """Parts out of tolerance count against Cpk. They are left out of the limits and the trend, as in the monitor."""
    limits, sizes = tolerances.limits.get(name), _sizes(name, run)
    within = _sizes(name, [part for part in run if tolerances.admit(part.mm)])
    numbers, values = [number for number, _ in within], [mm for _, mm in within]
    latest = Baseline.of([mm for _, mm in sizes[-LATEST_PARTS:]]) if len(sizes) >= LEAST_VALUES else None
    return Process(
        name,
        limits,
        _sizes(name, parts),
        run_from=run[0].number if run else None,
        baseline=Baseline.of(values[:BASELINE_PARTS]) if len(values) >= LEAST_VALUES else None,
        cpk=latest.cpk(limits) if latest and limits else None,
        trend=wear_trend(values, limits, numbers) if limits else None,
    )


def _sizes(name: Dimension, parts: Sequence[Part]) -> list[tuple[int, float]]:
    return [(part.number, part.gauged.mm[name].value) for part in parts if name in part.gauged.mm]


def with_edges(one: SortedPart, long_side: int) -> bytes | None:
    """Its preview as a JPEG, with the lines that were measured between."""
    if one.preview is None or not one.part.measurements:
        return one.preview
    return encode_jpeg(draw_edges(decode(one.preview), one.part.measurements[0], long_side), quality=80)


def is_blind(workspace: Workspace, one: SortedPart) -> bool:
    """A photo of it awaits a blind reading, so nobody may see what the model said."""
    owners = specimens.load(workspace, list({photo.specimen_id for photo in one.photos}))
    return any(specimen.blind and specimen.label is None for specimen in owners)
