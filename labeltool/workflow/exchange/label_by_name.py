"""Label a photo that is named rather than shown, with the words that a label table would take."""

import hashlib
import math
import re
from collections.abc import Mapping
from numbers import Real
from pathlib import Path

from labeltool.errors import LabeltoolError
from labeltool.records import Answer, Photo, Verdict
from labeltool.store import intake, specimens
from labeltool.store.workspace import Workspace
from labeltool.workflow import label
from labeltool.workflow.exchange.import_labels import laid_over
from labeltool.workflow.exchange.label_rows import LabelTable, Row
from labeltool.workflow.exchange.matching import Matcher
from labeltool.workflow.exchange.tables import Number
from labeltool.workflow.levels import verdict_from_levels


def record(
    workspace: Workspace, name: str, verdict: str, levels: Mapping[str, object], values: Mapping[str, object]
) -> None:
    row = _row(workspace, name, verdict, levels, values)
    photo = _photo(workspace, row)
    home = intake.homes(workspace, [photo.id])[photo.id]
    counting = specimens.get(workspace, home.specimen_id).label
    if home.superseded:
        raise LabeltoolError(f"{name}: A retake has superseded this photo. Label the retake.")
    if counting and counting.source == "review" and counting.verdict != row.verdict:
        raise LabeltoolError(f"{name}: A reviewer called this {counting.verdict}. Change that on the Review page.")
    person = workspace.actor.name
    answer = Answer(
        photo_id=photo.id, person=person, source="label", verdict=row.verdict, levels=row.levels, measured=row.measured
    )
    answer = laid_over(counting, answer, workspace.profile)
    label.record(workspace, answer)


def _row(
    workspace: Workspace, name: str, verdict: str, levels: Mapping[str, object], values: Mapping[str, object]
) -> Row:
    if unknown := {*levels, *values} - {pad.name for pad in workspace.profile.pads if pad.levels}:
        raise LabeltoolError(f"The chart has no pad named {min(unknown)}.")
    table = LabelTable(workspace.profile)
    cells = {pad: str(level) for pad, level in levels.items()}
    cells |= {column: text for column, pad in table.value_columns.items() if (text := _cell(values.get(pad)))}
    table.add(name, cells | {"file": name, "label": str(verdict)})
    if table.problems:
        raise LabeltoolError(table.problems[0])
    if (
        table.rows[0].verdict == Verdict.NORMAL
        and verdict_from_levels(workspace.profile, table.rows[0].levels) == Verdict.ABNORMAL
    ):
        raise LabeltoolError(f"{name}: A level is outside the normal range. Change it, or label the photo abnormal.")
    return table.rows[0]


def _cell(value: object) -> str:
    """None and NaN, which is how pandas has an empty cell, are no value."""
    if isinstance(value, Real) and not isinstance(value, bool):
        return "" if math.isnan(value) else Number(value)
    return "" if value is None else str(value).strip()


def _photo(workspace: Workspace, row: Row) -> Photo:
    if re.fullmatch("[0-9a-f]{64}", row.file):
        row.sha256 = row.file
    elif Path(row.file).is_file():
        row.sha256 = hashlib.sha256(Path(row.file).read_bytes()).hexdigest()
    matcher = Matcher(workspace, (), [row], None)
    matcher.look_up([row])
    if (photo := matcher.stored(row)) is None:
        raise LabeltoolError(f"{row.file} is not in this workspace. Check the spelling, or add it first.")
    return photo
