"""Excel workbooks, read as the text that a person sees in them, and written so that text stays text."""

import io
import re
import warnings
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat

import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
from openpyxl.packaging.core import DocumentProperties
from openpyxl.utils import get_column_letter, range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import ARC_APP, ARC_CORE
from openpyxl.xml.functions import fromstring

from labeltool.errors import LabeltoolError
from labeltool.workflow.exchange.sources import printable
from labeltool.workflow.exchange.tables import MAX_TITLE_LINES, IsHeader, Line, Number, Unusable, too_large

MAX_UNPACKED_BYTES = 500_000_000
MAX_COLUMNS = 500
EXCEL_ROWS = 2**20
EXCEL_DIGITS = 15
CREATOR = "labeltool"

# What openpyxl and the parsers under it raise on a file that breaks its format.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, expat.ExpatError, OSError, EOFError, RuntimeError),
    *(SyntaxError, ValueError, TypeError, LookupError, AttributeError, OverflowError),
)
_NEEDS_ESCAPE = re.compile(f"{ILLEGAL_CHARACTERS_RE.pattern}|\r|_(?=x[0-9A-Fa-f]{{4}}_)")

# It warns of styles and extensions that it would lose on saving, and nothing that it reads is saved.
warnings.filterwarnings("ignore", module="openpyxl")


class _Layout:
    """A sheet's merged cells and formulas. openpyxl tells these only if it holds every cell, and then no results."""

    def __init__(self, sheet: Any) -> None:
        self.merged: dict[int, list[tuple[int, int]]] = defaultdict(list)
        """By first row: the column, from 0, and the last row."""
        self.formulas: set[str] = set()
        self._cell = ""
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._note
        with sheet._get_source() as xml:
            parser.ParseFile(xml)

    def _note(self, tag: str, attributes: dict[str, str]) -> None:
        match tag.rpartition(":")[2]:
            case "c":
                self._cell = attributes.get("r", "")
            case "f":
                self.formulas.add(self._cell)
            case "mergeCell":
                left, top, _, bottom = range_boundaries(attributes["ref"])
                self.merged[top].append((left - 1, bottom))


def read_workbook(data: bytes, name: str, is_header: IsHeader) -> Iterator[tuple[str, Iterator[Line]]]:
    """Each sheet's title, with its header and the rows below. A hidden sheet, or one with no header, has no rows."""
    with _plain_errors(name):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise too_large(name)
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    for sheet in book.worksheets:
        lines = _lines(sheet, name) if sheet.sheet_state == "visible" else iter(())
        header = next(dropwhile(lambda line: not is_header(line[1]), islice(lines, MAX_TITLE_LINES + 1)), None)
        yield sheet.title, _under(header, lines) if header else iter(())


def write_workbook(title: str, header: Sequence[str], rows: Iterable[Iterable[object]], stream: IO[bytes]) -> None:
    book = openpyxl.Workbook(write_only=True)
    book.properties.creator = CREATOR
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "A2"
    for number in range(1, len(header) + 1):
        sheet.column_dimensions[get_column_letter(number)].width = 36 if number == 1 else 14
    for row in chain([header], rows):
        sheet.append([_text_cell(sheet, value) if isinstance(value, str) else value for value in row])
    book.save(stream)


def is_as_written(path: Path) -> bool:
    """Whether `write_workbook` made it and no spreadsheet has saved it since, perhaps with someone's work in it."""
    with suppress(*_DAMAGE), zipfile.ZipFile(path) as archive:
        properties = DocumentProperties.from_tree(fromstring(archive.read(ARC_CORE)))
        return properties.creator == CREATOR and not properties.lastModifiedBy and b"Openpyxl" in archive.read(ARC_APP)
    return False


def _text_cell(sheet: Any, text: str) -> Any:
    """Left alone, openpyxl would store `=1+1` as a formula and `#N/A` as an error."""
    cell = WriteOnlyCell(sheet, _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text))
    cell.data_type, cell.number_format = "s", "@"
    return cell


@contextmanager
def _plain_errors(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise LabeltoolError(
            f"{name} is damaged, or is not an Excel workbook. In the spreadsheet, save it again as .xlsx."
        ) from error


def _lines(sheet: Any, name: str) -> Iterator[Line]:
    with _plain_errors(name):
        layout, carried = _Layout(sheet), dict[int, tuple[int, str]]()
        sheet.reset_dimensions()  # Some programs understate them, which would drop rows without a word.
        for number, row in enumerate(sheet.iter_rows(), 1):
            if number > EXCEL_ROWS:
                raise too_large(name)
            cells = {column: _text(cell, layout) for column, cell in enumerate(row[:MAX_COLUMNS])}
            carried |= {column: (last, cells.get(column, "")) for column, last in layout.merged.get(number, ())}
            cells |= {column: text for column, (last, text) in carried.items() if number <= last}
            yield number, [cells.get(column, "") for column in range(max(cells, default=-1) + 1)]


def _under(header: Line, lines: Iterator[Line]) -> Iterator[Line]:
    """A cell with no heading is a remark beside the table. In CSV it would be a sign that the cells have slipped."""
    yield header
    yield from ((number, cells[: len(header[1])]) for number, cells in lines)


def _text(cell: Any, layout: _Layout) -> str:
    value = cell.value
    if cell.data_type == "e":
        return Unusable(f"shows the error {value}. Correct it.")
    if value is None:
        unworked = cell.data_type != "str" and getattr(cell, "coordinate", None) in layout.formulas
        return Unusable("holds a formula with no result. Open the file in Excel and save it.") if unworked else ""
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if type(value) in (int, float):
        return _number(value, cell.number_format)
    return printable(unescape(str(value))).strip()


def _number(value: float, number_format: str) -> str:
    """A format of zeros is how Excel shows `007`."""
    if abs(value) >= 10**EXCEL_DIGITS:
        return Unusable("holds a number too long for Excel to keep. Format the column as text, and type it again.")
    return Number(f"{value:.{EXCEL_DIGITS}g}".zfill(len(number_format) if set(number_format) == {"0"} else 0))
