"""From a 5-megapixel JPEG to a verdict, against only decoding it at full size: `python -m benchmarks.verdict`.

The rig's classifier and `cv2.imdecode` take turns on each photo. The last row is the whole trip through a real rig
process, which also reads the file, makes its preview, writes the capture to the outbox and answers over HTTP.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from statistics import median

import cv2
import numpy as np

from benchmarks.simulated import camera_jpeg, cartridges, simulate, workspace_of
from benchmarks.timing import Row, print_table, seconds
from labeltool.records import Reading
from labeltool.rig.camera.base import JPEG_QUALITY
from labeltool.rig.classifier import Classifier
from labeltool.rig.client import RigClient
from labeltool.store import versions
from labeltool.store.workspace import Workspace
from labeltool.vision.decode import encode_jpeg
from labeltool.workflow import local_rig
from labeltool.workflow.push import push
from tests.serving import labeltool

TARGET = 3
SIZE = (2592, 1944)
LABELLED = 60
ROUNDS = 5


def measure(count: int) -> list[Row]:
    scenes = [simulate(LABELLED + number, SIZE)[0] for number in range(count)]
    usual = [camera_jpeg(scene) for scene in scenes]
    rigs_own = [encode_jpeg(scene, quality=JPEG_QUALITY) for scene in scenes]
    with workspace_of(train=cartridges(range(LABELLED))) as workspace:
        labeltool("-w", workspace.folder, "train")
        read = Classifier(versions.bundle(workspace, "v1")).read
        with _rig(workspace, usual) as rig:
            trip = _medians(lambda jpeg: rig.capture().reading, usual)
        return [
            Row("Classifier.read, quality 90, 4:2:0", *_medians(read, usual), within=TARGET),
            Row(f"Classifier.read, quality {JPEG_QUALITY}, 4:4:4", *_medians(read, rigs_own), within=TARGET),
            Row("POST /captures, quality 90, 4:2:0", *trip),
        ]


@contextmanager
def _rig(workspace: Workspace, photos: Sequence[bytes]) -> Iterator[RigClient]:
    """Its camera gives `photos` in order, over and over."""
    folder = workspace.folder.with_name("camera")
    folder.mkdir()
    for number, jpeg in enumerate(photos):
        (folder / f"{number:04}.jpg").write_bytes(jpeg)
    local_rig.use_camera(workspace, str(folder))
    try:
        push(workspace)
        yield RigClient(workspace.rig)
    finally:
        local_rig.stop(workspace)


def _medians(read: Callable[[bytes], Reading | None], photos: Sequence[bytes]) -> tuple[float, float]:
    """Ours and OpenCV's, after an untimed round which also checks that every photo's pads are read."""
    readings = [read(jpeg) for jpeg in photos]
    if not all(reading and reading.pads for reading in readings):
        raise SystemExit("A cartridge was not found, so its time would not be that of a verdict.")
    pairs = [(seconds(read, jpeg), seconds(_decode, jpeg)) for _ in range(ROUNDS) for jpeg in photos]
    return median(ours for ours, _ in pairs), median(theirs for _, theirs in pairs)


def _decode(jpeg: bytes) -> None:
    cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=10, help="different photos to time")
    count = parser.parse_args().photos
    title = f"A {SIZE[0]} x {SIZE[1]} JPEG to a verdict: median of {ROUNDS} rounds of {count} photos"
    print_table(title, "cv2.imdecode", measure(count))


if __name__ == "__main__":
    main()
