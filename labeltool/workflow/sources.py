"""Find the photo files that someone has pointed at, and what their folders say about them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from labeltool.errors import BadPhotoError
from labeltool.records import Verdict
from labeltool.store.workspace import DATABASE, FOLDERS
from labeltool.vision.decode import MAX_FILE_BYTES, PHOTO_SUFFIXES

CLASS_FOLDERS = {"normal": Verdict.NORMAL, "abnormal": Verdict.ABNORMAL}

Meanings = Mapping[str, Verdict | None]
"""What folders with other names stand for, by lower-case name. None is "not a label"."""


@dataclass(frozen=True)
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
        known = {**meanings, **CLASS_FOLDERS}
        if self.folders and self.folders[-1] not in CLASS_FOLDERS and (said := known.get(self.folders[-1])):
            return {said}
        return {verdict for folder in self.folders if (verdict := known.get(folder))}


@dataclass(frozen=True)
class Found:
    sources: list[Source]
    passed_over: list[str]
    """Files in the folders that are not photos."""

    def notes(self) -> list[str]:
        shown = ", ".join(self.passed_over[:10]) + (", and more" if len(self.passed_over) > 10 else "")
        return [f"Passed over, as not photos: {shown}."] if shown else []


def find_sources(paths: Sequence[Path]) -> Found:
    """A file that is named outright is always tried. In a folder, only those that look like photos are."""
    found = Found([], [])
    for path in paths:
        whole = Path(os.path.abspath(path))  # noqa: PTH100 - `resolve` would swap a link's name for its target's.
        if not path.is_dir():
            found.sources.append(Source(f"{whole.parent.name}/{whole.name}".lstrip("/"), path))
            continue
        for file in _walk(path):
            name = (Path(whole.name) / file.relative_to(path)).as_posix()
            if is_photo_name(name):
                found.sources.append(Source(name, file))
            else:
                found.passed_over.append(name)
    return found


def is_photo_name(name: str) -> bool:
    return PurePosixPath(name).suffix.casefold() in PHOTO_SUFFIXES


def folders_to_ask_about(sources: Sequence[Source]) -> list[str]:
    """Subfolders whose name may be a label that we do not know, such as `positive`. It is never guessed."""
    others = [source for source in sources if source.folders and source.folders[-1] not in CLASS_FOLDERS]
    several = len({source.folders[-1] for source in sources if source.folders}) > 1
    return sorted({source.folders[-1] for source in others if several or len(source.folders) > 1})


def _walk(root: Path) -> Iterator[Path]:
    for folder, subfolders, files in os.walk(root):
        ours = FOLDERS if DATABASE in files else ()
        subfolders[:] = sorted(
            name for name in subfolders if not name.startswith((".", "__MACOSX")) and name not in ours
        )
        yield from (Path(folder, name) for name in sorted(files) if not name.startswith("."))
