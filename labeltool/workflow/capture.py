"""Take photos with the rig and bring them into the workspace."""

from labeltool.errors import LabeltoolError
from labeltool.records import Reading, Record
from labeltool.rig.client import RigClient
from labeltool.rig.messages import Frame, Status
from labeltool.store import arrivals, photos, readings, specimens
from labeltool.store.arrivals import Filing
from labeltool.store.workspace import Workspace
from labeltool.workflow import background
from labeltool.workflow.cards import Card, make_card
from labeltool.workflow.push import supply


class LiveView(Record):
    status: Status
    frame: Frame


class Captured(Record):
    uid: str
    card: Card
    version: str | None
    """The version that gave the rig's verdict. On a test photo the card leaves that verdict out."""


def live_view(workspace: Workspace) -> LiveView:
    rig = RigClient(workspace.rig)
    status = supply(workspace, rig, wait=False)
    if status.waiting:
        collect(workspace, rig)
    return LiveView(status=status, frame=rig.frame())


def capture(workspace: Workspace) -> Captured:
    rig = RigClient(workspace.rig)
    supply(workspace, rig, wait=True)
    taken = rig.capture()
    collect(workspace, rig)
    photo = readings.photo_of_capture(workspace, taken.uid)
    specimen = specimens.get(workspace, photo.specimen_id)
    shown = {photo.id: taken.reading} if taken.reading and specimen.split == "train" else {}
    card = make_card(workspace, specimen, shown, first=photo)
    return Captured(uid=taken.uid, card=card, version=taken.reading.version if taken.reading else None)


def reveal(workspace: Workspace, uid: str) -> Reading | None:
    """The rig's verdict on a test photo, once a person has given theirs."""
    specimen = specimens.get(workspace, readings.photo_of_capture(workspace, uid).specimen_id)
    if specimen.label is None:
        raise LabeltoolError("This is a test photo. Read it yourself first.")
    return next(taken.reading for taken in readings.captures_of(workspace, specimen.id) if taken.uid == uid)


def collect(workspace: Workspace, rig: RigClient) -> None:
    """Empty the rig's outbox. A capture is acknowledged only once it is stored, and is stored only once."""
    for taken in rig.waiting():
        if data := rig.photo(taken):
            original = photos.keep_original(workspace, data)
            with workspace.db.writing():
                photo, _ = arrivals.add_photo(workspace, original, Filing(taken.name))
                readings.add_capture(workspace, photo, taken)
            rig.acknowledge(taken)
            background.note_new_photos(workspace)
