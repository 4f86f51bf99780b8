"""Run the sorting line, and see what it has sorted."""

from datetime import date

from labeltool.line_records import Alarm, Bin, LineStatus, Manual, Part, Timing
from labeltool.records import Role
from labeltool.rig.client import RigClient
from labeltool.store import audit, parts
from labeltool.store.parts import SortedPart
from labeltool.store.workspace import Workspace
from labeltool.workflow import local_rig, rights
from labeltool.workflow.push import supply
from labeltool.workflow.sorting.collecting import TIMING_SETTING, send_settings, timing_of

__all__ = [
    "acknowledge",
    "counts",
    "last_parts",
    "series",
    "set_by_hand",
    "set_timing",
    "start",
    "status",
    "stop",
    "timing_of",
]

MAX_LAST_PARTS = 100
MAX_SERIES = 10_000


def status(workspace: Workspace) -> LineStatus | None:
    """None if the rig does not answer."""
    running = local_rig.status(workspace)
    return running.line if running else None


def start(workspace: Workspace) -> None:
    rights.require(workspace, Role.TECHNICIAN)
    local_rig.start(workspace)
    rig = RigClient(workspace.rig)
    send_settings(workspace, rig, supply(workspace, rig, wait=True))
    rig.start_line()
    audit.note(workspace, "started the line")


def stop(workspace: Workspace) -> None:
    """The part in hand is finished first. Belts and gates that were set by hand stop at once."""
    rights.require(workspace, Role.TECHNICIAN)
    RigClient(workspace.rig).stop_line()
    audit.note(workspace, "stopped the line")


def set_by_hand(workspace: Workspace, manual: Manual) -> None:
    """Only while the line stands still. No belt runs while the good gate is open."""
    rights.require(workspace, Role.TECHNICIAN)
    RigClient(workspace.rig).set_by_hand(manual)
    audit.note(workspace, "moved the line by hand", manual.model_dump_json(exclude_none=True))


def acknowledge(workspace: Workspace, alarm: Alarm) -> None:
    """Take the alarm that was on screen, so that a newer one cannot be waved through. The line stays stopped."""
    rights.require(workspace, Role.TECHNICIAN)
    RigClient(workspace.rig).acknowledge_alarm(alarm.uid)
    audit.note(workspace, "acknowledged an alarm", alarm.message)


def set_timing(workspace: Workspace, timing: Timing) -> None:
    """It reaches the rig within a second, and holds from the next part."""
    rights.require(workspace, Role.ADMINISTRATOR)
    with workspace.db.writing():
        workspace.set_setting(TIMING_SETTING, timing.model_dump_json())
        audit.note(workspace, "changed the line's timing", timing.model_dump_json())


def counts(workspace: Workspace, since: date = date.min) -> dict[Bin, int]:
    """From the start of that day, in local time."""
    return parts.counts(workspace, since)


def last_parts(workspace: Workspace, count: int = 6, only: Bin | None = None) -> list[SortedPart]:
    """Newest first."""
    return parts.latest(workspace, min(max(count, 0), MAX_LAST_PARTS), only)


def series(workspace: Workspace, count: int = 500) -> list[Part]:
    """The latest parts, oldest first."""
    return parts.series(workspace, min(max(count, 0), MAX_SERIES))
