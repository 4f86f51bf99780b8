"""Take photos with the rig and bring them into the workspace."""

from labeltool.errors import BadPhotoError, LabeltoolError, RigError, in_words
from labeltool.records import Actor, Capture, Photo, Reading, Record, Role
from labeltool.rig.client import RigClient
from labeltool.rig.messages import Frame, Order, Status
from labeltool.store import arrivals, audit, controls, photos, readings, referrals, results, rules, specimens, tickets
from labeltool.store.arrivals import Filing
from labeltool.store.controls import Control
from labeltool.store.photos import Original
from labeltool.store.tickets import Ticket
from labeltool.store.workspace import Workspace
from labeltool.workflow import background, rights
from labeltool.workflow.cards import Card, make_card
from labeltool.workflow.lab import bench, lots
from labeltool.workflow.push import supply

SAME_PICTURE = "The camera gave the very same picture as before, so it was not filed. Check the camera, and scan again."


class LiveView(Record):
    status: Status
    frame: Frame


class Captured(Record):
    uid: str | None
    """Of the capture. None for an imported photo."""
    card: Card
    version: str | None
    """The version that gave the rig's verdict. On a blind photo the card leaves that verdict out."""
    flag: str | None
    """Says so if the photo was early or late."""


def live_view(workspace: Workspace) -> LiveView:
    rig = RigClient(workspace.rig)
    status = supply(workspace, rig, wait=False)
    if status.waiting:
        _collect_or_reassure(workspace, rig, "A photo")
    return LiveView(status=status, frame=rig.frame())


def capture(workspace: Workspace, slot: str | None = None, *, scrap: bool = False) -> Captured | Control:
    """`slot` is the uid of what was scanned into the slot. With none, the photo is filed with no ID."""
    rights.require(workspace, Role.TECHNICIAN)
    rig = RigClient(workspace.rig)
    supply(workspace, rig, wait=True)
    ticket = bench.take_ticket(workspace, slot).model_copy(update={"scrap": scrap})
    chart = lots.chart_for_rig(workspace, lots.lot_for(workspace, ticket))
    try:
        taken = rig.capture(Order(ticket=ticket.model_dump_json(exclude_none=True), chart=chart))
    except RigError as error:
        raise RigError(f"{error} Then scan {ticket.name} again." if ticket.name else str(error)) from error
    _collect_or_reassure(workspace, rig, f"The photo of {ticket.name}" if ticket.name else "The photo")
    return controls.with_uid(workspace, taken.uid) or _just_captured(workspace, taken)


def reopen(workspace: Workspace, specimen_id: int) -> Captured | None:
    """An unresolved specimen as it was when just captured, to be confirmed or retaken. None for any other."""
    result = results.get(workspace, specimen_id)
    if result is None or result.resolved:
        return None
    return _captured(workspace, specimens.get(workspace, specimen_id).photos[-1])


def reveal(workspace: Workspace, uid: str) -> Reading | None:
    """The rig's verdict on a blind photo, once a person has given theirs."""
    specimen = specimens.get(workspace, readings.photo_of_capture(workspace, uid).specimen_id)
    if specimen.label is None or results.is_blind(workspace, specimen.id):
        raise LabeltoolError("This photo is read blind. Read it yourself first.")
    return next(taken.reading for taken in readings.captures_of(workspace, specimen.id) if taken.uid == uid)


def collect(workspace: Workspace, rig: RigClient) -> None:
    """Empty the rig's outbox. A capture is acknowledged only once it is stored, and is stored only once."""
    for taken in rig.waiting():
        if data := rig.photo(taken):
            store(workspace, taken, data)
            rig.acknowledge(taken)
            background.note_new_photos(workspace)


