"""Decide which photo each row of a label table means. A row that could mean two is refused."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TypeVar

from labeltool.errors import LabeltoolError
from labeltool.records import Photo
from labeltool.store import photos
from labeltool.store.photos import base_name
from labeltool.store.workspace import Workspace
from labeltool.workflow.sources import Source
from labeltool.workflow.tables import Row

Candidate = TypeVar("Candidate")


@dataclass(frozen=True)
class TableFile:
    name: str
    data: bytes
    folder: Path | None = None
    """Where the photos that it names are looked for. An uploaded table has none."""


class Matcher:
    """Tries, in turn: the row's hash, a file beside the table, the files being imported, the workspace's photos."""

    def __init__(
        self, workspace: Workspace, sources: Sequence[Source], rows: Sequence[Row], folder: Path | None
    ) -> None:
        self._workspace, self._folder = workspace, folder
        self._by_path = {source.content.resolve(): source for source in sources if isinstance(source.content, Path)}
        self._by_base = defaultdict(list)
        for source in sources:
            self._by_base[base_name(source.name)].append(source)
        self._spellings = Counter(base_name(file) for file in {row.file for row in rows})

    def match(self, row: Row) -> Source | Photo:
        stored = photos.with_hash(self._workspace, row.sha256) if row.sha256 else None
        found = stored or self._beside_table(row) or self._among_sources(row) or self._in_workspace(row)
        if found is None:
            raise LabeltoolError("No photo has this name. Check the spelling, and where the table is saved.")
        return found

    def _beside_table(self, row: Row) -> Source | None:
        if self._folder is None:
            return None
        path = self._folder / row.file
        try:
            return self._by_path.get(path.resolve(), Source(row.file, path)) if path.is_file() else None
        except (OSError, ValueError):  # Not a possible file name.
            return None

    def _among_sources(self, row: Row) -> Source | None:
        """An upload loses its folders, so a shorter name fits too, if no other row could claim it."""
        unrivalled = self._spellings[base_name(row.file)] == 1
        return _only(
            source
            for source in self._by_base[base_name(row.file)]
            if _ends_with(source.name, row.file) or (unrivalled and _ends_with(row.file, source.name))
        )

    def _in_workspace(self, row: Row) -> Photo | None:
        return _only(photo for name, photo in photos.namesakes(self._workspace, row.file) if _ends_with(name, row.file))


def _ends_with(name: str, ending: str) -> bool:
    parts, last = (PurePosixPath(text.casefold()).parts for text in (name, ending))
    return parts[-len(last) :] == last


def _only(candidates: Iterable[Candidate]) -> Candidate | None:
    distinct = set(candidates)
    if len(distinct) > 1:
        raise LabeltoolError(f"{len(distinct)} photos have this name. Give its folder too.")
    return next(iter(distinct), None)
