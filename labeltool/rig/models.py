"""The one model version that the rig runs, kept across restarts."""

import logging
import shutil
import threading
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from labeltool.errors import LabeltoolError
from labeltool.rig.classifier import Classifier
from labeltool.store.bundle import Bundle, write_folder
from labeltool.store.files import write_whole

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Installed:
    """One value, so that no part is judged by one version under the trial of another."""

    classifier: Classifier | None = None
    trial: bool = False


class Models:
    def __init__(self, folder: Path) -> None:
        self._models = folder / "models"
        self._pointer = folder / "current"
        self._installing = threading.Lock()
        self.current = self._restore()

    def install(self, archive: bytes, digest: str, *, trial: bool) -> None:
        """Check a pushed version, then swap it in by replacing one small file. Until then the old one runs."""
        with self._installing:
            bundle = Bundle.in_archive(archive, digest)
            files, classifier = bundle.rig_files(), Classifier(bundle)
            classifier.check_samples(bundle)
            folder = self._models / uuid4().hex
            write_folder(folder, files)
            write_whole(self._pointer, f"{folder.name} {digest}{' trial' * trial}".encode())
            self.current = Installed(classifier, trial)
            for old in set(self._models.iterdir()) - {folder}:
                shutil.rmtree(old, ignore_errors=True)

    def remove(self) -> None:
        with self._installing:
            self._pointer.unlink(missing_ok=True)
            self.current = Installed()
            shutil.rmtree(self._models, ignore_errors=True)

    def _restore(self) -> Installed:
        if not self._pointer.is_file():
            return Installed()
        try:
            name, digest, *trial = self._pointer.read_text().split()
            return Installed(Classifier(Bundle.in_folder(self._models / name, digest)), bool(trial))
        except (LabeltoolError, ValueError) as error:
            logger.warning("Starting without a model, until the app sends it again. %s", error)
            return Installed()
