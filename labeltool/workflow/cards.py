"""What the deck is told about a specimen. A card for a blind reading holds nothing that a model said."""

from collections.abc import Iterator

from labeltool.records import Label, LotChart, Photo, Reading, Record, Specimen
from labeltool.store import labels, lots, readings
from labeltool.store.findings import Finding
from labeltool.store.versions import CHART
from labeltool.store.workspace import Workspace
from labeltool.workflow import predict, values
from labeltool.workflow.preparing import prepared

VERBS = {
    "label": "labelled it",
    "capture": "labelled it",
    "review": "reviewed it:",
    "import": "imported it as",
    "second": "gave a second opinion:",
}


class View(Record):
    photo_id: int
    sha256: str
    width: int
    height: int
    boxes: tuple[tuple[tuple[float, float], ...], ...]
    problem: str | None
    reading: Reading | None
    chart: LotChart | None
    """Of its lot, if that has its own."""


class Event(Record):
    at: str
    who: str
    what: str


class Card(Record):
    id: int
    title: str
    test: bool
    blind: bool
    """At Capture, the person reads it first."""
    views: tuple[View, ...]
    """The one that decided the model's verdict comes first."""
    reason: str | None = None
    """Why the queue picked it."""
    second: bool = False
    """It is read for a second opinion."""
    label: Label | None = None
    finding: Finding | None = None
    history: tuple[Event, ...] = ()


class Hand(Record):
    cards: tuple[Card, ...]
    more: int
    """How many are left after these and those already held."""


def make_card(workspace: Workspace, specimen: Specimen, said: dict[int, Reading], first: Photo | None = None) -> Card:
    """`said` holds the readings that may be shown, by photo id."""
    has_readings = all(photo.id in said for photo in specimen.photos)
    first = first or (predict.worst_view(specimen, said) if has_readings else specimen.photos[0])
    blind = (specimen.blind or specimen.label is not None) and not has_readings
    # A file's name or folder often gives its label away.
    title = specimen.name or (f"Photo {first.id}" if blind else first.name)
    ordered = sorted(specimen.photos, key=lambda photo: photo != first)
    views = tuple(_view(workspace, photo, said.get(photo.id)) for photo in ordered)
    return Card(id=specimen.id, title=title, test=specimen.split == "test", blind=specimen.blind, views=views)


def history(workspace: Workspace, specimen: Specimen) -> tuple[Event, ...]:
    """Newest first."""
    events = [*_capture_events(workspace, specimen), *_label_events(workspace, specimen)]
    return tuple(sorted(events, key=lambda event: event.at)[::-1])


def _capture_events(workspace: Workspace, specimen: Specimen) -> Iterator[Event]:
    for capture in readings.captures_of(workspace, specimen.id):
        reading = capture.reading
        said = f": {reading.verdict} by {predict.describe(reading.version)}" if reading else ""
        yield Event(at=capture.captured_at, who="Rig", what=f"captured it{said}")


def _label_events(workspace: Workspace, specimen: Specimen) -> Iterator[Event]:
    rows = labels.history(workspace, specimen.id)
    undone = {label.undoes for label in rows}
    for label in rows:
        yield Event(at=label.created_at, who=label.person, what=_deed(label) + " (undone)" * (label.uid in undone))


def _deed(label: Label) -> str:
    if label.action != "verdict":
        return "undid an answer" if label.action == "undo" else "sent it for a blind reading"
    levels = values.describe(label)
    seeing = (
        f"seeing the verdict of {label.shown_version.replace(CHART, 'the chart')}" if label.shown_version else "blind"
    )
    parts = [
        f"{VERBS[label.source]} {label.verdict}{f' ({levels})' if levels else ''}",
        label.source != "import" and seeing,
        label.explanation and f"explanation {label.explanation}",
        label.reason and f"reason: {label.reason}",
    ]
    return ", ".join(part for part in parts if part)


def _view(workspace: Workspace, photo: Photo, reading: Reading | None) -> View:
    seen = prepared(workspace, photo)
    if reading and [pad.name for pad in reading.pads] != [pad.name for pad in workspace.profile.pads]:
        reading = reading.model_copy(update={"pads": ()})  # Its version knows other pads than the chart on screen.
    return View(
        photo_id=photo.id,
        sha256=photo.sha256,
        width=photo.width,
        height=photo.height,
        boxes=tuple(region.corners for region in seen.regions)
        if workspace.profile.pads or workspace.profile.align
        else (),
        problem=seen.problem,
        reading=reading,
        chart=lots.chart_of(workspace, photo),
    )
