"""A cartridge's set-up while a person works on it, and the profile that it comes to."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self
from uuid import uuid4

from pydantic import Field, ValidationError

from labeltool.errors import LabeltoolError
from labeltool.profiles import MOST_BOXES, Box, Level, Pad, Profile, fault_of_new
from labeltool.records import Record, Role
from labeltool.store import drafts
from labeltool.store.workspace import Setup, Workspace
from labeltool.vision.decode import examine
from labeltool.vision.swatches import PATCH, ChartPhoto, Clicks, Spot, chart_photo
from labeltool.workflow import rights

PAD = "pad"


class Draft(Record):
    """Names are kept by id, apart from the marks, so that a mark that is deleted and brought back has its own."""

    uid: str = Field(default_factory=lambda: uuid4().hex)
    base: int
    """The version of the profile that it started from."""
    step: int = 0
    name: str
    reference: str | None = None
    boxes: tuple[Spot, ...] = ()
    chart: str | None = None
    clicks: Clicks = Clicks()
    clicked_on: str | None = None
    names: dict[str, str] = Field(default_factory=dict)
    normal: dict[str, bool] = Field(default_factory=dict)
    window: tuple[float | None, float | None] = (None, None)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def with_chart(self, photo: str) -> Self:
        """Clicks belong to one photo, and are still there if that one is chosen again."""
        return self.but(chart=photo, clicked_on=photo, clicks=self.clicks if photo == self.clicked_on else Clicks())

    @property
    def pads(self) -> dict[str, str]:
        """Their names, by id."""
        ids = [spot.id for spot in self.boxes if spot.tool == PAD]
        return {pad: self.names.get(pad, "").strip() or f"Pad {number}" for number, pad in enumerate(ids, 1)}


def current(workspace: Workspace) -> Draft:
    """The work in progress, unless the pads have been changed under it. Otherwise a fresh copy of the profile."""
    rights.require(workspace, Role.ADMINISTRATOR)
    with suppress(ValidationError):
        draft = Draft.model_validate_json(drafts.load(workspace) or "")
        if _scene(workspace.setup_numbered(draft.base)) == _scene(workspace.setup):
            return draft
    keep(workspace, draft := _copy_of_profile(workspace))
    return draft


def has_changes(workspace: Workspace, draft: Draft) -> bool:
    return draft != _copy_of_profile(workspace).but(uid=draft.uid, base=draft.base, step=draft.step)


def keep(workspace: Workspace, draft: Draft) -> None:
    rights.require(workspace, Role.ADMINISTRATOR)
    drafts.save(workspace, draft.model_dump_json().encode())


def keep_name(workspace: Workspace, named: str, name: str) -> None:
    draft = current(workspace)
    keep(workspace, draft.but(names=draft.names | {named: name}))


def keep_photo(workspace: Workspace, photo: bytes) -> str:
    rights.require(workspace, Role.ADMINISTRATOR)
    return drafts.keep(workspace, photo)


def discard(workspace: Workspace) -> None:
    rights.require(workspace, Role.ADMINISTRATOR)
    drafts.discard(workspace)


@lru_cache(maxsize=2)
def size_of(photo: bytes) -> tuple[int, int]:
    info = examine(photo)
    return info.width, info.height


@dataclass(frozen=True)
class Outcome:
    """What a draft comes to. Whatever cannot be worked out yet raises an error that says what is missing."""

    workspace: Workspace
    draft: Draft

    @cached_property
    def reference(self) -> bytes:
        if self.draft.reference is None:
            raise LabeltoolError("There is no photo of a cartridge yet. Take or choose one under Photo.")
        return drafts.read(self.workspace, self.draft.reference)

    def require_pads(self) -> None:
        if self.reference and not self.draft.pads:
            raise LabeltoolError("No pad has a box yet. Drag one on each pad under Pads.")

    @cached_property
    def chart(self) -> ChartPhoto | None:
        if self.draft.chart is None:
            return None
        photo = drafts.read(self.workspace, self.draft.chart)
        return chart_photo(photo, self.reference, self._boxes(PAD), self._boxes(PATCH))

    @cached_property
    def rows(self) -> dict[str, dict[str, str]]:
        """Each pad's colours by level id, by pad id."""
        self.require_pads()
        return {pad: self._row(pad) for pad in self.draft.pads}

    @cached_property
    def setup(self) -> Setup:
        """Today's set-up with the draft's changes."""
        draft, today = self.draft, self.workspace.setup
        if not draft.name.strip():
            raise LabeltoolError("The cartridge has no name yet. Give it one under Save.")
        changes = {"name": draft.name, "read_window": _window(*draft.window)}
        if draft.reference is None or (self.reference == today.reference and not draft.pads and not today.profile.pads):
            return Setup(revised(today.profile, **changes), today.reference)
        profile = revised(today.profile, **changes, **self._marked(today.profile))
        if fault := fault_of_new(profile):
            raise LabeltoolError(f"{fault[0].upper()}{fault[1:]}.")
        return Setup(profile, self.reference)

    @property
    def earlier_names(self) -> dict[tuple[str, str], tuple[str, str]]:
        """For each level that the profile already has: its pad's name and its own, by the two that they get now."""
        was = _by_id(self.workspace.profile)
        return {
            (name, self.draft.names.get(level, "").strip()): (was[pad].name, was[level].name)
            for pad, name in self.draft.pads.items()
            for level in self.rows[pad]
            if level in was
        }

    def _marked(self, today: Profile) -> dict[str, Any]:
        if len(self.draft.boxes) > MOST_BOXES:
            raise LabeltoolError(f"There are more than {MOST_BOXES} boxes. Delete some under Pads.")
        pads = [
            {"name": self.draft.pads[pad], "box": box, "levels": self._levels(pad)}
            for pad, box in zip(self.rows, self._boxes(PAD), strict=True)
        ]
        same_tiles = list(self.rows) == [_pad_id(index) for index in range(len(today.pads))]
        return {
            "reference": today.reference or "reference.jpg",
            "pads": pads,
            "patches": self._boxes(PATCH),
            "excluded": today.excluded if same_tiles else (),
            "illustrative": today.illustrative and not (self.chart and all(map(self.draft.clicks.of, self.rows))),
        }

    def _boxes(self, tool: str) -> tuple[Box, ...]:
        return tuple(spot.box(size_of(self.reference)) for spot in self.draft.boxes if spot.tool == tool)

    def _row(self, pad: str) -> dict[str, str]:
        """A row that is clicked again with as many swatches keeps its levels' names."""
        was = _by_id(self.workspace.profile)
        earlier = {key: level.colour for key, level in was.items() if key.startswith(f"{pad}/")}
        if self.chart and (colours := self.chart.colours(self.draft.clicks, pad)):
            ids = earlier if len(earlier) == len(colours) else [spot.id for spot in self.draft.clicks.of(pad)]
            return dict(zip(ids, colours, strict=True))
        return earlier if self.reference == self.workspace.reference else {}  # Colours hold only in their own light.

    def _levels(self, pad: str) -> list[dict[str, Any]]:
        name, row, was = self.draft.pads[pad], self.rows[pad], _by_id(self.workspace.profile)
        if len(row) < 2 and (self.draft.chart or self.workspace.profile.has_chart):
            raise LabeltoolError(f"{name} needs at least two swatches. Click them under Chart.")
        names = {level: self.draft.names.get(level, "").strip() for level in row}
        if not all(names.values()):
            raise LabeltoolError(f"A level of {name} has no name. Type it under Levels.")
        if row and not any(map(self.draft.normal.get, row)):
            raise LabeltoolError(f"No level of {name} is marked as normal. Tick at least one under Levels.")
        return [
            {
                "name": names[level],
                "colour": colour,
                "normal": self.draft.normal.get(level, False),
                "value": was[level].value if level in was and was[level].name == names[level] else None,
            }
            for level, colour in row.items()
        ]


