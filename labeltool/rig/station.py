"""The rig itself: cameras and a board, the pushed model, the line, and an outbox."""

import base64
import logging
import threading
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from labeltool.errors import LabeltoolError, in_words
from labeltool.line_records import Timing
from labeltool.records import Capture, now
from labeltool.rig.board import BoardError, Report
from labeltool.rig.camera import Shot
from labeltool.rig.hardware import Hardware
from labeltool.rig.line import Line
from labeltool.rig.messages import Frame, Order, Parcel, Status
from labeltool.rig.models import Models
from labeltool.store.outbox import Outbox
from labeltool.vision.decode import encode_jpeg

PARCELS_AT_ONCE = 50
WATCH_S = 0.5
MISSED = "The last press of the trigger took no photo."

logger = logging.getLogger(__name__)


class Station:
    def __init__(self, folder: Path, hardware: Hardware | None = None) -> None:
        self.folder, self.hardware = folder, hardware or Hardware()
        self.outbox, self.models = Outbox(folder), Models(folder)
        self.line = Line(self.hardware, self.models, self.outbox)
        self._missed: tuple[str, ...] = ()

    def status(self) -> Status:
        cameras, model, line = self.hardware.cameras, self.models.current, self.line.status()
        return Status(
            camera=cameras[0].description if cameras else None,
            cameras=tuple(camera.description for camera in cameras),
            simulated=any(camera.simulated for camera in cameras),
            version=model.classifier.manifest.name if model.classifier else None,
            digest=model.classifier.digest if model.classifier else None,
            trial=model.trial,
            waiting=self.outbox.count(),
            line=line.model_copy(update={"cautions": (*self._missed, *line.cautions)}),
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
        board, closed = self.hardware.need_board(), True  # A switch that is found closed was not pressed.
        while not stopped.is_set():
            try:
                if board.wait_for(_released if closed else _pressed, WATCH_S) and (closed := not closed):
                    self._triggered()
            except BoardError:
                closed = True
                stopped.wait(WATCH_S)

    def _triggered(self) -> None:
        """Nobody waits for an answer, so a failure is shown until the next press."""
        if not self.line.settings or self.line.settings.profile.kind != "cartridge":
            return
        time.sleep(self._timing().settle_ms / 1000)
        try:
            self.capture(Order())
            self._missed = ()
        except (LabeltoolError, OSError) as error:
            logger.warning("%s %s", MISSED, in_words(error))
            self._missed = (f"{MISSED} {in_words(error)}",)
        except Exception:
            logger.exception(MISSED)
            self._missed = (f"{MISSED} The rig's log has more.",)

    def _timing(self) -> Timing:
        return self.line.settings.timing if self.line.settings else Timing()


def _pressed(report: Report) -> bool:
    return bool(report.sensor)


def _released(report: Report) -> bool:
    return not report.sensor
