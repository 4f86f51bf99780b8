"""The worker: one a workspace. It keeps torch loaded and runs jobs, so that they outlive a page reload."""

import logging
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import get_args

import click
from filelock import FileLock, Timeout

from labeltool.errors import LabeltoolError, in_words
from labeltool.processes import LOCK_WAIT_S, give_way, parent_watch
from labeltool.records import Progress
from labeltool.store import jobs
from labeltool.store.jobs import Job, Kind
from labeltool.store.workspace import Workspace
from labeltool.workflow.background import POLL_S, lock_path

BY_URGENCY: tuple[Kind, ...] = get_args(Kind)
REPORT_EVERY_S = 0.1
DOZE_AFTER_S = 60
REST_AFTER_S = 600
"""With nothing to do for this long it ends, and gives its gigabyte back. The next job or page starts another."""

logger = logging.getLogger(__name__)


class CancelledError(Exception):
    """The job is to stop."""


class Worker:
    """Runs one job at a time, on one thread. A long job makes way for more urgent ones whenever it reports progress."""

    def __init__(self, workspace: Workspace, should_stop: Callable[[], bool]) -> None:
        # Otherwise torch's threads spin while they wait, and on a small PC they starve each other and the deck.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        from labeltool.learning.tasks import Tasks

        self._workspace, self._should_stop, self._tasks = workspace, should_stop, Tasks(workspace)

    def run(self) -> None:
        worked_at = time.monotonic()
        while not self._should_stop() and time.monotonic() - worked_at < REST_AFTER_S:
            if self._run_next(BY_URGENCY):
                worked_at = time.monotonic()
            else:
                time.sleep(POLL_S if time.monotonic() - worked_at < DOZE_AFTER_S else 5 * POLL_S)

    def _run_next(self, kinds: Sequence[Kind]) -> bool:
        waiting = jobs.waiting(self._workspace)
        job = next((job for kind in kinds for job in waiting if job.kind == kind), None)
        if job:
            self._run(job)
        return job is not None

    def _run(self, job: Job) -> None:
        workspace = self._workspace
        try:
            if jobs.update(workspace, job.id, "running", "Starting"):
                result = self._tasks.run(job, self._reporter(job))
                jobs.update(workspace, job.id, "finished", result, 1)
        except CancelledError:
            jobs.update(workspace, job.id, "cancelled", "The worker was stopped. Try again.")
        except (LabeltoolError, OSError) as error:
            jobs.update(workspace, job.id, "failed", in_words(error))
        except Exception as error:
            logger.exception("A %s job failed", job.kind)
            message = f"The job failed ({type(error).__name__}). The details are in {workspace.cache / 'worker.log'}."
            jobs.update(workspace, job.id, "failed", message)

    def _reporter(self, job: Job) -> Progress:
        """It stops the job once that is cancelled. Only a retrain goes on when the worker is to stop."""
        more_urgent, reported_at, reported = BY_URGENCY[: BY_URGENCY.index(job.kind)], time.monotonic(), 0.0

        def report(done: float, message: str) -> None:
            nonlocal reported_at, reported
            if not reported < 1 <= done and time.monotonic() - reported_at < REPORT_EVERY_S:
                return
            while self._run_next(more_urgent):
                pass
            if not jobs.update(self._workspace, job.id, "running", message, done):
                raise CancelledError
            if job.kind != "train" and self._should_stop():
                raise CancelledError
            reported_at, reported = time.monotonic(), done

        return report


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
        jobs.fail_running(workspace)
        Worker(workspace, parent_watch(parent)).run()


if __name__ == "__main__":
    main()
