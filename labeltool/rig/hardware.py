"""The rig's cameras and board, opened together."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

import numpy as np

from labeltool.errors import CameraError, RigError
from labeltool.line_records import ALL_LIGHTS
from labeltool.rig.board import Board
from labeltool.rig.camera import Camera, Shot, open_camera
from labeltool.rig.simulator.conveyor import TIMING, Conveyor, SimulatedPort, production
from labeltool.rig.simulator.uno import StandIn

SIMULATOR = "simulator"


@dataclass
class Hardware:
    cameras: Sequence[Camera] = ()
    board: Board | None = None
    lit_by_hand: bool = False
    """The live view then leaves the lights as they are, until the next photo."""

    def camera(self, number: int = 0) -> Camera:
        if not self.cameras:
            raise CameraError("The rig has no camera. Choose one on the Rig page.")
        if number >= len(self.cameras):
            raise CameraError(f"The rig has no camera {number + 1}: it has {len(self.cameras)}.")
        return self.cameras[number]

    def need_board(self) -> Board:
        if self.board is None:
            raise RigError("The rig has no board. Choose its port on the Rig page.")
        self.board.await_first_try()
        return self.board

    def light(self, settle_ms: int) -> None:
        """Return once every strip has been on for so long. They stay on, since a warm LED is a steady one."""
        self.lit_by_hand = False
        if self.board:
            if self.need_board().report.lights != ALL_LIGHTS:
                self.board.command("LIGHT", ALL_LIGHTS)
            time.sleep(max(self.board.lights_changed_at + settle_ms / 1000 - time.monotonic(), 0))

    def check_cameras(self) -> None:
        self.camera()
        for camera in self.cameras:
            camera.check()

    def cautions(self) -> list[str]:
        found = [camera.caution for camera in self.cameras if camera.caution]
        for camera in self.cameras:
            try:
                camera.check()
            except CameraError as error:
                found.append(str(error))
        return found

    def capture_all(self) -> list[Shot]:
        with ThreadPoolExecutor(len(self.cameras)) as pool:
            return list(pool.map(lambda camera: camera.capture(), self.cameras))


@contextmanager
def open_hardware(sources: Sequence[str], port: str | None) -> Iterator[Hardware]:
    """`port` is a serial port, `auto`, or `simulator` for the stand-in with a belt of simulated screws."""
    conveyor = Conveyor(production(np.random.default_rng()), TIMING.travel_ms) if port == SIMULATOR else None
    with ExitStack() as stack:
        cameras = [stack.enter_context(closing(open_camera(source, conveyor))) for source in sources]
        if not port:
            yield Hardware(cameras)
            return
        board = Board(port, lambda name: SimulatedPort(StandIn(), conveyor)) if conveyor else Board(port)
        yield Hardware(cameras, stack.enter_context(closing(board)))
