"""Take in the photos that a camera writes to a folder. Its files are only ever read."""

import threading
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from labeltool.errors import BadPhotoError, LabeltoolError
from labeltool.records import Actor, Role
from labeltool.store import audit, intake
from labeltool.store.intake import WatchedFile
from labeltool.store.photos import PAGE
from labeltool.store.workspace import FOLDERS, Workspace
from labeltool.vision.stripping import lacks_its_end
from labeltool.workflow import rights
from labeltool.workflow.exchange.import_report import ImportReport
from labeltool.workflow.exchange.importing import import_photos
from labeltool.workflow.exchange.sources import Meanings, Source, photos_in, printable

FOLDER_SETTING = "watched folder"
QUIET_S = 2.0
"""A file must be unchanged for this long, and decode to its end, before it is taken."""
UNFINISHED = "The file is not completely written. It will be added once it is."

_threads: dict[Path, threading.Thread] = {}
_troubles: dict[Path, str] = {}


class _Sighting(NamedTuple):
    state: str
    since: float


class Watcher:
    """It polls, because network shares and memory cards send no events."""

    def __init__(self, workspace: Workspace, folder: Path, meanings: Meanings | None = None) -> None:
        self.folder, self._workspace, self._meanings = folder.absolute(), workspace, meanings
        self._waiting: dict[str, _Sighting] = {}
        self._scan_s = 0.0

    def look(self) -> Iterator[ImportReport]:
        """Take each file that has been quiet since an earlier look. A refused one is tried again if it changes."""
        _check_folder(self._workspace, self.folder)
        began, earlier = time.monotonic(), self._waiting
        changed, self._waiting = list(self._changed()), {}
        self._scan_s = time.monotonic() - began
        for source, state in changed:
            seen = earlier.get(_key(source))
            if seen is None or seen.state != state:
                self._waiting[_key(source)] = _Sighting(state, time.monotonic())
            elif began - seen.since < QUIET_S:
                self._waiting[_key(source)] = seen
            elif report := self._take(source, state):
                yield report

    def rest(self) -> None:
        """Looking through a very large folder takes no more than a tenth of the time."""
        time.sleep(max(QUIET_S / 2, 10 * self._scan_s))

    def _changed(self) -> Iterator[tuple[Source, str]]:
        sources = photos_in(self.folder)
        while page := list(islice(sources, PAGE)):
            taken = intake.watched_states(self._workspace, map(_key, page))
            yield from ((one, state) for one in page if (state := _state(one)) and state != taken.get(_key(one)))

    def _take(self, source: Source, state: str) -> ImportReport | None:
        try:
            data = source.read()
        except BadPhotoError as error:
            # Windows locks a file that is being written, so this one is tried again even if it does not change.
            return self._noted(source, "", ImportReport(problems=[f"{source.name}: {error}"]))
        if _state(source) != state:
            return None
        if lacks_its_end(data):
            return self._noted(source, state, ImportReport(problems=[f"{source.name}: {UNFINISHED}"]))
        whole = Source(source.name, data)
        return self._noted(source, state, import_photos(self._workspace, [whole], meanings=self._meanings))

    def _noted(self, source: Source, state: str, report: ImportReport) -> ImportReport:
        problem = report.problems[0].removeprefix(f"{source.name}: ") if report.problems else None
        intake.note_watched(self._workspace, _key(source), state, problem)
        return report


def watch(workspace: Workspace, folder: Path, meanings: Meanings | None = None) -> Iterator[ImportReport]:
    """A report a file, for ever."""
    watcher = Watcher(workspace, folder, meanings)
    while True:
        yield from watcher.look()
        watcher.rest()


def folder_of(workspace: Workspace) -> Path | None:
    return Path(said) if (said := workspace.setting(FOLDER_SETTING)) else None


def choose(workspace: Workspace, folder: Path | None) -> None:
    """The app watches it from now on, also after a restart. None stops that."""
    rights.require(workspace, Role.ADMINISTRATOR)
    if folder:
        _check_folder(workspace, folder)
    with workspace.db.writing():
        workspace.set_setting(FOLDER_SETTING, str(folder.absolute()) if folder else "")
        audit.note(workspace, "changed the watched folder", str(folder or "None"))
    start(workspace)


def start(workspace: Workspace) -> None:
    """Follow the chosen folder in a thread of this process, unless one already does."""
    thread = threading.Thread(target=_follow, args=[workspace.acting_as(Actor("watched folder"))], daemon=True)
    if _threads.setdefault(workspace.folder, thread) is thread:
        thread.start()


def latest(workspace: Workspace) -> list[WatchedFile]:
    """The files that were last taken or refused, newest first."""
    return intake.latest_watched(workspace, 10)


def trouble(workspace: Workspace) -> str | None:
    """Why the last look at the folder failed."""
    return _troubles.get(workspace.folder)


def _follow(workspace: Workspace) -> None:
    watcher = None
    while Workspace.exists(workspace.folder):
        try:
            watcher = _look_once(workspace, watcher)
            _troubles.pop(workspace.folder, None)
        except (LabeltoolError, OSError) as error:  # A share that is away, or a full disk, may be back soon.
            _troubles[workspace.folder] = str(error)
        watcher.rest() if watcher else time.sleep(QUIET_S / 2)


def _look_once(workspace: Workspace, watcher: Watcher | None) -> Watcher | None:
    if (folder := folder_of(workspace)) is None:
        return None
    watcher = watcher if watcher and watcher.folder == folder else Watcher(workspace, folder)
    for _ in watcher.look():
        if folder_of(workspace) != folder:
            break
    return watcher


def _check_folder(workspace: Workspace, folder: Path) -> None:
    if not folder.is_dir():
        raise LabeltoolError(f"There is no folder {folder}. Check the spelling, and that its disk is connected.")
    if any(folder.resolve().is_relative_to(workspace.folder / name) for name in FOLDERS):
        raise LabeltoolError(f"{folder} is among the workspace's own files. Choose the camera's folder.")


def _key(source: Source) -> str:
    return printable(str(source.content))


def _state(source: Source) -> str | None:
    """None for a file that has gone, or that has nothing in it yet."""
    try:
        stat = Path(str(source.content)).stat()
    except OSError:
        return None
    return f"{stat.st_size} {stat.st_mtime_ns}" if stat.st_size else None
