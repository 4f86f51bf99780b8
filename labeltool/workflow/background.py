"""Hand work to the worker, starting one if there is none."""

import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from labeltool import processes
from labeltool.errors import LabeltoolError, StoreError
from labeltool.records import Progress, unheard
from labeltool.store import jobs, photos, reports, versions
from labeltool.store.jobs import Job, Kind
from labeltool.store.reports import Report
from labeltool.store.workspace import Workspace

POLL_S = 0.01

_started: dict[Path, subprocess.Popen[bytes]] = {}
_starting = threading.Lock()


def lock_path(workspace: Workspace) -> Path:
    return workspace.folder / "worker.lock"


def submit(workspace: Workspace, kind: Kind, **arguments: Any) -> int:
    job_id = jobs.add(workspace, kind, arguments)
    look_at(workspace, job_id)
    return job_id


def once(workspace: Workspace, kind: Kind, **arguments: Any) -> int:
    """The last job of this kind if it was asked the same and has not failed, or else a new one."""
    last = latest(workspace, kind)
    usable = last and last.arguments == arguments and last.state not in ("failed", "cancelled")
    return last.id if last and usable else submit(workspace, kind, **arguments)


def get_ready(workspace: Workspace) -> None:
    """Have the worker look at new photos and load its libraries now, so that nobody waits for that later."""
    if workspace.profile.has_chart and not versions.chart_is_made(workspace):
        submit(workspace, "chart")
    submit(workspace, "prepare", up_to=photos.last_id(workspace))


def note_new_photos(workspace: Workspace) -> None:
    """The same, if there is a worker: one that a command started now would end before it had finished."""
    if _is_resting(workspace) or processes.is_held(lock_path(workspace)):
        get_ready(workspace)


def wake(workspace: Workspace) -> None:
    """Someone is back, and may soon want the worker."""
    if _is_resting(workspace):
        with suppress(StoreError, OSError):  # With a full disk, they can still look at the page.
            get_ready(workspace)


def latest(workspace: Workspace, kind: Kind) -> Job | None:
    job = jobs.latest(workspace, kind)
    return job and look_at(workspace, job.id)


def look_at(workspace: Workspace, job_id: int) -> Job:
    """The job as it stands. If it is open and its worker has gone, a new worker takes it up or marks it failed."""
    if jobs.get(workspace, job_id).is_open:
        _keep_a_worker(workspace, job_id)
    return jobs.get(workspace, job_id)


def wait_for(workspace: Workspace, job_id: int, progress: Progress = unheard) -> str:
    """The job's result. Its failure is raised here."""
    while (job := look_at(workspace, job_id)).is_open:
        progress(job.done, job.message or "Starting")
        time.sleep(POLL_S)
    if job.state != "finished":
        raise LabeltoolError(job.message)
    return job.message


def report_on(workspace: Workspace, version: str, report: type[Report], kind: Kind, progress: Progress) -> Report:
    """A version's report, which the worker makes once, by a job of this kind."""
    if (found := reports.load(workspace, version, report)) is None:
        wait_for(workspace, submit(workspace, kind, version=version), progress)
        found = reports.load(workspace, version, report)
    assert found is not None
    return found


def cancel(workspace: Workspace, job_id: int) -> None:
    """It is too late once the job is saving its result."""
    with workspace.db.writing():
        if jobs.get(workspace, job_id).done < 1:
            jobs.update(workspace, job_id, "cancelled", "Cancelled. Nothing was changed.")


def _is_resting(workspace: Workspace) -> bool:
    ours = _started.get(workspace.folder)
    return ours is not None and ours.poll() == 0 and not processes.is_held(lock_path(workspace))


def _keep_a_worker(workspace: Workspace, job_id: int) -> None:
    log = workspace.cache / "worker.log"
    with _starting:
        ours = _started.get(workspace.folder)
        if (ours and ours.poll() is None) or processes.is_held(lock_path(workspace)):
            return
        if ours and ours.returncode == 1:  # Python gave up, as it would again: do not start one for ever.
            del _started[workspace.folder]
            jobs.update(workspace, job_id, "failed", f"The worker could not run. The cause is in {log}.")
        else:
            _started[workspace.folder] = processes.start(["labeltool.worker", str(workspace.folder)], log)
