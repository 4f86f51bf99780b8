"""What one row of a label table says. A value that is not understood is a fault, and is never guessed."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from labeltool.errors import LabeltoolError
from labeltool.profiles import Fraction, Pad, Profile
from labeltool.records import Split, Verdict, fold
from labeltool.workflow.exchange.tables import Unusable, quoted
from labeltool.workflow.exchange.value_cells import read_value, value_columns
from labeltool.workflow.levels import levels_matching
from labeltool.workflow.values import Scale, contradiction, scales_of, verdict_from

Corners = tuple[Fraction, Fraction, Fraction, Fraction]
"""Left, top, right and bottom, as fractions of the upright photo."""

MAX_BOXES = 100
BOXES: TypeAdapter[tuple[Corners, ...]] = TypeAdapter(Annotated[tuple[Corners, ...], Field(max_length=MAX_BOXES)])
VERDICTS = {
    "normal": Verdict.NORMAL,
    "abnormal": Verdict.ABNORMAL,
    "abnormal screen (presumptive)": Verdict.ABNORMAL,
    "unreadable": Verdict.UNREADABLE,
}
_SPLITS: dict[str, Split] = {"train": "train", "test": "test"}
_SPOILED_BY_EXCEL = re.compile(r"\d([.,]\d+)?E\+\d\d|#N/A|#[A-Z/0]+[!?]|#{3,}")


@dataclass(slots=True)
class Row:
    place: str
    """How to name it in a message: `labels.csv row 7`."""
    file: str
    """With forward slashes."""
    verdict: Verdict | None
    """`unsure` stands for a label that was not understood, so that no other row or folder can speak for it."""
    levels: dict[str, str]
    """Level names by pad name, spelled as in the profile."""
    specimen: str | None = None
    group: str | None = None
    split: Split | None = None
    sha256: str | None = None
    boxes: tuple[Corners, ...] = ()
    labelled_at: str | None = None
    upload_name: str | None = None
    """For a file that Label Studio renamed: what is left of its own name."""
    measured: dict[str, float] = field(default_factory=dict)
    """True values by pad name."""


@dataclass(frozen=True)
class LabelTable:
    profile: Profile
    rows: list[Row] = field(default_factory=list)
    """A row with a problem is here too, without the value at fault, unless it is unclear which photo it means."""
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def scales(self) -> dict[str, Scale]:
        return scales_of(self.profile)

    @cached_property
    def value_columns(self) -> dict[str, str]:
        return value_columns(self.profile)

    def add(self, place: str, values: dict[str, str], upload_name: str | None = None) -> None:
        """`values` are the cells that are not empty, by column."""
        faults = _lost_cells(values)
        if "file" not in values:
            faults.append("it names no file. Fill that in, or delete the row.")
        if not faults:
            self.rows.append(_row(place, values, self, faults))
            self.rows[-1].upload_name = upload_name
        self.problems.extend(f"{place}: {fault}" for fault in faults)


def _lost_cells(values: dict[str, str]) -> list[str]:
    """Taken as they stand, `#N/A` or `1.23E+11` would make many specimens one."""
    faults = [f"its {column} cell {text}" for column, text in values.items() if isinstance(text, Unusable)]
    for column in ("specimen", "group"):
        if column in values and _SPOILED_BY_EXCEL.fullmatch(values[column]):
            faults.append(
                f"its {column} {values[column]} was rounded or lost by the spreadsheet. Format the column as text, "
                "and type it again."
            )
    return faults


def _row(place: str, values: dict[str, str], table: LabelTable, faults: list[str]) -> Row:
    profile, measured = table.profile, _measured(values, table, faults)
    found = {pad.name: _level(pad, values[pad.name], faults) for pad in profile.pads if pad.name in values}
    levels = {pad: level for pad, level in found.items() if level}
    # A stated label rules over the levels: a borderline pad can be nearest to a swatch on the other side.
    stated = _verdict(values["label"], faults) if "label" in values else None
    verdict = stated or verdict_from(profile, table.scales, levels, measured)
    if measured and (fault := contradiction(profile, table.scales, verdict, measured)):
        faults.append(fault)
        verdict = Verdict.UNSURE
    boxes = _boxes(values["boxes"], faults) if "boxes" in values else ()
    if boxes and verdict != Verdict.ABNORMAL:
        faults.append("it has a box on a defect, but is not labelled abnormal. Label it so, or remove the box.")
        verdict, boxes = Verdict.UNSURE, ()
    return Row(
        place=place,
        file=values["file"].replace("\\", "/"),
        verdict=verdict,
        levels=levels,
        specimen=values.get("specimen"),
        group=values.get("group"),
        split=_split(values["split"], faults) if "split" in values else None,
        sha256=_sha256(values["sha256"], faults) if "sha256" in values else None,
        boxes=boxes,
        labelled_at=values.get("labelled_at"),
        measured=measured,
    )


def _measured(cells: dict[str, str], table: LabelTable, faults: list[str]) -> dict[str, float]:
    measured = {}
    for column, pad in table.value_columns.items():
        try:
            if column in cells:
                measured[pad] = read_value(table.scales, pad, cells[column])
        except LabeltoolError as error:
            faults.append(str(error))
    return measured


def _verdict(text: str, faults: list[str]) -> Verdict:
    if fold(text) not in VERDICTS:
        faults.append(f"{quoted(text)} is not a label. Write normal, abnormal or unreadable, or leave it empty.")
    return VERDICTS.get(fold(text), Verdict.UNSURE)


def _level(pad: Pad, text: str, faults: list[str]) -> str | None:
    matches = levels_matching(pad, text)
    if len(matches) == 1:
        return matches[0].name
    fault = "could be more than one level" if matches else "is not a level"
    names = ", ".join(level.name for level in matches or pad.levels)
    faults.append(f"{quoted(text)} {fault} of {pad.name}. Write one of: {names}.")
    return None


def _boxes(text: str, faults: list[str]) -> tuple[Corners, ...]:
    try:
        return BOXES.validate_json(text)
    except ValidationError:
        faults.append(f"{quoted(text)} is not a list of boxes. Write [[left, top, right, bottom]], each from 0 to 1.")
        return ()


def _split(text: str, faults: list[str]) -> Split | None:
    if fold(text) not in _SPLITS:
        faults.append(f"{quoted(text)} is not a split. Write train or test, or leave it empty.")
    return _SPLITS.get(fold(text))


def _sha256(text: str, faults: list[str]) -> str | None:
    if re.fullmatch(r"[0-9a-fA-F]{64}", text):
        return text.lower()
    faults.append(f"{quoted(text)} is not a SHA-256 hash. Leave it empty, or export the table again.")
    return None
