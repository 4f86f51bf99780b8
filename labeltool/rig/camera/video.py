"""A device, video file or stream, through OpenCV.

Drivers queue frames, so a read after a pause gives an old one. A thread therefore reads all the time and keeps the
newest. A live sensor is noisy, so a frame equal to the one before it is a repeat, and does not count as arriving.
"""

import os
import re
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from labeltool.errors import CameraError
from labeltool.records import Rgb
from labeltool.rig.camera import usb
from labeltool.rig.camera.base import JPEG_QUALITY, Shot, preview_sized
from labeltool.vision.decode import encode_jpeg

PATIENCE_S = 1.5
"""With no new frame for this long, the camera has failed."""
OPEN_TIMEOUT_S = 5
READ_TIMEOUT_S = 2
RETRY_S = 0.3
SETTLE_S = 0.25
"""Frames that were queued while a live source opened come in a burst at first, and are dropped."""
DEFAULT_FPS = 25
LOCK_WAIT_S = 5

ABSENT = "cannot be opened. Check its name, that it is plugged in and on, and that no other program is using it."
SILENT = "is sending no pictures. Check its cable and power."
FROZEN = "is frozen on one picture. Unplug it and plug it in again, and check that its lens is not covered."
UNLOCKED = "would not lock its {}. Set that in the camera's own software, or photos will vary."

_URL = re.compile(r"[^:]*://(?:[^/?#]*@)?(?P<host>[^/?#@]*)(?:[/?#][^@]*)?")


