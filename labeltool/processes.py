"""Start the worker and the rig, tell whether they run, and let them end with whoever started them."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

LOCK_WAIT_S = 1
"""`is_held` takes a lock for an instant, so its rightful owner must be willing to wait."""


def start(arguments: list[str], log: Path, **variables: str) -> subprocess.Popen[bytes]:
    """Run `python -m` with these arguments and `--parent`. `-P` keeps the current folder off the import path."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("ab") as output:
        command = [sys.executable, "-P", "-m", *arguments, "--parent", str(os.getpid())]
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=os.environ | variables
        )


def is_held(lock: Path) -> bool:
    try:
        with FileLock(lock, blocking=False):
            return False
    except Timeout:
        return True


def give_way() -> None:
    """Lower this process's priority, so that the deck and the rig stay quick while it works."""
    process = psutil.Process()
    process.nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", None) or max(process.nice(), 10))


def parent_watch(pid: int | None) -> Callable[[], bool]:
    """A function that says whether the parent has gone. With no parent, it never has."""
    if pid is None:
        return lambda: False
    try:
        parent = psutil.Process(pid)
    except psutil.NoSuchProcess:
        return lambda: True

    def has_gone() -> bool:
        try:
            return not parent.is_running() or parent.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return has_gone
