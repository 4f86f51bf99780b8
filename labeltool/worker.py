"""The worker: one a workspace. It keeps torch loaded and runs jobs, so that they outlive a page reload."""

import logging
import os
import threading
import time
from collections.abc import Callable, Collection
from pathlib import Path

import click
from filelock import FileLock, Timeout

from labeltool.errors import LabeltoolError
from labeltool.processes import LOCK_WAIT_S, give_way, parent_watch
from labeltool.records import Progress
from labeltool.store import jobs, photos
from labeltool.store.jobs import Job
from labeltool.store.workspace import Workspace
from labeltool.workflow.background import POLL_S, lock_path
from labeltool.workflow.preparing import prepare_missing

REPORT_EVERY_S = 0.1

logger = logging.getLogger(__name__)


class CancelledError(Exception):
    """Someone cancelled the job, and its state already says so."""


class Reporter:
    """Writes a job's progress to its row, and stops the job once that row is closed."""

    def __init__(self, workspace: Workspace, job: Job) -> None:
        self._workspace, self._job = workspace, job
        self._reported_at = -REPORT_EVERY_S

    def __call__(self, done: float, message: str) -> None:
        if done >= 1 or time.monotonic() - self._reported_at >= REPORT_EVERY_S:
            self._reported_at = time.monotonic()
            if not jobs.update(self._workspace, self._job.id, "running", message, done):
                raise CancelledError


def run_job(workspace: Workspace, job: Job, task: Callable[..., str]) -> None:
    progress = Reporter(workspace, job)
    try:
        progress(0, "Starting")
        jobs.update(workspace, job.id, "finished", task(progress, **job.arguments), 1)
    except CancelledError:
        pass
    except (LabeltoolError, OSError) as error:
        jobs.update(workspace, job.id, "failed", str(error))
    except Exception as error:
        logger.exception("A %s job failed", job.kind)
        message = f"The job failed ({type(error).__name__}). The details are in {workspace.cache / 'worker.log'}."
        jobs.update(workspace, job.id, "failed", message)


def run_jobs(workspace: Workspace, tasks: dict[str, Callable[..., str]], should_stop: Callable[[], bool]) -> None:
    """Take waiting jobs of these kinds, those that `tasks` names first before the others."""
    while not should_stop():
        if job := _next_job(workspace, list(tasks)):
            run_job(workspace, job, tasks[job.kind])
        else:
            time.sleep(POLL_S)


def _next_job(workspace: Workspace, kinds: Collection[str]) -> Job | None:
    waiting = jobs.waiting(workspace)
    return next((job for kind in kinds for job in waiting if job.kind == kind), None)


def work(workspace: Workspace, should_stop: Callable[[], bool]) -> None:
    def prepare(progress: Progress, *, up_to: int) -> str:
        prepare_missing(workspace, [photo for photo in photos.every(workspace) if photo.id <= up_to], progress)
        return ""

    jobs.fail_running(workspace)
    threading.Thread(target=run_jobs, args=(workspace, {"prepare": prepare}, should_stop), daemon=True).start()

    # Otherwise torch's threads spin while they wait, and on a small PC they starve each other and the deck.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    from labeltool.learning.tasks import Tasks  # Takes seconds, in which photos are already being prepared.

    tasks = Tasks(workspace)
    by_urgency: dict[str, Callable[..., str]] = {
        "chart": tasks.chart,
        "explain": tasks.explain,
        "train": tasks.train,
        "warm": tasks.warm,
    }
    run_jobs(workspace, by_urgency, should_stop)


@click.command()
@click.argument("folder", type=Path)
@click.option("--parent", type=int, help="Stop when this process has ended.")
def main(folder: Path, parent: int | None) -> None:
    give_way()
    workspace = Workspace(folder)
    try:
        lock = FileLock(lock_path(workspace), timeout=LOCK_WAIT_S).acquire()
    except Timeout:
        return
    with lock:
        work(workspace, parent_watch(parent))
        os._exit(0)  # Leaves at once: photos that are still being prepared can wait for the next worker.


if __name__ == "__main__":
    main()
