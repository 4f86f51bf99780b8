"""Find the photo files that someone has pointed at, and what their folders say about them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from labeltool.errors import BadPhotoError, LabeltoolError
from labeltool.records import Verdict
from labeltool.store.workspace import DATABASE, FOLDERS
from labeltool.vision.decode import MAX_FILE_BYTES, PHOTO_SUFFIXES

CLASS_FOLDERS = {"normal": Verdict.NORMAL, "abnormal": Verdict.ABNORMAL}
UNLABELLED = "unlabelled"
_OWN_FOLDERS = {**CLASS_FOLDERS, "unreadable": Verdict.UNREADABLE, UNLABELLED: None}
"""Those that an export writes."""

Meanings = Mapping[str, Verdict | None]
"""What folders with other names stand for, by lower-case name. None is "not a label"."""


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    """With forward slashes, from the folder that was chosen: `batch/normal/1.jpg`."""
    content: Path | bytes = field(repr=False)

    @property
    def folders(self) -> list[str]:
        return [part.strip().casefold() for part in PurePosixPath(self.name).parts[:-1]]

    def read(self) -> bytes:
        if isinstance(self.content, bytes):
            return self.content
        try:
            if self.content.stat().st_size > MAX_FILE_BYTES:
                raise BadPhotoError(f"The file is larger than {MAX_FILE_BYTES // 10**6} MB. Save a smaller copy.")
            return self.content.read_bytes()
        except OSError as error:
            raise BadPhotoError(f"Cannot read it: {error.strerror}.") from error

    def folder_verdicts(self, meanings: Meanings) -> set[Verdict]:
        """What someone said of the photo's own folder comes first. Otherwise all the folders above it have a say."""
        known = {**_OWN_FOLDERS, **meanings, **CLASS_FOLDERS}
        if self.folders and self.folders[-1] not in CLASS_FOLDERS and (said := meanings.get(self.folders[-1])):
            return {said}
        return {verdict for folder in self.folders if (verdict := known.get(folder))}


@dataclass(frozen=True)
class Found:
    sources: list[Source]
    passed_over: list[str]
    """Files in the folders that are not photos."""

    def notes(self, table_name: str | None = None) -> list[str]:
        names = [name for name in self.passed_over if PurePosixPath(name).name != table_name]
        shown = ", ".join(names[:10]) + (", and more" if len(names) > 10 else "")
        return [f"Passed over, as not photos: {shown}."] if shown else []


def find_sources(paths: Sequence[Path]) -> Found:
    """A file that is named outright is always tried. In a folder, only those that look like photos are."""
    found = Found([], [])
    for path in paths:
        if not path.is_dir():
            whole = _whole(path)
            found.sources.append(Source(printable(f"{whole.parent.name}/{whole.name}".lstrip("/")), path))
            continue
        for file in _walk(path):
            if is_photo_name(file.name):
                found.sources.append(file)
            else:
                found.passed_over.append(file.name)
    return found


def photos_in(folder: Path) -> Iterator[Source]:
    return (file for file in _walk(folder) if is_photo_name(file.name))


def printable(name: str) -> str:
    """A file name from an old archive may hold bytes that are not text, which the database would refuse."""
    return name.encode(errors="backslashreplace").decode()


def meanings_of(answers: Mapping[str, str | None]) -> Meanings:
    for name, answer in answers.items():
        if answer not in (*CLASS_FOLDERS, "none", None):
            raise LabeltoolError(f"The folder name {name} can mean normal, abnormal or none, but not {answer}.")
    return {name.strip().casefold(): CLASS_FOLDERS.get(answer or "") for name, answer in answers.items()}


def is_photo_name(name: str) -> bool:
    return name.casefold().endswith(tuple(PHOTO_SUFFIXES))


def folders_to_ask_about(sources: Sequence[Source]) -> list[str]:
    """Subfolders whose name may be a label that we do not know, such as `positive`. It is never guessed."""
    others = [source for source in sources if source.folders and source.folders[-1] not in _OWN_FOLDERS]
    several = len({source.folders[-1] for source in sources if source.folders}) > 1
    return sorted({source.folders[-1] for source in others if several or len(source.folders) > 1})


def _whole(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - `resolve` would swap a link's name for its target's.


def _walk(root: Path) -> Iterator[Source]:
    for folder, subfolders, files in os.walk(root):
        ours = FOLDERS if DATABASE in files else ()
        subfolders[:] = sorted(
            name for name in subfolders if not name.startswith((".", "__MACOSX")) and name not in ours
        )
        here = Path(folder)
        above = (_whole(root).name, *here.relative_to(root).parts)
        for name in sorted(files):
            if not name.startswith("."):
                yield Source(printable("/".join((*above, name)).lstrip("/")), here / name)
