"""Write the labels out as a table that imports back to the same labels."""

import io
from collections.abc import Iterator

from labeltool.store import specimens
from labeltool.store.workspace import Workspace
from labeltool.workflow.tables import write_table


def label_table(workspace: Workspace) -> bytes:
    """A row a photo. The byte order mark makes Excel read it as UTF-8."""
    pads = [pad.name for pad in workspace.profile.pads if pad.levels]
    header = ["file", "label", "split", "specimen", "group", *pads, "person", "labelled_at", "sha256"]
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
