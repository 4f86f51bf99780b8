"""Write the labels out, alone or with their photos, in forms that import back to the same labels."""

import hashlib
import io
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from labeltool.errors import BadPhotoError, LabeltoolError
from labeltool.profiles import Profile
from labeltool.records import Photo, Progress, Role, Specimen, unheard
from labeltool.store import audit, intake, measured, photos
from labeltool.store.files import draft_beside, write_whole, writing_whole
from labeltool.store.workspace import Workspace
from labeltool.vision.stripping import stripped
from labeltool.workflow import rights
from labeltool.workflow.exchange.label_rows import BOXES
from labeltool.workflow.exchange.sources import UNLABELLED
from labeltool.workflow.exchange.tables import write_table
from labeltool.workflow.exchange.value_cells import csv_cell, value_columns
from labeltool.workflow.preparing import in_threads
from labeltool.workflow.values import scales_of

HEADER = ("file", "label", "split", "specimen", "group")
TABLE_NAME = "labels.csv"
SHEET = "labels"

Cells = dict[str, object]
View = tuple[Specimen, Photo]


def export(workspace: Workspace, path: Path, version: str | None = None, progress: Progress = unheard) -> list[str]:
    """By the name's ending: a table, the model, or with none, class folders. Return what had to be left out."""
    suffix = path.suffix.casefold()
    if version and suffix != ".onnx":
        raise LabeltoolError("Only a model has a version. Give a name that ends in .onnx.")
    if suffix == ".onnx":
        from labeltool.workflow.exchange.export_model import export_model

        export_model(workspace, path, version)
    elif suffix in (".csv", ".xlsx"):
        export_labels(workspace, path, progress)
    elif suffix[1:].isalpha() and not path.is_dir():
        raise LabeltoolError(f"Give a name that ends in .csv, .xlsx or .onnx, or a folder's name, not {path.name}.")
    else:
        return export_folders(workspace, path, progress)
    return []


def export_labels(workspace: Workspace, path: Path, progress: Progress = unheard) -> None:
    """An earlier export may be replaced, but never a table that someone else made."""
    if path.exists() and path.stat().st_size and not is_ours(path):
        raise LabeltoolError(f"{path} is not an earlier export, so it was left alone. Give another name.")
    with writing_whole(path) as file:
        _write_labels(workspace, path.suffix.casefold(), file, progress)


def label_table(workspace: Workspace, suffix: str = ".csv") -> bytes:
    file = io.BytesIO()
    _write_labels(workspace, suffix, file, unheard)
    return file.getvalue()


def is_ours(path: Path) -> bool:
    if path.suffix.casefold() == ".xlsx":
        from labeltool.workflow.exchange.workbooks import is_as_written

        return is_as_written(path)
    with path.open("rb") as file:
        first = file.readline(10_000).strip()
    return ",".join(HEADER).encode() in first and first.endswith((b",sha256", b",sha256,boxes"))


