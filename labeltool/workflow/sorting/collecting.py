"""Bring the rig's results into the workspace, each exactly once, and keep its settings up to date."""

import base64
import logging
import threading
from collections.abc import Sequence

from labeltool.errors import BadPhotoError, LabeltoolError, RigError, in_words
from labeltool.line_records import Bin, Part, Settings, Timing
from labeltool.records import Capture, Photo, Verdict
from labeltool.rig.client import RigClient
from labeltool.rig.messages import Parcel, Status
from labeltool.store import arrivals, parts, photos, readings, referrals
from labeltool.store.arrivals import Filing
from labeltool.store.photos import Original
from labeltool.store.workspace import Workspace
from labeltool.workflow import background
from labeltool.workflow.lab import capture

TIMING_SETTING = "line timing"
GOOD_PHOTOS_BYTES = 2 * 10**9
"""The most that the photos of good parts ever take up in a workspace."""
KEEP_ONE_IN = 20
PAUSE_S = 0.5

logger = logging.getLogger(__name__)


def keep_collecting(workspace: Workspace, stopped: threading.Event) -> None:
    """For a thread of the app, until `stopped` is set. Whatever fails is tried again, since the rig still has it."""
    complaint = None
    while not stopped.wait(PAUSE_S):
        try:
            collect(workspace)
            complaint = None
        except RigError:
            continue  # The Rig page says so.
        except Exception as error:
            if complaint != (complaint := in_words(error)):
                foreseen = isinstance(error, LabeltoolError | OSError)
                logger.warning("The rig's results wait in its outbox. %s", complaint, exc_info=not foreseen)


def collect(workspace: Workspace) -> None:
    """A part is acknowledged only once it is stored, and is stored only once."""
    rig = RigClient(workspace.rig)
    status = rig.status()
    try:
        send_settings(workspace, rig, status)
    finally:  # A rig with a full disk cannot keep new settings, and only collecting makes room.
        _empty_outbox(workspace, rig, status)


def _empty_outbox(workspace: Workspace, rig: RigClient, status: Status) -> None:
    for parcel in rig.parcels() if status.line.waiting else ():
        _store(workspace, rig, parcel)
        rig.acknowledge_part(parcel.part)
    if status.waiting:
        capture.collect(workspace, rig)


def timing_of(workspace: Workspace) -> Timing:
    return Timing.model_validate_json(workspace.setting(TIMING_SETTING) or "{}")


def settings_of(workspace: Workspace) -> Settings:
    """Good parts are sampled half as often each time that the room for their photos halves."""
    room = max(GOOD_PHOTOS_BYTES - parts.photo_bytes(workspace, Bin.GOOD), 1)
    keep_one_in = KEEP_ONE_IN << (GOOD_PHOTOS_BYTES // room).bit_length() - 1
    return Settings(profile=workspace.profile, timing=timing_of(workspace), keep_one_in=keep_one_in)


def send_settings(workspace: Workspace, rig: RigClient, status: Status) -> None:
    if status.settings != (settings := settings_of(workspace)).digest:
        rig.configure(settings)


def _store(workspace: Workspace, rig: RigClient, parcel: Parcel) -> None:
    part = parcel.part
    views = [view for number in range(parcel.photos) if (view := rig.view(part, number))]
    size = sum(map(len, views))
    if part.bin == Bin.GOOD and parts.photo_bytes(workspace, Bin.GOOD) + size > GOOD_PHOTOS_BYTES:
        views, size = [], 0
    originals = _keep(workspace, views)
    with workspace.db.writing():
        if parts.has(workspace, part):
            return
        filed = [_file(workspace, part, view, original) for view, original in enumerate(originals)]
        parts.add(workspace, part, filed, base64.b64decode(parcel.preview or ""), size)
        if filed and part.bin == Bin.REVIEW:
            why = f"the line sent part {part.number} to the belt's end. {part.why}".removesuffix(".")
            referrals.refer(workspace, filed[_most_doubtful(part)], "review", why)
    if filed:
        background.note_new_photos(workspace)


def _keep(workspace: Workspace, views: Sequence[bytes]) -> list[Original]:
    try:
        return [photos.keep_original(workspace, view) for view in views]
    except BadPhotoError as error:
        logger.warning("A part is stored without its photos. %s", error)
        return []


def _file(workspace: Workspace, part: Part, view: int, original: Original) -> Photo:
    # A folder or a video that stands in for the camera comes round again.
    if known := photos.with_hash(workspace, original.sha256):
        return known
    specimen = f"part-{part.number}-{part.uid[:8]}"
    name = f"{specimen}-{view + 1}{original.info.suffix}"
    # The model's verdict chose which parts have photos, so they would bias the test set.
    photo, _ = arrivals.add_photo(workspace, original, Filing(name, specimen, split="train"))
    reading = part.readings[view] if part.readings else None
    taken = Capture(uid=f"{part.uid}-{view}", name=name, captured_at=part.at, reading=reading)
    readings.add_capture(workspace, photo, taken, sorted_to=part.bin)
    return photo


def _most_doubtful(part: Part) -> int:
    doubts = [(reading.verdict != Verdict.NORMAL, reading.score) for reading in part.readings]
    return doubts.index(max(doubts)) if doubts else 0
