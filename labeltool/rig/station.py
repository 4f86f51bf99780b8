"""The rig itself: cameras and a board, the pushed model, the line, and an outbox."""

import base64
import logging
import threading
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from labeltool.errors import LabeltoolError
from labeltool.line_records import Timing
from labeltool.records import Capture, now
from labeltool.rig.board import BoardError
from labeltool.rig.camera import Shot
from labeltool.rig.hardware import Hardware
from labeltool.rig.line import Line
from labeltool.rig.messages import Frame, Order, Parcel, Status
from labeltool.rig.models import Models
from labeltool.store.outbox import Outbox
from labeltool.vision.decode import encode_jpeg

PARCELS_AT_ONCE = 50
WATCH_S = 0.5

logger = logging.getLogger(__name__)


class Station:
    def __init__(self, folder: Path, hardware: Hardware | None = None) -> None:
        self.folder, self.hardware = folder, hardware or Hardware()
        self.outbox, self.models = Outbox(folder), Models(folder)
        self.line = Line(self.hardware, self.models, self.outbox)

    def status(self) -> Status:
        cameras, model = self.hardware.cameras, self.models.current
        return Status(
            camera=cameras[0].description if cameras else None,
            cameras=tuple(camera.description for camera in cameras),
            simulated=any(camera.simulated for camera in cameras),
            version=model.classifier.manifest.name if model.classifier else None,
            digest=model.classifier.digest if model.classifier else None,
            trial=model.trial,
            waiting=self.outbox.count(),
            line=self.line.status(),
            settings=self.line.settings.digest if self.line.settings else None,
        )

    def frame(self) -> Frame:
        if not self.hardware.lit_by_hand:
            with suppress(BoardError):
                self.hardware.light(0)
        scene, classifier = self.hardware.camera().preview(), self.models.current.classifier
        jpeg = base64.b64encode(encode_jpeg(scene, quality=80)).decode()
        return Frame(jpeg=jpeg, boxes=classifier.preparer.locate(scene) if classifier else ())

    def shoot(self, camera: int = 0) -> Shot:
        self.hardware.light(self._timing().settle_ms)
        return self.hardware.camera(camera).capture()

    def capture(self, order: Order) -> Capture:
        """The verdict is on the very bytes that are kept, so the app will see what the rig saw."""
        self.outbox.check_room()
        shot, classifier = self.shoot(), self.models.current.classifier
        uid, moment = uuid4().hex, now()
        capture = Capture(
            uid=uid,
            name=shot.name or f"capture-{moment[:10]}-{uid[:8]}.jpg",
            captured_at=moment,
            reading=classifier.read(shot.data, order.chart) if classifier else None,
            ticket=order.ticket,
        )
        self.outbox.add(capture, shot.data)
        return capture

    def parcels(self) -> list[Parcel]:
        return [
            Parcel(part=part, photos=views, preview=base64.b64encode(preview).decode() if preview else None)
            for part, views, preview in self.outbox.oldest_parts(PARCELS_AT_ONCE)
        ]

    def follow_trigger(self, stopped: threading.Event) -> None:
        """At a cartridge station, each closing of the switch on the sensor's pin takes one photo."""
        board = self.hardware.need_board()
        while not stopped.is_set():
            try:
                if board.wait_for(lambda now: not now.sensor, WATCH_S) and board.wait_for(
                    lambda now: now.sensor, WATCH_S
                ):
                    self._triggered()
            except BoardError:
                stopped.wait(WATCH_S)
            except LabeltoolError as error:
                logger.warning("The trigger took no photo. %s", error)

    def _triggered(self) -> None:
        if self.line.settings and self.line.settings.profile.kind == "cartridge":
            time.sleep(self._timing().settle_ms / 1000)
            self.capture(Order())

    def _timing(self) -> Timing:
        return self.line.settings.timing if self.line.settings else Timing()
