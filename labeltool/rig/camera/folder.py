"""A folder of photos standing in for a camera: each is on view until it is captured."""

import threading
from collections import deque
from contextlib import suppress
from pathlib import Path

from labeltool.errors import BadPhotoError, CameraError
from labeltool.records import Rgb
from labeltool.rig.camera.base import PREVIEW_SIDE, Shot, preview_sized
from labeltool.vision.decode import MAX_FILE_BYTES, PHOTO_SUFFIXES, decode


class FolderCamera:
    simulated = live = False
    caution: str | None = None

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self.description = f"Photos in the folder {self._folder.name or self._folder}"
        self._lock = threading.Lock()
        self._waiting: deque[Path] = deque()
        self._on_view: tuple[Shot, Rgb] | None = None

    def preview(self) -> Rgb:
        with self._lock:
            if not self._on_view:
                shot, picture = self._next_photo(at_least=PREVIEW_SIDE)
                self._on_view = shot, preview_sized(picture)
            return self._on_view[1].copy()

    def capture(self) -> Shot:
        with self._lock:
            # The picture only proves that the file decodes, so the smallest will do.
            shot, _ = self._on_view or self._next_photo(at_least=1)
            self._on_view = None
            return shot

    def check(self) -> None:
        """Nothing is known until a picture is asked for."""

    def close(self) -> None:
        """It holds nothing open."""

    def _next_photo(self, *, at_least: int) -> tuple[Shot, Rgb]:
        """The folder is listed afresh for each round, so photos added meanwhile get their turn."""
        if photo := self._take_readable(at_least):
            return photo
        self._waiting.extend(sorted(filter(self._is_photo, self._folder.rglob("*")), key=lambda path: path.parts))
        if photo := self._take_readable(at_least):
            return photo
        raise CameraError(f"The folder {self._folder} has no photo that can be read. Put some in, or choose another.")

    def _is_photo(self, path: Path) -> bool:
        hidden = any(part.startswith(".") for part in path.relative_to(self._folder).parts)
        return path.suffix.lower() in PHOTO_SUFFIXES and not hidden

    def _take_readable(self, at_least: int) -> tuple[Shot, Rgb] | None:
        while self._waiting:
            path = self._waiting.popleft()
            with suppress(OSError, BadPhotoError):
                if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
                    shot = Shot(path.read_bytes(), path.relative_to(self._folder).as_posix())
                    return shot, decode(shot.data, at_least=at_least)
        return None
