"""The profile that a draft comes to."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from labeltool.errors import LabeltoolError
from labeltool.profiles import MOST_BOXES, Box, Level, fault_of_new
from labeltool.store import drafts
from labeltool.store.workspace import Setup, Workspace
from labeltool.vision.swatches import PATCH, ChartPhoto, chart_photo
from labeltool.workflow.draft import BLANK, PAD, Draft, Standard
from labeltool.workflow.drafting import by_id, pad_id, revised, size_of
from labeltool.workflow.rows import Row, combined, corrected, level_named, number_in
from labeltool.workflow.wet_colours import WetColours, wet_colours


class Wet(NamedTuple):
    """One pad of one standard."""

    title: str
    colour: str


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
    def printed(self) -> dict[str, Row]:
        """Each pad's row from the chart or the saved profile, by pad id."""
        self.require_pads()
        return {pad: self._printed(pad) for pad in self.draft.pads}

    @cached_property
    def wet(self) -> dict[str, dict[str, list[Wet]]]:
        """The standards of each level, by pad id and then level id."""
        return {pad: self._wet(index, pad) for index, pad in enumerate(self.printed)}

    @cached_property
    def rows(self) -> dict[str, Row]:
        """Each pad's row with its standards worked in, by pad id."""
        return {
            pad: corrected(
                row,
                {level: combined([one.colour for one in photos]) for level, photos in self.wet[pad].items()},
                self.number_of,
            )
            for pad, row in self.printed.items()
        }

    @cached_property
    def setup(self) -> Setup:
        """Today's set-up with the draft's changes."""
        draft, today = self.draft, self.workspace.setup
        if not draft.name.strip():
            raise LabeltoolError("The cartridge has no name yet. Give it one under Save.")
        changes = {"name": draft.name, "read_window": _window(*draft.window)}
        if draft.reference is None or (self.reference == today.reference and not draft.pads and not today.profile.pads):
            return Setup(revised(today.profile, **changes), today.reference)
        self._refuse_failed_standards()
        real = all(
            (self.chart and draft.clicks.of(pad)) or row.keys() == self.wet[pad].keys()
            for pad, row in self.rows.items()
        )
        rows = {pad: self._levels(pad) for pad in self.rows}
        return self._with_rows(rows, **changes, illustrative=today.profile.illustrative and not real)

    @property
    def earlier_names(self) -> dict[tuple[str, str], tuple[str, str]]:
        """For each level that the profile already has: its pad's name and its own, by the two that they get now."""
        was = self._saved
        return {
            (name, self.draft.name_of(level)): (was[pad].name, was[level].name)
            for pad, name in self.draft.pads.items()
            for level in self.rows[pad]
            if level in was
        }

    def look_at(self, standard: Standard) -> WetColours:
        return wet_colours(self._for_standards, drafts.path_of(self.workspace, standard.photo))

    def typed_value(self, level: str) -> str:
        """What stands in a level's value field. It is empty while the value is taken from the name."""
        was = self._saved.get(level)
        own = was and was.value is not None and was.value != number_in(was.name)
        return self.draft.values.get(level, repr(was.value).removesuffix(".0") if was and own else "").strip()

    def number_of(self, level: str) -> float | None:
        return number_in(self.typed_value(level) or self.draft.name_of(level))

    def is_saved(self, level: str) -> bool:
        return level in self._saved

    @cached_property
    def _saved(self) -> dict[str, Any]:
        return by_id(self.workspace.profile)

    @cached_property
    def _for_standards(self) -> Setup:
        """The boxes, with the chart's colours if it is whole: the checks of a photo allow for a row's colours."""
        whole = all(len(row) > 1 for row in self.printed.values())
        return self._with_rows(
            {
                pad: [Level(name=str(at), colour=colour, normal=not at) for at, colour in enumerate(row.values())]
                if whole
                else []
                for pad, row in self.printed.items()
            }
        )

    def _with_rows(self, rows: Mapping[str, Sequence[Level]], **changes: Any) -> Setup:
        if len(self.draft.boxes) > MOST_BOXES:
            raise LabeltoolError(f"There are more than {MOST_BOXES} boxes. Delete some under Pads.")
        today, boxes = self.workspace.profile, zip(self.draft.pads.items(), self._boxes(PAD), strict=True)
        same_tiles = list(rows) == [pad_id(index) for index in range(len(today.pads))]
        profile = revised(
            today,
            reference=today.reference or "reference.jpg",
            pads=[{"name": name, "box": box, "levels": rows[pad]} for (pad, name), box in boxes],
            patches=self._boxes(PATCH),
            blank=next(iter(self._boxes(BLANK)), None),
            excluded=today.excluded if same_tiles and bool(today.blank) == bool(self._boxes(BLANK)) else (),
            **changes,
        )
        if fault := fault_of_new(profile):
            raise LabeltoolError(f"{fault[0].upper()}{fault[1:]}.")
        return Setup(profile, self.reference)

    def _boxes(self, tool: str) -> tuple[Box, ...]:
        return tuple(spot.box(size_of(self.reference)) for spot in self.draft.boxes if spot.tool == tool)

    def _printed(self, pad: str) -> Row:
        """A row that is clicked again with as many swatches keeps its levels' names."""
        kept = (key for key in self._saved if key.startswith(f"{pad}/") and key not in self.draft.dropped)
        earlier = {key: self._saved[key].colour for key in kept}
        if self.chart and (colours := self.chart.colours(self.draft.clicks, pad)):
            ids = earlier if len(earlier) == len(colours) else [spot.id for spot in self.draft.clicks.of(pad)]
            return dict(zip(ids, colours, strict=True))
        return earlier if self.reference == self.workspace.reference else {}  # Colours hold only in their own light.

    def _wet(self, index: int, pad: str) -> dict[str, list[Wet]]:
        """A standard whose level is not in the row joins any level of the same name, as after a row is clicked anew."""
        names = {level: self.draft.name_of(level) for level in self.printed[pad]}
        found = defaultdict(list)
        for standard in self.draft.standards:
            if (level := standard.levels.get(pad)) and (seen := self.look_at(standard)).pads:
                name = self.draft.name_of(level)
                found[level if level in names else level_named(name, names) or level].append(
                    Wet(standard.title, seen.pads[index])
                )
        return dict(found)

    def _levels(self, pad: str) -> list[Level]:
        name, row = self.draft.pads[pad], self.rows[pad]
        if len(row) < 2 and (self.draft.chart or self.workspace.profile.has_chart or any(self.rows.values())):
            raise LabeltoolError(
                f"{name} needs at least two swatches. Click them under Chart, or photograph them under Standards."
            )
        if not all(map(self.draft.name_of, row)):
            raise LabeltoolError(f"A level of {name} has no name. Type it under Levels.")
        if row and not any(map(self.draft.normal.get, row)):
            raise LabeltoolError(f"No level of {name} is marked as normal. Tick at least one under Levels.")
        return [
            Level(
                name=self.draft.name_of(level),
                colour=colour,
                normal=self.draft.normal.get(level, False),
                value=self._value(name, level),
            )
            for level, colour in row.items()
        ]

    def _value(self, pad_name: str, level: str) -> float | None:
        """A saved level that is left alone stays as it is, or opening Set-up would outdate the model."""
        was, name, typed = self._saved.get(level), self.draft.name_of(level), self.typed_value(level)
        if typed and number_in(typed) is None:
            raise LabeltoolError(f"The value of {pad_name} {name}, '{typed}', is not a number. Fix it under Levels.")
        return None if was and was.value is None and was.name == name and not typed else self.number_of(level)

    def _refuse_failed_standards(self) -> None:
        for standard in self.draft.standards_in_use:
            if problem := self.look_at(standard).problem:
                raise LabeltoolError(
                    f"The standard {standard.title} no longer passes: {problem} "
                    "Remove it under Standards, or put the boxes back."
                )


def _window(low: float | None, high: float | None) -> dict[str, float] | None:
    if low is None and high is None:
        return None
    if high is None or high <= (low or 0):
        raise LabeltoolError("The read window must end after it starts. Fix it under Save, or leave both times empty.")
    return {"low": low or 0, "high": high}
