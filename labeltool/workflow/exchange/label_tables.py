"""Read a label table: CSV, an Excel workbook, or an export of Label Studio."""

import re
from collections.abc import Iterable, Iterator

from labeltool.errors import LabeltoolError
from labeltool.profiles import VALUE_SUFFIX, Profile
from labeltool.records import fold
from labeltool.workflow.exchange import label_studio
from labeltool.workflow.exchange.label_rows import LabelTable
from labeltool.workflow.exchange.tables import MAX_TABLE_BYTES, MAX_TABLE_ROWS, Line, read_csv, too_large
from labeltool.workflow.exchange.value_cells import value_columns

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".json")

_REQUIRED = {"file", "label"}
_COLUMNS = (*_REQUIRED, "specimen", "group", "split", "sha256", "labelled_at")
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*(\[\s*[{\]]|\{\s*\")")


class _HeaderSearch:
    """Remembers what the nearest miss lacked. A table of values needs no `label` column: an analyser gives none."""

    def __init__(self, value_columns: Iterable[str]) -> None:
        self.missing = _REQUIRED
        self._value_columns = set(map(_squeezed, value_columns))

    def __call__(self, cells: list[str]) -> bool:
        headings = set(map(fold, cells))
        lacking = set() if headings >= label_studio.TELLTALES else _REQUIRED - headings
        if self._value_columns & set(map(_squeezed, cells)):
            lacking -= {"label"}
        self.missing = min(self.missing, lacking, key=len)
        return not lacking


def read_label_table(data: bytes, name: str, profile: Profile) -> LabelTable:
    """Read a table that messages call `name`. A fault in one row is listed; a fault in the whole file is raised."""
    if len(data) > MAX_TABLE_BYTES:
        raise too_large(name)
    table = LabelTable(profile)
    if _JSON.match(data):
        label_studio.add_json(table, data, name)
    else:
        _add_sheets(table, data, name)
    return table


def _add_sheets(table: LabelTable, data: bytes, name: str) -> None:
    search = _HeaderSearch(table.value_columns)
    for place, lines in _sheets(data, name, search):
        if first := next(lines, None):
            _add_lines(table, place, first[1], lines)
        else:
            table.notes.append(f"{place} was passed over: it is hidden, or has no columns named file and label.")
    if search.missing:
        raise LabeltoolError(
            f"{name} has no {' or '.join(sorted(search.missing))} column. It needs a header row with columns named "
            "file and label: in a CSV file, separated by commas, semicolons or tabs."
        )


def _sheets(data: bytes, name: str, search: _HeaderSearch) -> Iterator[tuple[str, Iterator[Line]]]:
    if data.startswith(_OLD_OFFICE):
        raise LabeltoolError(f"{name} is an old Excel file (.xls), or has a password. Save it as .xlsx, with none.")
    if data.startswith(_ZIP):
        from labeltool.workflow.exchange.workbooks import read_workbook

        yield from ((f"{name} sheet {title!r}", lines) for title, lines in read_workbook(data, name, search))
    else:
        yield name, read_csv(data, name, search)


def _add_lines(table: LabelTable, name: str, header: list[str], lines: Iterator[Line]) -> None:
    filled = ((f"{name} row {number}", cells) for number, cells in lines if any(cells) and cells != header)
    headings = set(map(fold, header))
    if headings >= label_studio.TELLTALES and not headings >= _REQUIRED:
        label_studio.add_flat(table, [(place, dict(zip(header, cells, strict=False))) for place, cells in filled], name)
        return
    columns = _columns(header, name, table.profile).items()
    read = {index for _, index in columns}
    table.notes.extend(
        f"{name}: The column {heading} was passed over, since no pad has that name."
        for index, heading in enumerate(header)
        if table.scales and index not in read and fold(heading).endswith(VALUE_SUFFIX)
    )
    for place, cells in filled:
        if len(table.rows) >= MAX_TABLE_ROWS:
            raise too_large(name)
        if any(cells[len(header) :]):
            table.problems.append(
                f"{place}: it has more cells than the header, so it was left out. Quote values that hold a separator."
            )
        else:
            table.add(place, {column: cells[index] for column, index in columns if index < len(cells) and cells[index]})


def _columns(header: list[str], name: str, profile: Profile) -> dict[str, int]:
    """The place of each column that means something here."""
    own = ["boxes"] if profile.kind == "part" else [pad.name for pad in profile.pads if pad.levels]
    names = (*value_columns(profile), *own, *_COLUMNS)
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
