"""The rig itself: a camera, the pushed model, and an outbox."""

import base64
import logging
import shutil
import threading
from pathlib import Path
from uuid import uuid4

from labeltool.errors import CameraError, LabeltoolError
from labeltool.records import Capture, now
from labeltool.rig.camera import Camera
from labeltool.rig.classifier import Classifier
from labeltool.rig.messages import Frame, Order, Status
from labeltool.store.bundle import Bundle, write_folder
from labeltool.store.files import write_whole
from labeltool.store.outbox import Outbox
from labeltool.vision.decode import encode_jpeg

logger = logging.getLogger(__name__)


class Station:
    def __init__(self, folder: Path, camera: Camera | None) -> None:
        self.outbox = Outbox(folder)
        self._camera = camera
        self._models = folder / "models"
        self._pointer = folder / "current"
        self._installing = threading.Lock()
        self._trial = False
        self._classifier = self._restore()

    def status(self) -> Status:
        camera, classifier = self._camera, self._classifier
        return Status(
            camera=camera.description if camera else None,
            simulated=bool(camera and camera.simulated),
            version=classifier.manifest.name if classifier else None,
            digest=classifier.digest if classifier else None,
            trial=bool(classifier and self._trial),
            waiting=len(self.outbox.waiting()),
        )

    def frame(self) -> Frame:
        scene, classifier = self._need_camera().preview(), self._classifier
        jpeg = base64.b64encode(encode_jpeg(scene, quality=80)).decode()
        return Frame(jpeg=jpeg, boxes=classifier.preparer.locate(scene) if classifier else ())

    def photo(self, camera: int) -> bytes:
        return self._need_camera().capture().data

    def capture(self, order: Order) -> Capture:
        """The verdict is on the very bytes that are kept, so the app will see what the rig saw."""
        shot, classifier = self._need_camera().capture(), self._classifier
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

    def install(self, archive: bytes, digest: str, *, trial: bool = False) -> None:
        """Check a pushed version, then swap it in by replacing one small file. Until then the old one runs."""
        with self._installing:
            bundle = Bundle.in_archive(archive, digest)
            files, classifier = bundle.rig_files(), Classifier(bundle)
            classifier.check_samples(bundle)
            folder = self._models / uuid4().hex
            write_folder(folder, files)
            write_whole(self._pointer, f"{folder.name} {digest}{' trial' * trial}".encode())
            self._classifier, self._trial = classifier, trial
            for old in set(self._models.iterdir()) - {folder}:
                shutil.rmtree(old, ignore_errors=True)

    def _restore(self) -> Classifier | None:
        if not self._pointer.is_file():
            return None
        try:
            name, digest, *trial = self._pointer.read_text().split()
            self._trial = bool(trial)
            return Classifier(Bundle.in_folder(self._models / name, digest))
        except (LabeltoolError, ValueError) as error:
            logger.warning("Starting without a model, until the app sends it again. %s", error)
            return None

    def _need_camera(self) -> Camera:
        if self._camera is None:
            raise CameraError("The rig has no camera. Choose one on the Rig page.")
        return self._camera
