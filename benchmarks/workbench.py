"""Hardware for the real rig to talk to: the compiled firmware in simavr, a pty as its cable, and a network camera."""

import os
import select
import subprocess
import threading
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import numpy as np

from labeltool.records import Rgb
from labeltool.rig.board.flash import build
from labeltool.rig.simulator.conveyor import STEP_MS, SimulatedPort
from labeltool.rig.simulator.optics import add_noise
from labeltool.rig.simulator.uno import Pins

FPS = 25


def compile_firmware(folder: Path) -> Path:
    build(folder, "rig.hex", "harness")
    return folder


class Simavr:
    """The compiled sketch as a `Chip`."""

    def __init__(self, built: Path) -> None:
        self._harness = subprocess.Popen(
            [built / "harness", built / "rig.elf"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
        )

    def run(self, ms: int, received: bytes, *, sensor: bool, button: bool, hang: bool = False) -> tuple[bytes, Pins]:
        assert self._harness.stdin and self._harness.stdout
        self._harness.stdin.write(f"{ms} {sensor:d} {button:d} {hang:d} :{received.hex()}\n")
        # simavr has things of its own to say.
        numbers, sent = next(line for line in self._harness.stdout if line.startswith("pins ")).split(":")
        lights, feed, sort, *pulses_us = map(int, numbers.split()[1:])
        return bytes.fromhex(sent), Pins(lights, feed, sort, tuple(pulses_us))

    def close(self) -> None:
        self._harness.communicate()


class Cable:
    """Offers a simulated board as a serial port at `path`. The board runs on while the cable is out."""

    def __init__(self, path: Path, board: SimulatedPort) -> None:
        self.path, self.board = path, board
        self.garble: Callable[[bytes], bytes] = lambda data: data
        self._ends: tuple[int, int] | None = None
        self._handling, self._closed = threading.Lock(), threading.Event()
        self.plug()
        self._carrier = threading.Thread(target=self._carry, daemon=True)
        self._carrier.start()

    def plug(self) -> None:
        with self._handling:
            self._ends = os.openpty()
            tty.setraw(self._ends[1])
            os.set_blocking(self._ends[0], False)
            self.path.symlink_to(os.ttyname(self._ends[1]))

    def pull(self) -> None:
        with self._handling:
            self.path.unlink(missing_ok=True)
            for end in self._ends or ():
                os.close(end)
            self._ends = None

    def close(self) -> None:
        self._closed.set()
        self._carrier.join()
        self.pull()

    def _carry(self) -> None:
        while not self._closed.wait(STEP_MS / 1000):
            with self._handling, suppress(BlockingIOError):
                near = list(self._ends[:1]) if self._ends else []
                self.board.write(self.garble(os.read(near[0], 256)) if select.select(near, [], [], 0)[0] else b"")
                while (sent := self.board.readline(256)) and near:
                    os.write(near[0], self.garble(sent))


class NetworkCamera(ThreadingHTTPServer):
    """Streams whatever `scene` gives, with fresh noise unless it is `frozen`."""

    def __init__(self, scene: Callable[[], Rgb]) -> None:
        super().__init__(("127.0.0.1", 0), _Stream)
        self.scene, self.frozen, self.on = scene, False, True
        self.url = f"http://127.0.0.1:{self.server_port}/video"
        self._rng, self._jpeg = np.random.default_rng(0), b""

    def next_jpeg(self) -> bytes:
        if not self.frozen:
            self._jpeg = cv2.imencode(".jpg", cv2.cvtColor(add_noise(self.scene(), self._rng), cv2.COLOR_RGB2BGR))[
                1
            ].tobytes()
        return self._jpeg


class _Stream(BaseHTTPRequestHandler):
    server: NetworkCamera

    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(ConnectionError):
            while self.server.on:
                jpeg = self.server.next_jpeg()
                header = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                self.wfile.write(header + jpeg + b"\r\n")
                time.sleep(1 / FPS)

    def log_message(self, *_: object) -> None:
        """It is not wanted."""


@contextmanager
def network_camera(scene: Callable[[], Rgb]) -> Iterator[NetworkCamera]:
    with NetworkCamera(scene) as camera:
        threading.Thread(target=camera.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield camera
        finally:
            camera.on = False
            camera.shutdown()
