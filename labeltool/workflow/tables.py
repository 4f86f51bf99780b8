"""Label tables: CSV as spreadsheets and people save it, and CSV that a spreadsheet can safely open."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, product
from typing import TextIO

from labeltool.errors import LabeltoolError
from labeltool.profiles import Pad, Profile
from labeltool.records import Split, Verdict
from labeltool.workflow.levels import fold, levels_matching, verdict_from_levels

MAX_TABLE_BYTES = 50_000_000
MAX_TABLE_ROWS = 500_000
MAX_TITLE_LINES = 100

_REQUIRED = ("file", "label")
_COLUMNS = (*_REQUIRED, "specimen", "group", "split", "sha256")
_SPLITS: dict[str, Split] = {"train": "train", "test": "test"}
_VERDICTS = {
    "normal": Verdict.NORMAL,
    "abnormal": Verdict.ABNORMAL,
    "abnormal screen (presumptive)": Verdict.ABNORMAL,
    "unreadable": Verdict.UNREADABLE,
}
# Text that a spreadsheet would run. Apostrophes already in front count too, so that reading can undo the escape.
_FORMULA = re.compile(r"'*[=+\-@\s]")


@dataclass(frozen=True)
class Row:
    line: int
    """Where the row starts in the file, counting from 1."""
    file: str
    """With forward slashes."""
    verdict: Verdict | None
    levels: dict[str, str]
    """Level names by pad name, spelled as in the profile."""
    specimen: str | None
    group: str | None
    split: Split | None
    sha256: str | None


@dataclass(frozen=True)
class LabelTable:
    rows: list[Row]
    """A row with a problem is here too, without the value at fault, unless it is unclear which photo it means."""
    problems: list[str]


def read_label_table(data: bytes, name: str, profile: Profile) -> LabelTable:
    """Read a table that messages call `name`. A fault in one row is listed; a fault in the whole file is raised."""
    records = _records(_lines(data, name), name)
    _, header = next(records)
    columns = _columns(header, name, profile)
    table = LabelTable([], [])
    for line, cells in records:
        if not any(cells) or cells == header:
            continue
        faults: list[str] = []
        values = {column: cells[index] if index < len(cells) else "" for column, index in columns.items()}
        if any(cells[len(header) :]):
            faults.append("it has more cells than the header, so it was left out. Quote values that hold a separator.")
        elif not values["file"]:
            faults.append("it names no file. Fill that in, or delete the row.")
        else:
            table.rows.append(_row(line, values, profile, faults))
        table.problems.extend(f"{name} row {line}: {fault}" for fault in faults)
    return table


def write_table(header: Sequence[str], rows: Iterable[Iterable[object]], stream: TextIO) -> None:
    """Write CSV, with an apostrophe before text that a spreadsheet would take for a formula. None is an empty cell."""
    plain = csv.writer(stream, lineterminator="\n")
    quoted = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for row in chain([header], rows):
        cells = [_escape(cell) for cell in row]
        # `csv` can leave a carriage return unquoted when its lines end without one.
        (quoted if any("\r" in str(cell) for cell in cells) else plain).writerow(cells)


def _escape(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unescape(cell: str) -> str:
    cell = cell.strip()
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def _lines(data: bytes, name: str) -> list[str]:
    too_large = f"{name} has more than {MAX_TABLE_ROWS:,} rows or {MAX_TABLE_BYTES // 10**6} MB. Split it into parts."
    if len(data) > MAX_TABLE_BYTES:
        raise LabeltoolError(too_large)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise LabeltoolError(f'{name} is not UTF-8 text. In the spreadsheet, save it as "CSV UTF-8".') from error
    lines = list(islice(io.StringIO(text, newline=""), MAX_TABLE_ROWS + 2))
    if len(lines) > MAX_TABLE_ROWS + 1:
        raise LabeltoolError(too_large)
    return lines


def _records(lines: list[str], name: str) -> Iterator[tuple[int, list[str]]]:
    """The header and each row below it, with the number of its first line."""
    start, separator = _find_header(lines, name)
    # Strict, or one stray quotation mark would silently swallow the rows after it.
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            yield line, [_unescape(cell) for cell in cells]
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise LabeltoolError(f"{name} row {line} is not valid CSV ({error}). Check its quotation marks.") from error


def _find_header(lines: list[str], name: str) -> tuple[int, str]:
    """The first line, and the separator, that give the required columns. Data rows are too varied to sniff."""
    declared = re.match(r'"?sep=([^\w\s"])', lines[0], re.IGNORECASE) if lines else None
    separators = (declared[1] if declared else "") + ",;\t"
    missing = set(_REQUIRED)
    for start, separator in product(range(min(len(lines), MAX_TITLE_LINES + 1)), separators):
        with suppress(csv.Error):
            cells = next(csv.reader(islice(lines, start, None), delimiter=separator, skipinitialspace=True))
            missing = min(missing, set(_REQUIRED) - set(map(fold, cells)), key=len)
        if not missing:
            return start, separator
    raise LabeltoolError(
        f"{name} has no {' or '.join(sorted(missing))} column. "
        "It needs a header row with columns named file and label, separated by commas, semicolons or tabs."
    )


def _columns(header: list[str], name: str, profile: Profile) -> dict[str, int]:
    """The place of each column that means something here."""
    names = (*(pad.name for pad in profile.pads if pad.levels), *_COLUMNS)
    exact, loose = {fold(column): column for column in names}, {_squeezed(column): column for column in names}
    columns: dict[str, int] = {}
    for index, heading in enumerate(header):
        column = exact.get(fold(heading)) or loose.get(_squeezed(heading))
        if column in columns:
            raise LabeltoolError(f"{name} has two columns named {column}. Rename or delete one.")
        if column:
            columns[column] = index
    return columns


def _squeezed(heading: str) -> str:
    """Makes "SHA-256" the same as "sha256", and "pad_1" as "Pad 1"."""
    return re.sub(r"(?<=\w)[ _-](?=\w)", "", fold(heading))


def _row(line: int, values: dict[str, str], profile: Profile, faults: list[str]) -> Row:
    found = {pad.name: _level(pad, values[pad.name], faults) for pad in profile.pads if values.get(pad.name)}
    levels = {pad: level for pad, level in found.items() if level}
    return Row(
        line=line,
        file=values["file"].replace("\\", "/"),
        # A stated label rules over the levels: a borderline pad can be nearest to a swatch on the other side.
        verdict=_verdict(values["label"], faults) if values["label"] else verdict_from_levels(profile, levels),
        levels=levels,
        specimen=values.get("specimen") or None,
        group=values.get("group") or None,
        split=_split(values.get("split", ""), faults),
        sha256=_sha256(values.get("sha256", ""), faults),
    )


def _verdict(text: str, faults: list[str]) -> Verdict | None:
    verdict = _VERDICTS.get(fold(text))
    if verdict is None:
        faults.append(f"{_quoted(text)} is not a label. Write normal, abnormal or unreadable, or leave it empty.")
    return verdict


def _level(pad: Pad, text: str, faults: list[str]) -> str | None:
    matches = levels_matching(pad, text)
    if len(matches) == 1:
        return matches[0].name
    fault = "could be more than one level" if matches else "is not a level"
    names = ", ".join(level.name for level in matches or pad.levels)
    faults.append(f"{_quoted(text)} {fault} of {pad.name}. Write one of: {names}.")
    return None


def _split(text: str, faults: list[str]) -> Split | None:
    split = _SPLITS.get(fold(text))
    if text and split is None:
        faults.append(f"{_quoted(text)} is not a split. Write train or test, or leave it empty.")
    return split


def _sha256(text: str, faults: list[str]) -> str | None:
    if re.fullmatch(r"[0-9a-fA-F]{64}", text):
        return text.lower()
    if text:
        faults.append(f"{_quoted(text)} is not a SHA-256 hash. Leave it empty, or export the table again.")
    return None


def _quoted(text: str) -> str:
    return repr(text if len(text) <= 70 else f"{text[:67]}...")
