"""Write the labels out as a table that imports back to the same labels."""

import io
from collections.abc import Iterator
from pathlib import Path

from labeltool.errors import LabeltoolError
from labeltool.store import specimens
from labeltool.store.workspace import Workspace
from labeltool.workflow.tables import write_table

HEADER = ("file", "label", "split", "specimen", "group")


def export_labels(workspace: Workspace, path: Path) -> None:
    """An earlier export may be replaced, but never a table that someone else made."""
    if path.suffix.casefold() != ".csv":
        raise LabeltoolError(f"Give a name that ends in .csv, not {path.name}.")
    if path.is_file():
        with path.open("rb") as file:
            first = file.readline(10_000).strip()
        if first and not (",".join(HEADER).encode() in first and first.endswith(b",sha256")):
            raise LabeltoolError(f"{path} is not an earlier export, so it was left alone. Give another name.")
    path.write_bytes(label_table(workspace))


def label_table(workspace: Workspace) -> bytes:
    """A row a photo. The byte order mark makes Excel read it as UTF-8."""
    pads = [pad.name for pad in workspace.profile.pads if pad.levels]
    header = [*HEADER, *pads, "person", "labelled_at", "sha256"]
    text = io.StringIO(newline="")
    write_table(header, _rows(workspace, pads), text)
    return text.getvalue().encode("utf-8-sig")


def _rows(workspace: Workspace, pads: list[str]) -> Iterator[list[object]]:
    for specimen in specimens.every(workspace):
        label = specimen.label
        levels = [label and label.levels.get(pad) for pad in pads]
        for photo in specimen.photos:
            known = [photo.name, label and label.verdict, specimen.split, specimen.name, specimen.group]
            yield [*known, *levels, label and label.person, label and label.created_at, photo.sha256]