def revised(profile: Profile, **changes: Any) -> Profile:
    try:
        return Profile.model_validate(profile.model_dump() | changes)
    except ValidationError as error:
        fault = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise LabeltoolError(f"{fault[0].upper()}{fault[1:]}.") from error


def _scene(setup: Setup) -> tuple[object, ...]:
    return setup.reference, setup.profile.pads, setup.profile.patches


def _window(low: float | None, high: float | None) -> dict[str, float] | None:
    if low is None and high is None:
        return None
    if high is None or high <= (low or 0):
        raise LabeltoolError("The read window must end after it starts. Fix it under Save, or leave both times empty.")
    return {"low": low or 0, "high": high}


def _pad_id(index: int) -> str:
    return f"pad {index}"


def _by_id(profile: Profile) -> dict[str, Any]:
    """Its pads and levels, under the ids that a draft of it gives them."""
    found: dict[str, Pad | Level] = {}
    for index, pad in enumerate(profile.pads):
        found |= {_pad_id(index): pad} | {f"{_pad_id(index)}/{at}": level for at, level in enumerate(pad.levels)}
    return found


def _copy_of_profile(workspace: Workspace) -> Draft:
    profile, reference, window = workspace.profile, workspace.reference, workspace.profile.read_window
    draft = Draft(
        base=workspace.profile_number, name=profile.name, window=(window.low, window.high) if window else (None, None)
    )
    if reference is None:
        return draft
    boxes = [(_pad_id(index), PAD, pad.box) for index, pad in enumerate(profile.pads)]
    boxes += [(f"patch {index}", PATCH, box) for index, box in enumerate(profile.patches)]
    return draft.but(
        reference=drafts.keep(workspace, reference),
        boxes=tuple(Spot.over(box, size_of(reference), id=key, tool=tool) for key, tool, box in boxes),
        names={key: part.name for key, part in _by_id(profile).items()},
        normal={key: part.normal for key, part in _by_id(profile).items() if isinstance(part, Level)},
    )
