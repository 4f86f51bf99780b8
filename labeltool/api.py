"""labeltool from Python. Each method is one step of the app, and raises `LabeltoolError` with a plain message."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import pandas as pd

from labeltool.errors import LabeltoolError
from labeltool.records import Actor, Method, Reading
from labeltool.store.workspace import Workspace, default_folder
from labeltool.workflow import explain, guide, predict, queue, retrain
from labeltool.workflow.create import create_workspace
from labeltool.workflow.exchange import backup, export, importing, label_by_name, verify
from labeltool.workflow.exchange.import_report import ImportReport
from labeltool.workflow.exchange.sources import CLASS_FOLDERS, find_sources, meanings_of

Place = str | PathLike[str]


def create(folder: Place, profile: Place, *, person: str | None = None) -> "Lab":
    """Make a workspace. `profile` is `cartridge`, `crops`, `screw`, `surface` or a TOML file."""
    return Lab(create_workspace(Path(folder), str(profile)), person)


def open(folder: Place | None = None, *, person: str | None = None) -> "Lab":
    """Open a workspace: by default `$LABELTOOL_WORKSPACE`, then the current folder. The app may be running on it."""
    return Lab(Workspace(Path(folder) if folder else default_folder()), person)


def restore(file: Place, folder: Place) -> "Lab":
    """Make a workspace from a backup, and check it."""
    backup.restore(Path(file), Path(folder))
    return open(folder)


class Lab:
    """One workspace, with every right. Labels are kept under the name `person`, by default the login name."""

    def __init__(self, workspace: Workspace, person: str | None = None) -> None:
        self._workspace = workspace.acting_as(Actor(person)) if person else workspace
        self.folder = workspace.folder

    def __repr__(self) -> str:
        return f"labeltool.open({str(self.folder)!r})"

    def add_photos(
        self,
        *paths: Place,
        labels: Place | None = None,
        folders: Mapping[str, str | None] | None = None,
        known: str | None = None,
    ) -> ImportReport:
        """Import photos, folders and a label table. Bad files are listed in the report's `problems`, not raised.

        `folders` says what folder names other than normal and abnormal mean, as `{"positive": "abnormal"}`. `known` is
        the label of all these photos, as from a scrap bin.
        """
        if known not in (*CLASS_FOLDERS, None):
            raise LabeltoolError(f"known can be normal or abnormal, but not {known}.")
        places = list(map(Path, paths))
        table = importing.table_for(places, Path(labels) if labels else None)
        sources = find_sources(places).sources
        return importing.import_photos(
            self._workspace, sources, table, meanings=meanings_of(folders or {}), known=CLASS_FOLDERS.get(known or "")
        )

    def label(
        self,
        photo: Place,
        verdict: str,
        levels: Mapping[str, object] | None = None,
        values: Mapping[str, object] | None = None,
    ) -> None:
        """Label or correct a photo, named by its `file` or `sha256` in `labels()`, or by a path to the same file.

        `values` are true values from a meter or an analyser, by pad name, as `{"pH": 5.62}`.
        """
        label_by_name.record(self._workspace, str(photo), verdict, levels or {}, values or {})

    def labels(self) -> pd.DataFrame:
        """A row a photo, with the columns of an export."""
        return pd.DataFrame(export.label_rows(self._workspace), columns=export.header_of(self._workspace))

    def queue(self, count: int = 20) -> pd.DataFrame:
        """The photos that the Label page would give next, and why."""
        picks = queue.up_next(self._workspace, count)
        rows = [(photo.name, reason, photo.sha256) for specimen, reason in picks for photo in specimen.photos]
        return pd.DataFrame(rows, columns=["file", "reason", "sha256"])

    def next(self) -> str:
        """The next step towards a model that passes the gate."""
        return str(guide.up_to_date(self._workspace).step)

    def train(self, recipe: str | None = None) -> str:
        """Train a new version and return its name."""
        return retrain.retrain(self._workspace, recipe)

    def predict(self, *paths: Place, version: str | None = None) -> pd.DataFrame:
        """A row a photo. `score` is the probability of abnormal. A file that cannot be read has only a `note`."""
        version = predict.choose_version(self._workspace, version)
        results = predict.predict_files(self._workspace, list(map(Path, paths)), version)
        pads = [pad.name for pad in self._workspace.profile.pads if pad.levels]
        rows = [{"file": file} | _cells(reading) for file, reading in results]
        return pd.DataFrame(rows, columns=["file", "verdict", "score", *pads, "version", "note"])

    def explain(self, photo: Place, out: Place, *, method: str = "gradcam++", version: str | None = None) -> str:
        """Write the overlay (`.png`) or the map (`.npy`) at the photo's size, and return its caption."""
        if method not in list(Method):
            raise LabeltoolError(f"There is no method {method}. Choose from {', '.join(Method)}.")
        version = predict.choose_version(self._workspace, version)
        return explain.write_explanation(self._workspace, version, Path(photo), Method(method), Path(out))

    def export(self, path: Place, *, version: str | None = None) -> list[str]:
        """Write `.csv`, `.xlsx`, `.onnx` or, to a folder, class folders. Return the photos that had to be left out."""
        return export.export(self._workspace, Path(path), version)

    def backup(self, path: Place | None = None) -> Path:
        """Write a backup to this file, or to a dated one in this folder, and return the file."""
        return backup.back_up(self._workspace, Path(path) if path else None)[0].path

    def verify(self) -> list[str]:
        """What is damaged. The list is empty if all is whole."""
        return [f"{item}: {problem}" for item, problem in verify.verify(self._workspace).faults]


def _cells(reading: Reading | Exception) -> dict[str, object]:
    if isinstance(reading, Exception):
        return {"note": str(reading)}
    return reading.model_dump(mode="json") | {pad.name: pad.level for pad in reading.pads}