def store(workspace: Workspace, taken: Capture, data: bytes) -> None:
    """Only its ticket says where it goes, whatever has been scanned since and whoever collects it."""
    ticket = tickets.ticket_of(taken)
    try:
        original = photos.keep_original(workspace, data)
        with workspace.db.writing():
            if readings.has_capture(workspace, taken.uid) or controls.with_uid(workspace, taken.uid):
                return
            if ticket.control:
                controls.add(workspace, original, taken, ticket, lots.control_fault(ticket, taken.reading))
            else:
                _store_specimen(workspace, original, taken, ticket)
            tickets.end_timer(workspace, ticket)
    except BadPhotoError as error:  # Left in the outbox, it would hold up every capture after it.
        audit.note(_as_operator(workspace, ticket), "could not file a photo", f"{ticket.name or taken.name}: {error}")


def _collect_or_reassure(workspace: Workspace, rig: RigClient, photo: str) -> None:
    """Told only of the fault, a person would take the photo again, and that one would have no ID."""
    try:
        collect(workspace, rig)
    except (LabeltoolError, OSError) as error:
        raise LabeltoolError(
            f"{photo} was taken and is kept. Do not take it again: it is filed by itself once the fault is mended, "
            f"and then waits in Records. The fault: {in_words(error)}"
        ) from error


def _store_specimen(workspace: Workspace, original: Original, taken: Capture, ticket: Ticket) -> None:
    photo = _file(workspace, original, taken, ticket)
    readings.add_capture(workspace, photo, taken)
    if flag := _flag(ticket):
        referrals.refer(workspace, photo, "review", f"it was {flag.lower()}")


def _file(workspace: Workspace, original: Original, taken: Capture, ticket: Ticket) -> Photo:
    """An ID that was taken while this photo waited in the outbox makes it a retake too."""
    namesake = arrivals.with_name(workspace, ticket.name)
    earlier = arrivals.newest_take(workspace, ticket.retakes) if ticket.retakes else namesake
    if known := photos.with_hash(workspace, original.sha256):
        is_spoken_for = ticket.name and specimens.get(workspace, known.specimen_id).name
        if earlier or is_spoken_for or (ticket.name and not results.get(workspace, known.specimen_id)):
            raise BadPhotoError(SAME_PICTURE)
    if earlier is None or ticket.adds_view:
        blind_share = 1 if ticket.scrap else rules.load(workspace).blind_share
        return arrivals.add_photo(workspace, original, Filing(taken.name, ticket.name, blind_share=blind_share))[0]
    superseded = specimens.get(workspace, earlier)
    title = superseded.name or f"Photo {superseded.photos[0].id}"
    was = f", which was labelled {superseded.label.verdict}" if superseded.label else ""
    audit.note(_as_operator(workspace, ticket), "retook a specimen", title + was)
    return arrivals.add_retake(workspace, original, taken.name, superseded)


def _flag(ticket: Ticket) -> str | None:
    mistimed = ticket.timing in ("early", "late")
    return f"Photographed {ticket.timing}, {ticket.waited} after wetting" if mistimed else None


def _as_operator(workspace: Workspace, ticket: Ticket) -> Workspace:
    return workspace.acting_as(Actor(ticket.operator or "Rig"))


def _just_captured(workspace: Workspace, taken: Capture) -> Captured:
    if not readings.has_capture(workspace, taken.uid):
        raise BadPhotoError(SAME_PICTURE)
    return _captured(workspace, readings.photo_of_capture(workspace, taken.uid))


def _captured(workspace: Workspace, photo: Photo) -> Captured:
    specimen = specimens.get(workspace, photo.specimen_id)
    latest = {view.id: readings.latest_capture(workspace, view) for view in specimen.photos}
    shown = {view: one.reading for view, one in latest.items() if one and one.reading and not specimen.blind}
    card = make_card(workspace, specimen, shown, first=None if len(shown) == len(latest) else photo)
    if (taken := latest[photo.id]) is None:
        return Captured(uid=None, card=card, version=None, flag=None)
    version = taken.reading.version if taken.reading else None
    return Captured(uid=taken.uid, card=card, version=version, flag=_flag(tickets.ticket_of(taken)))