class VideoCamera:
    simulated = False

    def __init__(self, source: str) -> None:
        silence_opencv()
        self.description = _describe(source)
        self.caution: str | None = None
        self._source = source
        self.live = not _is_recording(source)
        self._to_lock, self._locked = threading.Event(), threading.Event()
        self._closed = threading.Event()
        self._arrival = threading.Condition()
        self._newest_bgr: Rgb | None = None
        self._count = 0
        self._arrived_at = time.monotonic()
        self._gaps_s: deque[float] = deque(maxlen=50)
        self._trouble = ABSENT
        self._reader = threading.Thread(target=self._keep_reading, name="camera", daemon=True)
        self._reader.start()

    def preview(self) -> Rgb:
        with self._arrival:
            self._arrival.wait_for(lambda: self._count, PATIENCE_S - self._age_s())
            frame = self._newest(fresh=self._age_s() < PATIENCE_S)
        return _to_rgb(preview_sized(frame))

    def capture(self) -> Shot:
        # The first photo is the first time that the rig's light is sure to be on.
        if self._source.isdecimal() and not self._locked.is_set():
            self.preview()
            self._to_lock.set()
            self._locked.wait(LOCK_WAIT_S)
        with self._arrival:
            before = self._count
            # The next frame may be on its way already, so prefer the one after it.
            self._arrival.wait_for(
                lambda: (self._count > before + 1 and self._is_caught_up()) or self._closed.is_set(), PATIENCE_S
            )
            frame, taken_at = self._newest(fresh=self._count > before), self._arrived_at
        return Shot(encode_jpeg(_to_rgb(frame), quality=JPEG_QUALITY), taken_at=taken_at)

    def check(self) -> None:
        if self._age_s() > PATIENCE_S:
            raise CameraError(f"{self.description} {self._trouble}")

    def close(self) -> None:
        self._closed.set()
        self._reader.join(OPEN_TIMEOUT_S + READ_TIMEOUT_S)

    def _is_caught_up(self) -> bool:
        """If this computer was busy for a moment, the frames that queued meanwhile come in a burst."""
        return self._gaps_s[-1] > 0.6 * sum(self._gaps_s) / len(self._gaps_s)

    def _age_s(self) -> float:
        return time.monotonic() - self._arrived_at

    def _newest(self, *, fresh: bool) -> Rgb:
        if self._closed.is_set():
            raise CameraError(f"{self.description} has been closed. Start the rig again.")
        if self._newest_bgr is None or not fresh:
            raise CameraError(f"{self.description} {self._trouble}")
        return self._newest_bgr

    def _keep_reading(self) -> None:
        while not self._closed.is_set():
            before = self._count
            # Some back ends raise where others return False. Either way callers hear of it, as no frame arrives.
            with suppress(cv2.error):
                self._read_until_it_stops()
            if self._count == before:
                self._closed.wait(RETRY_S)

    def _read_until_it_stops(self) -> None:
        video = _open(self._source)
        try:
            if not video.isOpened():
                self._trouble = ABSENT
                return
            self._trouble = FROZEN if self._trouble == FROZEN else SILENT
            self.live = not _is_recording(self._source)  # The file may be newer than the rig.
            if not self.live:
                self._play(video)
            else:
                self._drain(video)
        finally:
            video.release()

    def _play(self, video: cv2.VideoCapture) -> None:
        fps = video.get(cv2.CAP_PROP_FPS)
        period_s, due = 1 / (fps if 0 < fps < 1000 else DEFAULT_FPS), time.monotonic()
        while not self._closed.wait(due - time.monotonic()):
            due = max(due + period_s, time.monotonic())
            read, frame = video.read()
            if not read:
                return
            self._offer(np.asarray(frame, np.uint8))

    def _drain(self, video: cv2.VideoCapture) -> None:
        """Returns when the source fails or stays frozen, since opening it again cures many a driver."""
        opened_at = time.monotonic()
        self._to_lock.clear()
        self._locked.clear()
        while not self._closed.is_set():
            if self._to_lock.is_set() and not self._locked.is_set():
                self._lock_exposure(video)
            read, frame = video.read()
            if not read:
                self._trouble = SILENT
                return
            open_s = time.monotonic() - opened_at
            if open_s > SETTLE_S and not self._offer(np.asarray(frame, np.uint8)):
                if min(open_s, self._age_s()) > PATIENCE_S:
                    return
                # A frozen driver may answer at once, for ever.
                self._closed.wait(0.002)

    def _lock_exposure(self, video: cv2.VideoCapture) -> None:
        def picture_after(seconds: float) -> Rgb:
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline and (frame := video.read()[1]) is not None:
                self._offer(np.asarray(frame, np.uint8))
            return np.asarray(self._newest_bgr)

        loose = " or ".join(usb.lock(video, picture_after))
        self.caution = f"{self.description} {UNLOCKED.format(loose)}" if loose else None
        self._locked.set()

    def _offer(self, frame: Rgb) -> bool:
        """Keep a frame unless it is a repeat, and say whether it was kept."""
        if self._newest_bgr is not None and np.array_equal(frame, self._newest_bgr):
            self._trouble = FROZEN
            return False
        with self._arrival:
            self._gaps_s.append(min(self._age_s(), PATIENCE_S))
            self._newest_bgr, self._arrived_at, self._trouble = frame, time.monotonic(), SILENT
            self._count += 1
            self._arrival.notify_all()
        return True


def _is_recording(source: str) -> bool:
    return "://" not in source and not source.isdecimal() and Path(source).is_file()


def _open(source: str) -> cv2.VideoCapture:
    if source.isdecimal():
        return usb.open_largest(int(source))
    if "://" not in source:
        return cv2.VideoCapture(source)
    # Without these a dead stream blocks for 30 s. Only FFmpeg takes them, and only at opening.
    opening = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, OPEN_TIMEOUT_S * 1000]
    reading = [cv2.CAP_PROP_READ_TIMEOUT_MSEC, READ_TIMEOUT_S * 1000]
    return cv2.VideoCapture(source, cv2.CAP_FFMPEG, opening + reading)


def _describe(source: str) -> str:
    """Of a URL, only the host: cameras take passwords before it, in the path and in the query."""
    if source.isdecimal():
        return f"Camera {source}"
    if "://" not in source:
        return f"The video source {source}"
    url = _URL.fullmatch(source)
    return f"The camera at {url['host']}" if url else "The network camera"


def silence_opencv() -> None:
    """It would log every retry, several a second, and some of its lines hold the whole URL."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    if "OPENCV_LOG_LEVEL" not in os.environ:
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def _to_rgb(bgr: Rgb) -> Rgb:
    return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), np.uint8)
