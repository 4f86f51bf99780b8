"""A workspace is one folder: the database, the original photos, the model versions and a cache."""

import os
from pathlib import Path
from typing import Self
from uuid import uuid4

from labeltool.errors import LabeltoolError
from labeltool.profiles import Profile
from labeltool.resources import FOLDER_VARIABLE
from labeltool.store.database import Database
from labeltool.store.migrations import migrations

DATABASE = "labeltool.db"
FOLDERS = ("originals", "versions", "cache", "rig")


def default_folder() -> Path:
    return Path(os.environ.get(FOLDER_VARIABLE) or ".").resolve()


class Workspace:
    def __init__(self, folder: Path) -> None:
        if not self.exists(folder):
            raise LabeltoolError(
                f"There is no workspace in {folder}. Name one with -w, or make one with `labeltool init`."
            )
        self.folder = folder.resolve()
        self.originals, self.versions, self.cache, self.rig = (self.folder / name for name in FOLDERS)
        self.db = Database(self.folder / DATABASE, migrations)
        row = self.db.row("SELECT * FROM profiles ORDER BY id DESC LIMIT 1")
        if row is None:
            raise LabeltoolError(f"The workspace in {folder} was never finished. Delete {DATABASE} and make it again.")
        self._profile = Profile.model_validate_json(row["profile"])
        self.reference: bytes | None = row["reference"]
        self.uid: str = self.db.value("SELECT value FROM settings WHERE name = 'uid'")

    @property
    def profile(self) -> Profile:
        if self._profile.awaits_aspect:  # Another process may have added the first photo.
            self._profile = Profile.model_validate_json(self.db.value("SELECT profile FROM profiles ORDER BY id DESC"))
        return self._profile

    def take_aspect(self, width: int, height: int) -> None:
        """Give a profile that has no aspect yet that of this photo."""
        if self.profile.awaits_aspect:
            shaped = self.profile.model_copy(update={"aspect": min(max(width / height, 1 / 20), 20)})
            self.db.run("INSERT INTO profiles (profile) VALUES (?)", [shaped.model_dump_json()])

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
        db = Database(folder / DATABASE, migrations)
        with db.writing():
            db.run("INSERT INTO settings VALUES ('uid', ?)", [uuid4().hex])
            db.run("INSERT INTO profiles (profile, reference) VALUES (?, ?)", [profile.model_dump_json(), reference])
        return cls(folder)

    def setting(self, name: str) -> str | None:
        return self.db.value("SELECT value FROM settings WHERE name = ?", [name])

    def set_setting(self, name: str, value: str) -> None:
        self.db.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", [name, value])
