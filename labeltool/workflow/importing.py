"""Bring photos and their labels in. Good files go in, bad ones are listed, and repeating it changes nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from labeltool.errors import BadPhotoError, LabeltoolError
from labeltool.records import Answer, Photo, Progress, Role, Specimen, Verdict, unheard
from labeltool.store import arrivals, labels, photos, specimens
from labeltool.store.arrivals import Filing
from labeltool.store.photos import Original
from labeltool.store.workspace import Workspace
from labeltool.workflow import background, rights
from labeltool.workflow.levels import verdict_from_levels
from labeltool.workflow.matching import Matcher, TableFile
from labeltool.workflow.preparing import in_threads
from labeltool.workflow.sources import Meanings, Source
from labeltool.workflow.tables import MAX_TABLE_BYTES, Row, read_label_table

BATCH = 100
"""Rows a transaction: few enough that someone who is labelling meanwhile never notices the wait."""


@dataclass
class ImportReport:
    new_photos: int = 0
    known_photos: int = 0
    new_labels: int = 0
    problems: list[str] = field(default_factory=list)
    """What did not go in, and why."""
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        known = f" {_count(self.known_photos, 'photo')} already here." if self.known_photos else ""
        return f"Added {_count(self.new_photos, 'photo')} and {_count(self.new_labels, 'label')}.{known}"

    @property
    def apology(self) -> str:
        return f"{_count(len(self.problems), 'problem')}, as listed. Everything else went in."


@dataclass
class Entry:
    """One file or table row, on its way in."""

    target: Source | Photo
    place: str
    """How to name it in a message."""
    row: Row | None = None
    verdicts: set[Verdict] = field(default_factory=set)
    """All that its row and its folders say."""
    photo: Photo | None = None

    @property
    def filing(self) -> Filing:
        row = self.row
        return Filing(row.file, row.specimen, row.group, row.split) if row else Filing(self.target.name)


def open_table(path: Path) -> TableFile:
    with path.open("rb") as file:
        return TableFile(path.name, file.read(MAX_TABLE_BYTES + 1), path.parent)


def import_photos(
    workspace: Workspace,
    sources: Sequence[Source],
    table: TableFile | None = None,
    *,
    meanings: Meanings | None = None,
    progress: Progress = unheard,
) -> ImportReport:
    rights.require(workspace, Role.TECHNICIAN)
    report = ImportReport()
    entries = list(_table_entries(workspace, sources, table, report)) if table else []
    named = {entry.target for entry in entries}
    entries += [Entry(source, source.name) for source in sources if source not in named]
    pointed_at = set(sources)
    for entry in entries:
        if isinstance(entry.target, Source) and entry.target in pointed_at:
            entry.verdicts |= entry.target.folder_verdicts(meanings or {})
    for start in range(0, len(entries), BATCH):
        progress(start / len(entries), f"Adding photo {start + 1} of {len(entries)}")
        _add_photos(workspace, entries[start : start + BATCH], report)
    _add_labels(workspace, entries, report)
    if report.new_photos or report.new_labels:
        background.note_new_photos(workspace)
    return report


def _table_entries(
    workspace: Workspace, sources: Sequence[Source], table: TableFile, report: ImportReport
) -> Iterator[Entry]:
    read = read_label_table(table.data, table.name, workspace.profile)
    report.problems += read.problems
    matcher = Matcher(workspace, sources, read.rows, table.folder)
    for row in read.rows:
        place = f"{table.name} row {row.line}, {row.file}"
        try:
            yield Entry(matcher.match(row), place, row, {row.verdict} if row.verdict else set())
        except LabeltoolError as error:
            report.problems.append(f"{place}: {error}")


def _add_photos(workspace: Workspace, entries: Sequence[Entry], report: ImportReport) -> None:
    def keep(entry: Entry) -> Original | Photo | BadPhotoError:
        if isinstance(entry.target, Photo):
            return entry.target
        try:
            return photos.keep_original(
                workspace, entry.target.read(), expected=entry.row.sha256 if entry.row else None
            )
        except BadPhotoError as error:
            return error

    kept = list(in_threads(keep, entries))
    with workspace.db.writing():
        for entry, found in zip(entries, kept, strict=True):
            try:
                if isinstance(found, BadPhotoError):
                    raise found
                entry.photo, is_new = arrivals.add_photo(workspace, found, entry.filing)
                report.new_photos += is_new
                report.known_photos += not is_new
            except BadPhotoError as error:
                report.problems.append(f"{entry.place}: {error}")


def _add_labels(workspace: Workspace, entries: Sequence[Entry], report: ImportReport) -> None:
    by_specimen = defaultdict(list)
    for entry in entries:
        if entry.photo and (entry.verdicts or entry.row):
            # Asked again, since a later row may have moved the photo to another specimen.
            by_specimen[photos.get(workspace, entry.photo.id).specimen_id].append(entry)
    ids, misplaced = list(by_specimen), 0
    for start in range(0, len(ids), BATCH):
        with workspace.db.writing():
            for specimen in specimens.load(workspace, ids[start : start + BATCH]):
                own = by_specimen[specimen.id]
                _add_label(workspace, specimen, own, report)
                misplaced += sum(bool(entry.row and entry.row.split not in (None, specimen.split)) for entry in own)
    if misplaced:
        report.notes.append(
            f"The split column was not followed for {_count(misplaced, 'photo')}: a photo's side is fixed when it "
            "first arrives, and one specimen, group or picture is never on both sides."
        )


def _add_label(workspace: Workspace, specimen: Specimen, entries: list[Entry], report: ImportReport) -> None:
    speaking = [entry for entry in entries if entry.verdicts]
    if workspace.profile.kind == "part":
        speaking = _bad_views(speaking) or speaking
    verdicts = set().union(*(entry.verdicts for entry in speaking))
    if len(verdicts) > 1:
        places = "; ".join(entry.place for entry in speaking)
        report.problems.append(
            f"{places}: Its rows or folders say both {' and '.join(sorted(verdicts))}, so it got no label."
        )
    if len(verdicts) != 1:
        return
    if len(specimen.photos) > 1:
        judged = {entry.photo.id for entry in speaking if entry.photo}
        labels.set_unseen(workspace, [photo for photo in specimen.photos if photo.id in judged], unseen=False)
    entry = max(speaking, key=lambda entry: len(entry.row.levels) if entry.row else 0)
    assert entry.photo is not None
    levels = entry.row.levels if entry.row else {}
    answer = Answer(
        photo_id=entry.photo.id, person=workspace.actor.name, source="import", verdict=verdicts.pop(), levels=levels
    )
    if _is_news(workspace, specimen, answer):
        labels.add(workspace, answer)
        report.new_labels += 1
        if answer.verdict == Verdict.NORMAL and verdict_from_levels(workspace.profile, levels) == Verdict.ABNORMAL:
            report.notes.append(
                f"{entry.place}: Labelled normal, though a level is outside the normal range. Check it."
            )
        if specimen.label and specimen.label.source == "review":
            report.notes.append(f"{entry.place}: A reviewer called this {specimen.label.verdict}, and that stands.")


def _bad_views(entries: list[Entry]) -> list[Entry]:
    """One bad view makes a part abnormal. All that is said of those views still has to agree."""
    bad = {entry.photo for entry in entries if Verdict.ABNORMAL in entry.verdicts}
    return [entry for entry in entries if entry.photo in bad]


def _is_news(workspace: Workspace, specimen: Specimen, answer: Answer) -> bool:
    """An old table must not undo a correction that was made since it was last imported."""
    imported = [label for label in labels.history(workspace, specimen.id) if label.source == "import"]
    return not any(
        label and label.verdict == answer.verdict and answer.levels.items() <= label.levels.items()
        for label in (specimen.label, *imported[-1:])
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
