"""A model version as files: the folder that the trainer writes, and the archive that goes to the rig."""

import hashlib
import io
import shutil
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self
from uuid import uuid4

from pydantic import Field, ValidationError

from labeltool.errors import DamagedModelError, LabeltoolError, first_fault
from labeltool.profiles import Profile
from labeltool.recipes import Recipe
from labeltool.records import Course, Record
from labeltool.store.files import sync_folder, write_whole
from labeltool.store.workspace import Setup

MANIFEST = "manifest.json"
WEIGHTS = "weights.safetensors"
GRAPH = "model.onnx"
BACKBONE = "backbone.onnx"
REFERENCE = "reference"
LESSONS = "lessons.json"
"""The photo, label and family of each training example, in order."""

MAX_ARCHIVE_BYTES = 2**30

FileName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]*(\.[a-z0-9]+)?$")]


class Manifest(Record):
    format: Literal[1] = 1
    name: str
    created_at: str
    recipe: Recipe
    profile: Profile
    seed: int
    label_ids: tuple[int, ...]
    spoiled: int
    """Labelled specimens that were left out, because no photo of theirs passed the checks."""
    course: Course | None = None
    slope: float = 1
    """Multiplies the network's logits, to calibrate them."""
    miss_rate: float | None = None
    """What the band was set for."""
    unsure_between: tuple[float, float]
    """Scores in this band are `unsure`."""
    least_sharpness: float = 0
    """A prepared photo under this is never normal. With a reference photo, blur is caught sooner and this is 0."""
    samples: dict[FileName, float]
    """Photos in the bundle, and the score that the trainer gave each."""
    files: dict[FileName, str]
    """The SHA-256 of every other file."""


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Bundle:
    """Every file is checked as it is read: against the manifest, and the manifest against its digest."""

    manifest: Manifest
    digest: str
    _fetch: Callable[[str], bytes]

    @classmethod
    def in_folder(cls, folder: Path, digest: str | None = None) -> Self:
        return cls._open(lambda name: (folder / name).read_bytes(), digest)

    @classmethod
    def in_archive(cls, archive: bytes, digest: str) -> Self:
        def fetch(name: str) -> bytes:
            with zipfile.ZipFile(io.BytesIO(archive)) as files:
                if any(member.compress_type != zipfile.ZIP_STORED for member in files.infolist()):
                    raise zipfile.BadZipFile("labeltool sends no compressed files")
                return files.read(name)

        return cls._open(fetch, digest)

    @classmethod
    def _open(cls, fetch: Callable[[str], bytes], digest: str | None) -> Self:
        data = _checked(fetch, MANIFEST, digest)
        try:
            return cls(Manifest.model_validate_json(data), digest_of(data), fetch)
        except ValidationError as error:
            raise LabeltoolError(
                f"The model's manifest is not understood ({first_fault(error)}). Use one release of labeltool "
                "for the app and the rig."
            ) from error

    def read(self, name: str) -> bytes:
        digest = self.digest if name == MANIFEST else self.manifest.files.get(name, "")
        return _checked(self._fetch, name, digest, self.manifest.name)

    def reference(self) -> bytes | None:
        return self.read(REFERENCE) if self.manifest.profile.reference else None

    def setup(self) -> Setup:
        """What it was trained under, and so how photos must be prepared for it."""
        return Setup(self.manifest.profile, self.reference())

    def rig_files(self) -> dict[str, bytes]:
        """The rig runs the graph, so it has no use for the weights or the lessons."""
        return {name: self.read(name) for name in (MANIFEST, *self.manifest.files) if name not in (WEIGHTS, LESSONS)}

    def archive(self) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as files:
            for name, data in self.rig_files().items():
                files.writestr(name, data)
        return buffer.getvalue()


def write_folder(folder: Path, files: Mapping[str, bytes], *, like: Path | None = None) -> None:
    """The folder appears whole, in place of any that a crash left there. It shares `like`'s backbone if it can."""
    draft = folder.with_name(f".{uuid4().hex}.part")
    try:
        for name, data in files.items():
            if not (like and name == BACKBONE and _link(like / name, draft / name, data)):
                write_whole(draft / name, data)
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
        sync_folder(folder.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _link(source: Path, target: Path, data: bytes) -> bool:
    with suppress(OSError):  # Some file systems have no hard links.
        if source.read_bytes() == data:
            target.hardlink_to(source)
            return True
    return False


def _checked(fetch: Callable[[str], bytes], name: str, digest: str | None, owner: str = "The model") -> bytes:
    try:
        data = fetch(name)
    except (OSError, KeyError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile) as error:  # All zipfile's.
        raise DamagedModelError(f"{owner}'s file {name} is missing or cut short. Retrain, and push again.") from error
    if digest is not None and digest_of(data) != digest:
        raise DamagedModelError(f"{owner}'s file {name} does not match its hash. Retrain, and push again.")
    return data
