import csv
import io
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labeltool.errors import LabeltoolError
from labeltool.profiles import Level, Pad, Profile
from labeltool.records import Verdict
from labeltool.workflow.exchange import label_tables
from labeltool.workflow.exchange.label_rows import Row
from labeltool.workflow.exchange.label_tables import read_label_table
from labeltool.workflow.exchange.tables import write_table
from labeltool.workflow.levels import verdict_from_levels


def pad(name, *levels):
    swatches = [Level(name=level, colour="#808080", normal=normal, value=value) for level, normal, value in levels]
    return Pad(name=name, box=(0, 0, 8, 8), levels=swatches)


PROFILE = Profile(
    kind="cartridge",
    name="Three pads",
    pads=(
        pad("pH", ("3", False, None), ("4", True, None), ("7", True, None)),
        pad("SG", ("1.000", False, None), ("1.005", True, None)),
        pad("GL", ("Neg", True, 0), ("+", False, 1), ("++", False, 1000)),
    ),
)
NO_CHART = Profile(kind="cartridge", name="Crops", pads=(pad("pH"),))
PLAIN = "file,label,specimen,group,split,pH\nday/a.jpg,normal,007,Zoë,train,4\nb.jpg,,,,,\n"


def read(text, profile=PROFILE):
    return read_label_table(text.encode(), "labels.csv", profile)


def written(header, rows):
    stream = io.StringIO(newline="")
    write_table(header, rows, stream)
    return stream.getvalue()


def test_a_plain_table():
    table = read(PLAIN)
    assert table.problems == []
    assert table.rows == [
        Row("labels.csv row 2", "day/a.jpg", Verdict.NORMAL, {"pH": "4"}, "007", "Zoë", "train", None),
        Row("labels.csv row 3", "b.jpg", None, {}, None, None, None, None),
    ]


SAVED_AS = {
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "declared separator": "sep=|\n" + PLAIN.replace(",", "|"),
    "byte-order mark": "\ufeff" + PLAIN,
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "capitals": PLAIN.replace("file,label", "File,LABEL").replace("normal", "Normal").replace("train", "TRAIN"),
    "split headings": PLAIN.replace("pH", "P_H"),
    "full-width letters": PLAIN.replace("train", "\uff54rain").replace("4", "\uff14"),
    "spaces": PLAIN.replace(",", "\xa0, "),
    "quotes": PLAIN.replace("file", '"file"').replace("normal", ' "normal"'),
    "empty rows": "\n" + PLAIN.replace("\n", "\n,,,\n\n"),
    "titles": 'Readings; week 2\n"Unclosed\nFile,old.xlsx\n\n' + PLAIN,
    "backslashes": PLAIN.replace("/", "\\"),
    "empty columns": PLAIN.replace("\n", ",,\n"),
    "short rows": PLAIN.replace(",,,,,", ""),
    "extra columns": PLAIN.replace("\n", ',note,"two\nlines"\n').replace("pH,", "pH,note,"),
    "header again": PLAIN + PLAIN.splitlines()[0],
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_the_way_it_was_saved_makes_no_difference(text):
    table = read(text)
    assert table.problems == []
    assert [replace(row, place="") for row in table.rows] == [replace(row, place="") for row in read(PLAIN).rows]


@pytest.mark.parametrize("label", ["positive", "negative", "1", "ok", "unsure", "not normal"])
def test_other_labels_are_never_guessed_and_the_photo_stays(label):
    table = read(f"file,label,pH\na.jpg,{label},3\n")
    assert [(row.file, row.verdict) for row in table.rows] == [("a.jpg", Verdict.UNSURE)]
    assert table.problems[0].startswith(f"labels.csv row 2: '{label}' is not a label.")


@pytest.mark.parametrize(
    ("cells", "verdict"),
    [
        (",4,1.005,neg", Verdict.NORMAL),
        (",4,,neg", None),
        (",3,,", Verdict.ABNORMAL),
        ("normal,3,1.005,neg", Verdict.NORMAL),
        ("abnormal,4,1.005,neg", Verdict.ABNORMAL),
        ("Abnormal screen (presumptive),4,,", Verdict.ABNORMAL),
        ("unreadable,3,,", Verdict.UNREADABLE),
    ],
)
def test_the_label_rules_and_levels_fill_an_empty_one(cells, verdict):
    table = read(f"file,label,pH,SG,GL\na.jpg,{cells}\n")
    assert (table.rows[0].verdict, table.problems) == (verdict, [])
    assert table.rows[0].levels["pH"] == cells.split(",")[1]


def test_no_pads_or_an_unknown_level_never_make_a_normal():
    assert verdict_from_levels(Profile(kind="cartridge", name="Crops"), {}) is None
    assert verdict_from_levels(PROFILE, {"pH": "99", "SG": "1.005", "GL": "Neg"}) is None


@pytest.mark.parametrize(
    ("name", "text", "level"),
    [
        ("SG", "1,005", "1.005"),
        ("SG", "1.0", "1.000"),
        ("SG", "1", "1.000"),
        ("pH", "4,0", "4"),
        ("GL", "NEG", "Neg"),
        ("GL", "0", "Neg"),
        ("GL", "1 000", "++"),
    ],
)
def test_levels_are_matched_by_name_or_number(name, text, level):
    assert read(f"file;label;{name.swapcase()}\na.jpg;;{text}\n").rows[0].levels == {name: level}


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("5", "'5' is not a level of GL. Write one of: Neg, +, ++."),
        ("1,000", "'1,000' could be more than one level of GL. Write one of: +, ++."),
    ],
)
def test_a_level_off_the_chart_is_a_problem_and_the_verdict_stays(text, problem):
    table = read(f"file;label;pH;GL\na.jpg;abnormal;4;{text}\n")
    assert (table.rows[0].verdict, table.rows[0].levels) == (Verdict.ABNORMAL, {"pH": "4"})
    assert table.problems == [f"labels.csv row 2: {problem}"]


