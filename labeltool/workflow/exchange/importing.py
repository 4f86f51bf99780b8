"""Bring photos and their labels in. Good files go in, bad ones are listed, and repeating it changes nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from labeltool.errors import BadPhotoError, LabeltoolError
from labeltool.records import Photo, Progress, Role, Verdict, fold, staged, unheard
from labeltool.store import arrivals, audit, intake, photos, readings, specimens
from labeltool.store.arrivals import Filing
from labeltool.store.intake import Home
from labeltool.store.photos import PAGE, Original
from labeltool.store.workspace import Workspace
from labeltool.workflow import background, rights
from labeltool.workflow.exchange import export
from labeltool.workflow.exchange.import_labels import Claim, add_labels, place_of
from labeltool.workflow.exchange.import_report import ImportReport, counted
from labeltool.workflow.exchange.label_rows import Row
from labeltool.workflow.exchange.label_tables import TABLE_SUFFIXES, read_label_table
from labeltool.workflow.exchange.matching import Matcher, TableFile
from labeltool.workflow.exchange.sources import Meanings, Source
from labeltool.workflow.exchange.tables import MAX_TABLE_BYTES
from labeltool.workflow.preparing import THREADS, in_threads

BATCH = 100
"""Files a transaction: few enough that someone who is labelling meanwhile never notices the wait."""

Entry = tuple[Source | Photo, Row]
"""A file or a stored photo, with its row. A file that no table names has a row with only its name."""
Kept = Original | Photo | BadPhotoError


def open_table(path: Path) -> TableFile:
    with path.open("rb") as file:
        return TableFile(path.name, file.read(MAX_TABLE_BYTES + 1), path.parent)


def table_for(paths: Sequence[Path], named: Path | None) -> TableFile | None:
    """The table that was named or else, for exported class folders, their own: it knows more than their names do."""
    if tables := [
        path for path in paths if path.suffix.casefold() in set(TABLE_SUFFIXES) - {".txt"} and path.is_file()
    ]:
        raise LabeltoolError(f"{tables[0]} is a table. Give it as --labels {tables[0]}.")
    own = paths[0] / export.TABLE_NAME if len(paths) == 1 else None
    path = named or (own if own and own.is_file() and export.is_ours(own) else None)
    return open_table(path) if path else None


def import_photos(
    workspace: Workspace,
    sources: Sequence[Source],
    table: TableFile | None = None,
    *,
    meanings: Meanings | None = None,
    known: Verdict | None = None,
    progress: Progress = unheard,
) -> ImportReport:
    """`known` is the label of all the `sources`, as from a scrap bin. It changes no label that a photo already has."""
    rights.require(workspace, Role.TECHNICIAN)
    run = _Import(workspace, set(sources), meanings or {}, known)
    rows = run.read(table, progress) if table else []
    done, total = 0, max(len(rows), len(sources), 1)
    for page in run.pages(sources, rows, table.folder if table else None):
        for entries, kept in run.kept(page):
            progress(0.9 * min(done / total, 1), f"Adding photo {done + 1:,} of {max(total, done + len(entries)):,}")
            run.add(entries, kept)
            done += len(entries)
    add_labels(workspace, run.claims, run.report, staged(progress, 0.9, 1))
    return run.finish(table)


@dataclass
class _Import:
    workspace: Workspace
    pointed_at: set[Source]
    meanings: Meanings
    known: Verdict | None
    report: ImportReport = field(default_factory=ImportReport)
    claims: list[Claim] = field(default_factory=list)
    seen: set[int] = field(default_factory=set)
    misplaced: int = 0
    regrouped: int = 0

    def read(self, table: TableFile, progress: Progress) -> list[Row]:
        progress(0, f"Reading {table.name}")
        read = read_label_table(table.data, table.name, self.workspace.profile)
        self.report.problems += read.problems
        self.report.notes += read.notes
        return read.rows

    def pages(self, sources: Sequence[Source], rows: Sequence[Row], folder: Path | None) -> Iterator[list[Entry]]:
        """The table's rows, then the files that it does not name."""
        matcher, named = Matcher(self.workspace, sources if rows else (), rows, folder), set()
        for start in range(0, len(rows), PAGE):
            entries = list(self._matched(matcher, rows[start : start + PAGE]))
            named |= {target for target, _ in entries if isinstance(target, Source)} & self.pointed_at
            yield entries
        rest = [source for source in sources if source not in named]
        for start in range(0, len(rest), PAGE):
            yield [(source, Row("", source.name, None, {})) for source in rest[start : start + PAGE]]

    def kept(self, page: list[Entry]) -> Iterator[tuple[list[Entry], list[Kept]]]:
        """A batch at a time. The next files are checked and written while one is being added."""
        named = [entry for entry in page if isinstance(entry[0], Source)]
        files = in_threads(self._keep, named, threads=2 * THREADS)  # Some are always waiting for the disk.
        step = BATCH if named else PAGE
        for entries in (page[at : at + step] for at in range(0, len(page), step)):
            yield entries, [next(files) if isinstance(target, Source) else target for target, _ in entries]

    def add(self, entries: list[Entry], kept: list[Kept]) -> None:
        with self.workspace.db.writing():
            homes = intake.homes(self.workspace, (found.id for found in kept if isinstance(found, Photo)))
            filed = [self._file(entry, found, homes) for entry, found in zip(entries, kept, strict=True)]
        sides = [(photo.id, row.split) for photo, (_, row) in zip(filed, entries, strict=True) if photo and row.split]
        homes = intake.homes(self.workspace, (photo_id for photo_id, _ in sides))
        self.misplaced += sum(homes[photo_id].split != side for photo_id, side in sides)

    def finish(self, table: TableFile | None) -> ImportReport:
        if self.misplaced:
            self.report.notes.append(
                f"The split column was not followed for {counted(self.misplaced, 'photo')}: a photo's side is fixed "
                "when it first arrives, and one specimen, group or picture is never on both sides."
            )
        if self.regrouped:
            self.report.notes.append(
                f"The group column gives {counted(self.regrouped, 'photo')} a second group. Each stays in its first, "
                "and the two are now one for testing. To split a group, import into a new workspace."
            )
        if self.report.new_photos or self.report.new_labels:
            audit.note(self.workspace, "imported", self.report.summary + (f" From {table.name}." if table else ""))
            background.note_new_photos(self.workspace)
        return self.report

    def _matched(self, matcher: Matcher, rows: Sequence[Row]) -> Iterator[Entry]:
        matcher.look_up(rows)
        for row in rows:
            try:
                yield matcher.match(row), row
            except LabeltoolError as error:
                self.report.problems.append(f"{place_of(row)}: {error}")

    def _keep(self, entry: Entry) -> Kept:
        source, row = entry
        assert isinstance(source, Source)
        say_so = partial(self.report.notes.append, f"{place_of(row)}: Its stored copy was damaged, and is now mended.")
        try:
            return photos.keep_or_find(self.workspace, source.read(), expected=row.sha256, on_mend=say_so)
        except BadPhotoError as error:
            return error

    def _file(self, entry: Entry, found: Kept, homes: dict[int, Home]) -> Photo | None:
        target, row = entry
        try:
            if isinstance(found, BadPhotoError):
                raise found
            home = homes[found.id] if isinstance(found, Photo) else None
            if home and home.superseded:
                self.report.notes.append(
                    f"{place_of(row)}: A retake has superseded this photo, so it was left as it is."
                )
                return None
            self.regrouped += bool(home and home.group and row.group and fold(row.group) != fold(home.group))
            if isinstance(target, Photo) and home and _says_nothing_new(row, home):
                photo, is_new = target, False
            else:
                _keep_off_captures(self.workspace, row, home)
                name = target.name if row.upload_name else row.file
                photo, is_new = arrivals.add_photo(
                    self.workspace, found, Filing(name, row.specimen, row.group, row.split)
                )
        except BadPhotoError as error:
            self.report.problems.append(f"{place_of(row)}: {error}")
            return None
        self._note(entry, photo, is_new=is_new)
        return photo

    def _note(self, entry: Entry, photo: Photo, *, is_new: bool) -> None:
        target, row = entry
        self.report.new_photos += is_new
        self.report.known_photos += not is_new and photo.id not in self.seen
        self.seen.add(photo.id)
        if row.verdict or row.measured:
            self.claims.append(Claim(photo.id, row.verdict, row))
        if isinstance(target, Source) and target in self.pointed_at:
            self.claims += [Claim(photo.id, verdict, row) for verdict in target.folder_verdicts(self.meanings)]
            if self.known:
                self._claim_known(photo, row, self.known)

    def _claim_known(self, photo: Photo, row: Row, known: Verdict) -> None:
        label = specimens.get(self.workspace, photo.specimen_id).label
        if label and label.verdict != known:
            self.report.problems.append(
                f"{place_of(row)}: {label.person} called this {label.verdict}, and that stands. Correct it in Review."
            )
        else:
            self.claims.append(Claim(photo.id, known, row))


def _keep_off_captures(workspace: Workspace, row: Row, home: Home | None) -> None:
    """A stray photo would bring its label on to that specimen's record."""
    named = row.specimen and arrivals.with_name(workspace, row.specimen)
    if named and named != (home and home.specimen_id) and readings.captures_of(workspace, named):
        raise BadPhotoError(f"Specimen {row.specimen} was captured on the rig. Give this photo another ID, or none.")


def _says_nothing_new(row: Row, home: Home) -> bool:
    return row.specimen in (None, home.name) and row.group in (None, home.group)
