"""The computing for one screw of three 5-megapixel photos: `python -m benchmarks.line_speed`.

A real rig process reads looping videos as its cameras, and times itself from the arrival of a part's last frame until
the board has confirmed the gate's command. That takes in encoding, measuring, the model, and writing to the outbox.
"""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.line_soak import PATIENCE_S
from benchmarks.timing import Row, print_table
from labeltool.line_records import Part
from labeltool.profiles import Calibration
from labeltool.rig.client import RigClient
from labeltool.rig.simulator import Screw, photograph_screw
from labeltool.rig.simulator.conveyor import TIMING, TOLERANCES
from labeltool.rig.simulator.optics import add_noise
from labeltool.store import versions
from labeltool.store.bundle import Bundle
from labeltool.store.workspace import Setup, Workspace
from labeltool.workflow import local_rig
from labeltool.workflow.create import create_workspace
from labeltool.workflow.demo_making import open_demo
from labeltool.workflow.sorting import collecting, line
from tests.serving import eventually, labeltool

SIZE = (2592, 1944)
FPS = 10
CYCLE_S, TARGET = 20, 20
LAYOUTS = {"Three cameras at once": (3, 0), "One camera, two rolls": (1, 2)}


def measure(folder: Path, count: int) -> list[Row]:
    demo = open_demo(folder / "demo", "screw")
    labeltool("-w", demo.folder, "train")
    bundle, rows = versions.bundle(demo, "v1"), []
    videos = [_video(folder / f"{seed}.avi", seed) for seed in range(3)]
    for name, (cameras, rolls) in LAYOUTS.items():
        workspace = _workspace(folder / name, rolls)
        local_rig.use_hardware(workspace, videos[:cameras], "simulator")
        try:
            times_s = [(part.compute_ms or 0) / 1000 for part in _sorted(workspace, bundle, count)]
        finally:
            local_rig.stop(workspace)
        for said, share in (("median", 50), ("slowest", 100)):
            rows.append(Row(f"{name}, {said}", float(np.percentile(times_s, share)), CYCLE_S, faster=TARGET))
    return rows


def _video(path: Path, seed: int) -> str:
    rng = np.random.default_rng(seed)
    scene = photograph_screw(Screw(scale=1), rng, size=SIZE)[0]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), FPS, SIZE)
    for _ in range(3 * FPS):
        writer.write(cv2.cvtColor(add_noise(scene, rng), cv2.COLOR_RGB2BGR))
    writer.release()
    return str(path)


def _workspace(folder: Path, rolls: int) -> Workspace:
    workspace = create_workspace(folder, "screw")
    measuring = {
        "calibration": Calibration(mm_per_px=0.04 * 800 / SIZE[1], size=SIZE),
        "tolerances": TOLERANCES.model_copy(update={"rejects_in_a_row": 1000}),
    }
    workspace.add_setup(Setup(workspace.profile.model_copy(update=measuring), None))
    line.set_timing(workspace, TIMING.model_copy(update={"rolls": rolls}))
    return workspace


def _sorted(workspace: Workspace, bundle: Bundle, count: int) -> list[Part]:
    rig = RigClient(workspace.rig)
    rig.install(bundle)
    collecting.collect(workspace)
    rig.start_line()
    eventually(lambda: (now := rig.status().line).waiting >= count or not now.is_moving, PATIENCE_S + 5 * count)
    found = [parcel.part for parcel in rig.parcels()]
    if len(found) < count or not all(len(part.readings) == 3 and part.mm.get("diameter") for part in found):
        raise SystemExit(f"Not every part was measured and judged. {rig.status().line.why or found[-1].why}")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", type=int, default=20, choices=range(1, 51), metavar="1..50")
    count = parser.parse_args().parts
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        print_table(f"Last frame to gate command, {count} screws", "Paper's cycle", measure(Path(scratch), count))


if __name__ == "__main__":
    main()
