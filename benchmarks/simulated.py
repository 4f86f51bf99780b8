"""Simulated cartridges, and workspaces of them made by the real commands, for the speed benchmarks."""

import csv
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import cv2
import numpy as np

from labeltool.processes import is_held
from labeltool.records import Rgb, Verdict
from labeltool.rig.simulator import draw_specimen, photograph
from labeltool.store import jobs
from labeltool.store.workspace import Workspace
from labeltool.workflow import background
from labeltool.workflow.preparing import in_threads
from tests.serving import App, eventually, labeltool

SIZE = (1024, 768)


@dataclass(frozen=True)
class Cartridge:
    jpeg: bytes
    verdict: Verdict


def simulate(seed: int, size: tuple[int, int] = SIZE, *, abnormal: bool | None = None) -> tuple[Rgb, Verdict]:
    """With no fault, because a photo that is refused would cost less than one that is read."""
    rng = np.random.default_rng(seed)
    specimen = draw_specimen(rng, abnormal=abnormal, faults=False)
    return photograph(specimen, rng, size=size), specimen.verdict


def camera_jpeg(rgb: Rgb) -> bytes:
    """As most cameras write it: quality 90, with colour at half resolution."""
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()


def cartridges(seeds: range, *, abnormal: bool | None = None) -> list[Cartridge]:
    def make(seed: int) -> Cartridge:
        rgb, verdict = simulate(seed, abnormal=abnormal)
        return Cartridge(camera_jpeg(rgb), verdict)

    return list(in_threads(make, seeds))


@contextmanager
def workspace_of(
    *, train: Sequence[Cartridge] = (), test: Sequence[Cartridge] = (), unlabelled: Sequence[Cartridge] = ()
) -> Iterator[Workspace]:
    """In a temporary folder. Its parent is free for other files, and goes with it."""
    rows = [(one.jpeg, one.verdict.value, "train") for one in train]
    rows += [(one.jpeg, one.verdict.value, "test") for one in test]
    rows += [(one.jpeg, "", "") for one in unlabelled]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch, "workspace")
        labeltool("init", folder, "--profile", "cartridge")
        labeltool("-w", folder, "import", "--labels", _write_table(Path(scratch), rows))
        yield Workspace(folder)


@contextmanager
def warm_app(workspace: Workspace) -> Iterator[App]:
    """The app, once its worker has done all that it does at start-up."""
    with App.serving(workspace.folder) as app:
        wait_until_ready(workspace)
        yield app


def wait_until_ready(workspace: Workspace) -> None:
    eventually(lambda: is_held(background.lock_path(workspace)))
    wait_until_idle(workspace)


def wait_until_idle(workspace: Workspace) -> None:
    def is_idle() -> bool:
        latest = {kind: jobs.latest(workspace, kind) for kind in get_args(jobs.Kind)}
        return latest["prepare"] is not None and not any(job and job.is_open for job in latest.values())

    eventually(is_idle, 300)


def _write_table(folder: Path, rows: Sequence[tuple[bytes, str, str]]) -> Path:
    path = folder / "labels.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["file", "label", "split"])
        for number, (jpeg, label, split) in enumerate(rows):
            (folder / f"{number}.jpg").write_bytes(jpeg)
            table.writerow([f"{number}.jpg", label, split])
    return path
