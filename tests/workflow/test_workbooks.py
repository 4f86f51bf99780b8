import io
import zipfile
from contextlib import suppress
from datetime import date

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labeltool.errors import LabeltoolError
from labeltool.workflow.exchange import workbooks
from labeltool.workflow.exchange.label_tables import read_label_table
from labeltool.workflow.exchange.workbooks import write_workbook
from tests.workflow.test_tables import PROFILE

SHEET = "xl/worksheets/sheet1.xml"


def book_of(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def rewritten(data, name, change):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return file.getvalue()


def read(data):
    return read_label_table(data, "labels.xlsx", PROFILE)


def test_numbers_and_dates_read_as_they_show():
    book = book_of(["file", "label", "specimen", "group", "pH", "SG"], ["a.jpg", "normal", 7, date(2026, 3, 1), 4.0, 1])
    book.active["C2"].number_format = "000"
    book.active.append(["b.jpg", None, 123456789012, 0.1 + 0.2, 3, 1.005])
    table = read(saved(book))
    assert table.problems == []
    assert [(row.specimen, row.group, row.levels) for row in table.rows] == [
        ("007", "2026-03-01", {"pH": "4", "SG": "1.000"}),
        ("123456789012", "0.3", {"pH": "3", "SG": "1.005"}),
    ]


def test_a_merged_title_is_passed_over_and_a_merged_cell_counts_for_each_of_its_rows():
    header = ["File", "Label", "Specimen"]
    book = book_of(["Week 2"], [], header, ["a.jpg", "abnormal", "S1", None, "a remark"], ["b.jpg"], ["c.jpg"])
    for cells in ("A1:C2", "B4:B5", "C4:C5"):
        book.active.merge_cells(cells)
    table = read(saved(book))
    assert [(row.verdict, row.specimen) for row in table.rows] == [("abnormal", "S1")] * 2 + [(None, None)]
    assert table.rows[1].place == "labels.xlsx sheet 'Sheet' row 5"


def test_every_visible_sheet_with_a_header_is_read():
    book = book_of(["Instructions"])
    for title in ("Monday", "Tuesday", "Old"):
        book.create_sheet(title).append(["file", "label"])
        book[title].append([f"{title}.jpg", "normal"])
    book["Old"].sheet_state = "hidden"
    table = read(saved(book))
    assert [row.file for row in table.rows] == ["Monday.jpg", "Tuesday.jpg"]
    assert [note.split("'")[1] for note in table.notes] == ["Sheet", "Old"]


def test_a_formula_gives_the_result_that_excel_saved():
    data = saved(book_of(["file", "label"], ["a.jpg", "=LOWER(Z1)"], ["b.jpg", "=LOWER(Z2)"]))

    def calculate(xml):
        xml = xml.replace(b"<v/>", b"<v></v>").replace(b"<v />", b"<v></v>").replace(b"><f>", b' t="str"><f>')
        return xml.replace(b"<v></v>", b"<v>abnormal</v>", 1)

    table = read(rewritten(data, SHEET, calculate))
    assert ([row.verdict for row in table.rows], table.problems) == (["abnormal", None], [])


@pytest.mark.parametrize(
    ("value", "cause"),
    [("=A1", "formula with no result"), ("#N/A", "the error #N/A"), (2e17, "too long"), ("1.23457E+11", "rounded")],
)
def test_a_cell_whose_value_is_lost_never_names_a_specimen(value, cause):
    table = read(saved(book_of(["file", "label", "specimen"], ["a.jpg", "normal", value], ["b.jpg", "normal", "S"])))
    assert [row.file for row in table.rows] == ["b.jpg"]
    assert "row 2: its specimen" in table.problems[0] and cause in table.problems[0]


def test_rows_beyond_the_size_that_a_sheet_declares_are_read():
    data = saved(book_of(["file", "label"], ["a.jpg", "normal"]))
    assert len(read(rewritten(data, SHEET, lambda xml: xml.replace(b'ref="A1:B2"', b'ref="A1:A1"'))).rows) == 1


def test_a_file_that_cannot_be_read_is_named_with_its_cause(monkeypatch):
    data = saved(book_of(["file", "label"]))
    for bad, cause in (
        (data[:500], "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "old Excel"),
        (saved(book_of()), "no file"),
    ):
        with pytest.raises(LabeltoolError, match=cause):
            read(bad)
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(LabeltoolError, match="Split it"):
        read(data)


names = st.lists(st.sampled_from([*"=+-@'a0é\x01\r\n", "#N/A", "_x0041_"]), min_size=1, max_size=5).map("".join)


@given(
    st.lists(
        st.tuples(names, st.just("normal"), names).filter(lambda row: all(c == c.strip() for c in row)), max_size=3
    )
)
def test_text_stays_text(rows):
    file = io.BytesIO()
    write_workbook("labels", ["file", "label", "group"], rows, file)
    assert [(row.file, row.verdict, row.group) for row in read(file.getvalue()).rows] == rows
    assert {cell.data_type for row in openpyxl.load_workbook(file).active for cell in row} == {"s"}


WHOLE = saved(book_of(["file", "label"], ["a.jpg", 5, date(2026, 1, 1)]))


@given(st.sampled_from([None, SHEET, "xl/workbook.xml", "xl/styles.xml"]), st.floats(0, 1), st.binary(max_size=3))
def test_a_damaged_workbook_gives_a_table_or_a_plain_refusal(member, where, junk):
    def spoil(data):
        at = int(where * len(data))
        return data[:at] + junk + data[at + 2 :]

    with suppress(LabeltoolError):
        assert all(row.file for row in read(rewritten(WHOLE, member, spoil) if member else spoil(WHOLE)).rows)
