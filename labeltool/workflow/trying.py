"""Try a set-up on many photos before it is saved, and count those that come out unsure by their cause."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from labeltool.errors import BadPhotoError, LabeltoolError
from labeltool.records import Prepared, Progress, Reading, Role, Verdict, staged, unheard
from labeltool.store.bundle import digest_of
from labeltool.store.workspace import Setup, Workspace
from labeltool.vision.checks import cause_of
from labeltool.workflow import rights, set_up
from labeltool.workflow.exchange.sources import Source
from labeltool.workflow.preparing import in_threads, preparer_for

MOST_TRIED = 2_000

NORMAL, ABNORMAL, USABLE, STANDARD = "Normal", "Abnormal", "Can be used", "Used as a standard"
NOT_A_PHOTO, OFF_CHART, TOO_CLOSE, OTHER = "Cannot be opened", "Colour not on the chart", "Too close to call", "Other"
DOUBTS = {"not on the chart": OFF_CHART, "too close to call": TOO_CLOSE}
"""The model's own doubts, by words that its note has."""

_REFRAME = "If the photos look right, move the boxes under Pads, or use a more typical photo under Photo."
REMEDIES = {
    OFF_CHART: "Say what a few pads really are. If the samples have a colour of their own, save and label instead.",
    TOO_CLOSE: "These lie near a limit of the normal range. Add standards on both sides of it, or save and label.",
    "Cartridge not found": "Under Photo, use one that is framed like these and shows print or other detail.",
    "Strip not found": f"Lay the strip flat and straight, in its usual place. {_REFRAME}",
    "Glare": "Tilt the strip or the lamp. If there is no glare, draw the box further inside the pad's edges.",
    "Colour patches look wrong": "Under Pads, keep only patches that look the same in every photo.",
    "Pad missing": f"The pad looks like the bare strip. Check that it is there and wetted. {_REFRAME}",
    "Pad covered": f"Keep fingers and paper off the strip. {_REFRAME}",
    "Pad patchy or out of place": "Under Pads, draw the box further inside the pad's edges.",
    "Blank patchy or out of place": "Under Pads, draw the blank smaller, in the middle of its wetted area.",
    "Out of view": "Centre the strip, or under Pads delete a patch that is often out of view.",
}
"""What to do in Set-up. For another cause, the photo's own message says it."""

_DEPEND_ON_THE_ROW = ("Glare", "Strip not found", "Pad missing", "Pad covered", "Pad patchy or out of place")
"""The search for the strip, and these checks, allow for the colours that a pad can take."""


@dataclass(frozen=True)
class Tried:
    source: Source
    digest: str
    seen: Prepared | None
    """None if the file cannot be opened."""
    problem: str | None
    reading: Reading | None = None

    @property
    def note(self) -> str | None:
        """Why it is unsure, if it is."""
        return self.reading.note if self.reading else self.problem

    @property
    def outcome(self) -> str:
        """The cause if it is unsure, and else its verdict, in a few words."""
        if self.seen is None:
            return NOT_A_PHOTO
        if note := self.note:
            return cause_of(note) or next((cause for words, cause in DOUBTS.items() if words in note.casefold()), OTHER)
        return USABLE if self.reading is None else NORMAL if self.reading.verdict == Verdict.NORMAL else ABNORMAL


@dataclass(frozen=True)
class Group:
    title: str
    photos: list[int]
    """Indices into what was tried."""
    remedy: str | None
    """None unless they are unsure."""


@dataclass
class Batch:
    """Photos to try. It remembers how each was prepared, so that a corrected row needs only a new reading."""

    sources: Sequence[Source]
    _setup: Setup | None = None
    _prepared: dict[Source, Tried] = field(default_factory=dict)
    _read: list[Tried] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.sources:
            raise LabeltoolError("There are no photos there. Choose a folder that holds some.")

    @property
    def sample(self) -> list[Source]:
        """All of them or, beyond the limit, that many spread evenly."""
        count = min(len(self.sources), MOST_TRIED)
        return [self.sources[at * len(self.sources) // count] for at in range(count)]

    def read(self, workspace: Workspace, setup: Setup, progress: Progress = unheard) -> list[Tried]:
        """Read the sample as the rig would under this set-up. If interrupted, the next call carries on."""
        rights.require(workspace, Role.ADMINISTRATOR)
        if setup != self._setup:
            self._forget_for(setup)
        if not self._read:
            self._prepare(workspace.pinned(setup), staged(progress, 0, 0.9))
            progress(0.9, "Reading. The first time with a new chart takes longest.")
            classifier = set_up.chart_reader(workspace, setup)
            self._read = [
                Tried(one.source, one.digest, seen, one.problem, classifier.judge(seen, classifier.input_for(seen)))
                if classifier and (seen := one.seen)
                else one
                for one in map(self._prepared.__getitem__, self.sample)
            ]
        return self._read

    def apart_from(self, digests: set[str]) -> list[Source]:
        """The whole folder, less those of the tried photos that have these digests."""
        left_out = {one.source for one in self._prepared.values() if one.digest in digests}
        return [source for source in self.sources if source not in left_out]

    def _forget_for(self, setup: Setup) -> None:
        same_boxes = self._setup is not None and _without_rows(self._setup) == _without_rows(setup)
        usable = self._prepared.items() if same_boxes else ()
        self._prepared = {source: one for source, one in usable if one.outcome not in _DEPEND_ON_THE_ROW}
        self._setup, self._read = setup, []

    def _prepare(self, workspace: Workspace, progress: Progress) -> None:
        preparer = preparer_for(workspace)

        def prepare(source: Source) -> Tried:
            try:
                seen = preparer.prepare(photo := source.read())
            except BadPhotoError as error:
                return Tried(source, "", None, str(error))
            return Tried(source, digest_of(photo), seen, seen.problem)

        missing = [source for source in self.sample if source not in self._prepared]
        for done, tried in enumerate(in_threads(prepare, missing), 1):
            self._prepared[tried.source] = tried
            progress(done / len(missing), f"Looking at photo {done:,} of {len(missing):,}")


def grouped(tried: Sequence[Tried], standards: set[str]) -> list[Group]:
    """The causes of unsure, commonest first, then the rest. Standards are set apart: the rows fit them already."""
    members = defaultdict(list)
    for at, one in enumerate(tried):
        members[STANDARD if one.digest in standards else one.outcome].append(at)
    rest = [
        Group(title, members.pop(title), None) for title in (NORMAL, ABNORMAL, USABLE, STANDARD) if title in members
    ]
    causes = [Group(cause, photos, REMEDIES.get(cause, tried[photos[0]].note)) for cause, photos in members.items()]
    return sorted(causes, key=lambda group: -len(group.photos)) + rest


def _without_rows(setup: Setup) -> str:
    pads = tuple(pad.model_copy(update={"levels": ()}) for pad in setup.profile.pads)
    return Setup(setup.profile.model_copy(update={"pads": pads}), setup.reference).framing
