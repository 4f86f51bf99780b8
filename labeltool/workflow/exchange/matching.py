"""Decide which photo each row of a label table means. A row that could mean two is refused."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TypeVar

from labeltool.errors import LabeltoolError
from labeltool.records import Photo
from labeltool.store import photos
from labeltool.store.photos import base_name
from labeltool.store.workspace import Workspace
from labeltool.workflow.exchange.label_rows import Row
from labeltool.workflow.exchange.label_studio import cleaned
from labeltool.workflow.exchange.sources import Source, printable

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
        self._workspace, self._sources, self._folder = workspace, sources, folder
        self._by_path = {source.content.resolve(): source for source in sources if isinstance(source.content, Path)}
        self._by_base = _grouped(sources, lambda source: base_name(source.name))
        self._spellings = Counter(map(base_name, {row.file for row in rows}) if sources else ())
        self._uploads = Counter({row.file: cleaned(row.upload_name) for row in rows if row.upload_name}.values())

    def look_up(self, rows: Sequence[Row]) -> None:
        """Ask the database about the rows that are to be matched next, all at once."""
        self._hashed = photos.by_hash(self._workspace, [row.sha256 for row in rows if row.sha256])
        namesakes = photos.namesakes(self._workspace, *(row.file for row in rows if not row.sha256))
        self._namesakes = _grouped(namesakes, lambda found: base_name(found[0]))

    def match(self, row: Row) -> Source | Photo:
        found = self._hashed.get(row.sha256 or "") or self._beside_table(row) or self._among_sources(row)
        found = found or self.stored(row) or self._before_upload(row)
        if found is None:
            what = "name and sha256" if row.sha256 else "name"
            raise LabeltoolError(f"No photo has this {what}. Check the spelling, and where the table is saved.")
        return found

    def stored(self, row: Row) -> Photo | None:
        """A row with a hash means that photo, and not another of the same name."""
        if row.sha256:
            return self._hashed.get(row.sha256)
        namesakes = self._namesakes.get(base_name(row.file), ())
        return _only(photo for name, photo in namesakes if _ends_with(name, row.file))

    def _beside_table(self, row: Row) -> Source | None:
        # pathlib would take longer over this than all else that is done with a row.
        if self._folder is None or not os.path.isfile(os.path.join(self._folder, row.file)):  # noqa: PTH113, PTH118
            return None
        path = self._folder / row.file
        return (self._by_path and self._by_path.get(path.resolve())) or Source(row.file, path)

    def _among_sources(self, row: Row) -> Source | None:
        """An upload loses its folders, so a shorter name fits too, if no other row could claim it."""
        if not self._sources:
            return None
        base = base_name(row.file)
        return _only(
            source
            for source in self._by_base.get(base, ())
            if _ends_with(source.name, row.file) or (self._spellings[base] == 1 and _ends_with(row.file, source.name))
        )

    def _before_upload(self, row: Row) -> Source | Photo | None:
        """Label Studio cleans a file's name and drops its folder, so the names here are cleaned to meet it."""
        if row.upload_name is None:
            return None
        name = cleaned(row.upload_name)
        if self._uploads[name] > 1:
            raise LabeltoolError(
                f"{self._uploads[name]} uploads were named {row.upload_name}. Import the photos from Label Studio's "
                "own media/upload folder, where each has a name of its own."
            )
        given, stored, nearby = self._by_cleaned_name
        namesakes = photos.namesakes(self._workspace, *stored.get(name, ()))
        return _only(given.get(name, ())) or _only(photo for _, photo in namesakes) or _only(nearby.get(name, ()))

    @cached_property
    def _by_cleaned_name(self) -> tuple[dict[str, list[Source]], dict[str, list[str]], dict[str, list[Source]]]:
        """The files being imported, the workspace's names, and the files beside the table or in its `images`."""
        paths = [*self._folder.glob("*"), *self._folder.glob("images/*")] if self._folder else []
        nearby = [Source(printable(path.name), path) for path in paths]
        given, beside = (_grouped(some, lambda one: cleaned(base_name(one.name))) for some in (self._sources, nearby))
        return given, _grouped(photos.base_names(self._workspace), cleaned), beside


def _grouped(candidates: Iterable[Candidate], key: Callable[[Candidate], str]) -> dict[str, list[Candidate]]:
    groups = defaultdict(list)
    for candidate in candidates:
        groups[key(candidate)].append(candidate)
    return groups


def _ends_with(name: str, ending: str) -> bool:
    if name == ending or name.endswith(f"/{ending}"):
        return True
    parts, last = (PurePosixPath(text.casefold()).parts for text in (name, ending))
    return parts[-len(last) :] == last


def _only(candidates: Iterable[Candidate]) -> Candidate | None:
    distinct = set(candidates)
    if len(distinct) > 1:
        raise LabeltoolError(f"{len(distinct)} photos have this name. Give its folder too.")
    return next(iter(distinct), None)
