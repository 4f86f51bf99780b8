"""CSV as spreadsheets and people save it, and CSV that a spreadsheet can safely open."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, product
from typing import TextIO

from labeltool.errors import LabeltoolError

MAX_TABLE_BYTES = 100_000_000
MAX_TABLE_ROWS = 500_000
MAX_TITLE_LINES = 100

Line = tuple[int, list[str]]
"""A row's cells, after the number of its first line, counting from 1."""
IsHeader = Callable[[list[str]], bool]

# Text that a spreadsheet would run. Apostrophes already in front count too, so that reading can undo the escape.
_FORMULA = re.compile(r"'*[=+\-@\s]")


class Unusable(str):
    """Stands in for a cell whose value is lost, and says why."""

    __slots__ = ()


class Number(str):
    """A cell that held a number and not text, so that its point can only be a decimal point."""

    __slots__ = ()


def too_large(name: str) -> LabeltoolError:
    return LabeltoolError(
        f"{name} has more than {MAX_TABLE_ROWS:,} rows or {MAX_TABLE_BYTES // 10**6} MB. Split it into parts."
    )


def quoted(text: str) -> str:
    """A cell, as a message shows it."""
    return repr(text if len(text) <= 70 else f"{text[:67]}...")


def write_table(header: Sequence[str], rows: Iterable[Iterable[object]], stream: TextIO) -> None:
    """Write CSV, with an apostrophe before text that a spreadsheet would take for a formula. None is an empty cell."""
    plain = csv.writer(stream, lineterminator="\n")
    quoting = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for row in chain([header], rows):
        cells = [_escape(cell) for cell in row]
        # `csv` can leave a carriage return unquoted when its lines end without one.
        (quoting if any("\r" in str(cell) for cell in cells) else plain).writerow(cells)


def read_csv(data: bytes, name: str, is_header: IsHeader) -> Iterator[Line]:
    """The header and each row below it. With no header there is nothing."""
    lines = _lines(data, name)
    if found := _find_header(lines, is_header):
        yield from _records(lines, name, *found)


def _escape(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unescape(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def _lines(data: bytes, name: str) -> list[str]:
    try:
        lines = list(islice(io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", newline=""), MAX_TABLE_ROWS + 2))
    except UnicodeDecodeError as error:
        raise LabeltoolError(
            f"{name} is not UTF-8 text: it was saved in a Windows code page or as UTF-16, or is not a table. "
            'In the spreadsheet, save it as "CSV UTF-8" or as an Excel workbook (.xlsx).'
        ) from error
    if len(lines) > MAX_TABLE_ROWS + 1:
        raise too_large(name)
    return lines


def _records(lines: list[str], name: str, start: int, separator: str) -> Iterator[Line]:
    # Strict, or one stray quotation mark would silently swallow the rows after it.
    reader = csv.reader(islice(lines, start, None), delimiter=separator, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            yield line, [_unescape(cell) for cell in cells]
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise LabeltoolError(f"{name} row {line} is not valid CSV ({error}). Check its quotation marks.") from error


def _find_header(lines: list[str], is_header: IsHeader) -> tuple[int, str] | None:
    """The first line, and the separator, that give a header. Data rows are too varied to sniff."""
    declared = re.match(r'"?sep=([^\w\s"])', lines[0], re.IGNORECASE) if lines else None
    separators = (declared[1] if declared else "") + ",;\t|"
    for start, separator in product(range(min(len(lines), MAX_TITLE_LINES + 1)), separators):
        with suppress(csv.Error):
            if is_header(next(csv.reader(islice(lines, start, None), delimiter=separator, skipinitialspace=True))):
                return start, separator
    return None