@pytest.mark.parametrize("specimen", ["1.23457E+11", "#N/A", "#REF!"])
def test_an_id_that_the_spreadsheet_spoiled_does_not_join_two_specimens(specimen):
    table = read(f"file,label,specimen\na.jpg,normal,{specimen}\nb.jpg,normal,#12\n")
    assert [row.specimen for row in table.rows] == ["#12"]
    assert table.problems[0].startswith(f"labels.csv row 2: its specimen {specimen}")


def test_pad_columns_mean_nothing_without_a_chart():
    table = read("file,label,ph,pH\na.jpg,,6.5,x\n", NO_CHART)
    assert (table.rows[0].verdict, table.rows[0].levels, table.problems) == (None, {}, [])


def test_problems_name_the_line_of_the_file():
    table = read(f'Title\nfile,label,split,sha256\n"a\nb",,,{"AB" * 32}\n\n,normal\nc.jpg,,val,12\nd,e.jpg,,,x\n')
    assert [(row.place[-1], row.split, row.sha256) for row in table.rows] == [("3", None, "ab" * 32), ("7", None, None)]
    assert [problem.split(":")[0] for problem in table.problems] == [f"labels.csv row {n}" for n in (6, 7, 7, 8)]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no file or label column"),
        (b"name,label\na.jpg,normal\n", "no file column"),
        (b"file;verdict\na.jpg;normal\n", "no label column"),
        (b"file,label,Label\n", "two columns named label"),
        (b"file,label,ph,PH\n", "two columns named pH"),
        (PLAIN.encode("cp1252"), "not UTF-8"),
        (PLAIN.encode("utf-16"), "not UTF-8"),
        (b'file,label\n"a.jpg,normal\nb.jpg,normal\n', "row 2 is not valid CSV"),
        pytest.param(b"x" * 200_000, "no file or label column", id="one huge cell"),
    ],
)
def test_a_fault_in_the_whole_file_is_named(data, cause):
    with pytest.raises(LabeltoolError, match=f"labels.csv .*{cause}"):
        read_label_table(data, "labels.csv", PROFILE)


@pytest.mark.parametrize(("limit", "size"), [("MAX_TABLE_BYTES", len(PLAIN.encode())), ("MAX_TABLE_ROWS", 2)])
def test_an_oversized_table_is_refused(limit, size, monkeypatch):
    monkeypatch.setattr(label_tables, limit, size)
    assert len(read(PLAIN).rows) == 2
    with pytest.raises(LabeltoolError, match="Split it"):
        read(PLAIN + "c.jpg\n")


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers():
    text = written(["+pad"], [["=1+1", "+", "-2", "@a", "\tb", "'quoted", -2, -0.5, None, Verdict.NORMAL]])
    assert text == "'+pad\n'=1+1,'+,'-2,'@a,'\tb,'quoted,-2,-0.5,,normal\n"


names = st.text("=+-@\t\r\n ',;\"aé1", min_size=1, max_size=8).filter(lambda text: text == text.rstrip())


@given(st.lists(st.tuples(names, st.sampled_from(["normal", "abnormal"]), names, st.sampled_from(["Neg", "+", "++"]))))
def test_what_is_written_is_read_back(rows):
    text = written(["file", "label", "group", "GL"], rows)
    table = read(text)
    assert table.problems == []
    assert [(row.file, row.verdict, row.group, row.levels["GL"]) for row in table.rows] == rows
    assert not any(cell.startswith(tuple("=+-@\t\r")) for row in csv.reader(io.StringIO(text)) for cell in row)


@given(st.text(',;"\n\r\0 .1ae-'), st.binary(max_size=20))
def test_any_input_gives_a_table_or_a_plain_refusal(body, junk):
    for data in (junk, f"file,label,SG,split\n{body}".encode()):
        with suppress(LabeltoolError):
            assert all(row.file for row in read_label_table(data, "labels.csv", PROFILE).rows)