def export_folders(workspace: Workspace, folder: Path, progress: Progress = unheard) -> list[str]:
    """A folder a label, and their table. It appears whole. Return the photos that could not be read."""
    rights.require(workspace, Role.TECHNICIAN)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise LabeltoolError(f"{folder} is not an empty folder, so it was left alone. Give a new name.")
    folder.mkdir(parents=True, exist_ok=True)
    draft, problems = draft_beside(folder / TABLE_NAME), list[str]()
    try:
        draft.mkdir()
        with writing_whole(draft / TABLE_NAME) as file:
            _write_csv(workspace, _copied(workspace, draft, problems, progress), file)
        for made in sorted(draft.iterdir(), key=Path.is_file):
            made.rename(folder / made.name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    audit.note(workspace, "exported", f"Photos and labels, to {folder.resolve()}")
    return problems


def header_of(workspace: Workspace) -> list[str]:
    """Only a pad that some label gives a value has a column for it."""
    pads = [pad.name for pad in workspace.profile.pads if pad.levels]
    scales, in_use = scales_of(workspace.profile), measured.pads_with_values(workspace) if pads else set()
    pads += [column for column, pad in value_columns(workspace.profile).items() if pad in scales and pad in in_use]
    return [*HEADER, *pads, "person", "labelled_at", "sha256", *(["boxes"] if workspace.profile.kind == "part" else [])]


def label_rows(workspace: Workspace, progress: Progress = unheard) -> Iterator[Cells]:
    """A row a photo. Superseded photos are left out, since they would come back as current ones."""
    profile = workspace.profile
    return (_cells(profile, *view) for page in _views(workspace, progress) for view in page)


def _write_labels(workspace: Workspace, suffix: str, file: IO[bytes], progress: Progress) -> None:
    rights.require(workspace, Role.TECHNICIAN)
    (_write_excel if suffix == ".xlsx" else _write_csv)(workspace, label_rows(workspace, progress), file)


def _write_csv(workspace: Workspace, rows: Iterable[Cells], file: IO[bytes]) -> None:
    """The byte order mark makes Excel read it as UTF-8."""
    header, text = header_of(workspace), io.TextIOWrapper(file, "utf-8-sig", newline="")
    lines = ([csv_cell(cell) if isinstance(cell, float) else cell for cell in map(row.get, header)] for row in rows)
    write_table(header, lines, text)
    text.detach()


def _write_excel(workspace: Workspace, rows: Iterable[Cells], file: IO[bytes]) -> None:
    from labeltool.workflow.exchange.workbooks import write_workbook

    header = header_of(workspace)
    write_workbook(SHEET, header, (map(row.get, header) for row in rows), file)


def _views(workspace: Workspace, progress: Progress) -> Iterator[list[View]]:
    for done, page in intake.current_specimens(workspace):
        progress(done, "Exporting")
        yield [(specimen, photo) for specimen in page for photo in specimen.photos]


def _cells(profile: Profile, specimen: Specimen, photo: Photo) -> Cells:
    """A level that the chart has since lost is left out, since it would not import."""
    cells: Cells = {"file": photo.name, "split": specimen.split, "specimen": specimen.name, "group": specimen.group}
    if label := specimen.label:
        cells |= {pad.name: level.name for pad in profile.pads if (level := pad.level(label.levels.get(pad.name, "")))}
        cells |= {"label": str(label.verdict), "person": label.person, "labelled_at": label.created_at}
        if label.measured:
            cells |= {column: label.measured.get(pad) for column, pad in value_columns(profile).items()}
        if boxes := tuple(mark.box for mark in label.marks if mark.photo_id == photo.id):
            cells["boxes"] = BOXES.dump_json(boxes).decode()
    return cells | {"sha256": photo.sha256}


def _copied(workspace: Workspace, folder: Path, problems: list[str], progress: Progress) -> Iterator[Cells]:
    """Write each photo, and give its row. The workspace remembers each copy, to know it when it comes back."""
    done, total = 0, photos.count(workspace)
    for page in _views(workspace, unheard):
        copies = {}
        for (specimen, photo), copy in zip(page, in_threads(lambda view: _copy(workspace, view[1]), page), strict=True):
            if (done := done + 1) % 10 == 1:
                progress(min(done / total, 1), f"Exporting photo {done:,} of {total:,}")
            if isinstance(copy, BadPhotoError):
                problems.append(f"{photo.name}: {copy}")
                continue
            sha256, file = hashlib.sha256(copy[0]).hexdigest(), _place(folder, specimen, photo, *copy)
            copies[sha256] = photo.id
            yield _cells(workspace.profile, specimen, photo) | {"file": file, "sha256": sha256}
        photos.note_copies(workspace, copies)


def _copy(workspace: Workspace, photo: Photo) -> tuple[bytes, str] | BadPhotoError:
    try:
        return stripped(photos.read_original(workspace, photo))
    except BadPhotoError as error:
        return error


def _place(folder: Path, specimen: Specimen, photo: Photo, data: bytes, suffix: str) -> str:
    """Under its own name as far as every system allows it, with its number if that is taken."""
    label, stem = specimen.label.verdict if specimen.label else UNLABELLED, _safe_stem(photo.name)
    while (folder / (file := f"{label}/{stem}{suffix}")).exists():
        stem += f"-{photo.id}"
    write_whole(folder / file, data, durable=False)
    return file


def _safe_stem(name: str) -> str:
    stem = re.sub(r'[<>:"\\|?*\x00-\x1f]', "_", PurePosixPath(name).stem)[:50].strip(". ") or "photo"
    return re.sub(r"(?i)^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", r"\1_", stem)
