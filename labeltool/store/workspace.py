"""A workspace is one folder: the database, the original photos, the model versions and a cache."""

import getpass
import hashlib
import os
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self
from uuid import uuid4

from labeltool.errors import LabeltoolError, StoreError
from labeltool.profiles import Area, Profile
from labeltool.records import Actor
from labeltool.resources import FOLDER_VARIABLE
from labeltool.store.database import Database
from labeltool.store.migrations import SCHEMA

DATABASE = "labeltool.db"
FOLDERS = ("originals", "versions", "cache", "rig")


def default_folder() -> Path:
    return Path(os.environ.get(FOLDER_VARIABLE) or ".").resolve()


def default_person() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):
        return "unknown"


def aspect_of(size: tuple[int, int], region: Area | None) -> float:
    left, top, right, bottom = region or (0, 0, 1, 1)
    return min(max(size[0] * (right - left) / (size[1] * (bottom - top)), 1 / 20), 20)


@dataclass(frozen=True)
class Setup:
    """A profile with its reference photo."""

    profile: Profile
    reference: bytes | None = field(repr=False)

    @cached_property
    def framing(self) -> str:
        """Changes whenever a photo could be prepared differently."""
        aside = {"name", "illustrative", "reference", "tolerances", "calibration", "read_window"}
        said = self.profile.model_dump_json(exclude=aside, exclude_defaults=True)
        return hashlib.sha256(said.encode() + (self.reference or b"")).hexdigest()[:12]


class Workspace:
    """One person's handle on the folder. Opened directly, it has every right: so has whoever can read the files."""

    def __init__(self, folder: Path) -> None:
        if not self.exists(folder):
            raise LabeltoolError(
                f"There is no workspace in {folder}. Name one with -w, or make one with `labeltool init`."
            )
        self.folder = folder.resolve()
        self.originals, self.versions, self.cache, self.rig = (self.folder / name for name in FOLDERS)
        self.db = Database(self.folder / DATABASE, SCHEMA)
        if self.db.value("SELECT max(id) FROM profiles") is None:
            raise LabeltoolError(f"The workspace in {folder} was never finished. Delete {DATABASE} and make it again.")
        self.actor = Actor(default_person())
        self._pinned: Setup | None = None
        self._setups: dict[int, Setup] = {}
        self.uid: str = self.db.value("SELECT value FROM settings WHERE name = 'uid'")

    def acting_as(self, actor: Actor) -> Self:
        handle = copy(self)
        handle.actor = actor
        return handle

    def pinned(self, setup: Setup | None = None) -> Self:
        """A handle that keeps to this set-up, or to today's, whatever is saved meanwhile."""
        handle = copy(self)
        handle._pinned = setup or self.setup
        return handle

    @property
    def profile_number(self) -> int:
        """Of the newest version of the profile, counted from 1."""
        return self.db.value("SELECT max(id) FROM profiles")

    @property
    def setup(self) -> Setup:
        return self._pinned or self.setup_numbered(self.profile_number)

    @property
    def profile(self) -> Profile:
        return self.setup.profile

    @property
    def reference(self) -> bytes | None:
        return self.setup.reference

    def setup_numbered(self, number: int) -> Setup:
        if number not in self._setups:
            row = self.db.rows("SELECT * FROM profiles WHERE id = ?", [number])[0]
            self._setups[number] = Setup(Profile.model_validate_json(row["profile"]), row["reference"])
        return self._setups[number]

    def add_setup(self, setup: Setup) -> int:
        """It becomes the newest version of the profile. Return its number."""
        number = self.db.run(
            "INSERT INTO profiles (profile, reference) VALUES (?, ?)",
            [setup.profile.model_dump_json(), setup.reference],
        )
        self._setups.pop(number, None)  # An earlier attempt may have been rolled back.
        return number

    def take_aspect(self, width: int, height: int) -> None:
        """Give a profile that has no aspect yet that of this photo."""
        if self.profile.awaits_aspect:
            aspect = aspect_of((width, height), self.profile.region)
            self.add_setup(Setup(self.profile.model_copy(update={"aspect": aspect}), None))

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / DATABASE).is_file()

    @classmethod
    def create(cls, folder: Path, profile: Profile, reference: bytes | None) -> Self:
        if cls.exists(folder):
            raise LabeltoolError(f"{folder} is already a workspace. Choose another folder.")
        for name in FOLDERS:
            if (folder / name).exists():
                raise LabeltoolError(f"{folder} has its own {name!r}, a name that a workspace needs. Choose another.")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / DATABASE).touch(exist_ok=False)
        try:
            db = Database(folder / DATABASE, SCHEMA)
            with db.writing():
                db.run("INSERT INTO settings VALUES ('uid', ?)", [uuid4().hex])
                db.run("INSERT INTO profiles VALUES (1, ?, ?)", [profile.model_dump_json(), reference])
        except StoreError:  # Such as a full disk. What is left would stand in the way of a second try.
            for ending in ("", "-wal", "-shm"):
                (folder / f"{DATABASE}{ending}").unlink(missing_ok=True)
            raise
        return cls(folder)

    def setting(self, name: str) -> str | None:
        return self.db.value("SELECT value FROM settings WHERE name = ?", [name])

    def set_setting(self, name: str, value: str) -> None:
        self.db.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", [name, value])
