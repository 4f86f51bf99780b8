import io
import random
from datetime import date

import openpyxl
import pytest

import labeltool
from labeltool.errors import LabeltoolError
from labeltool.profiles import Profile
from labeltool.records import Actor, Role
from labeltool.store import audit, photos, specimens
from labeltool.workflow.create import create_workspace
from labeltool.workflow.exchange.export import label_table
from labeltool.workflow.exchange.importing import import_photos
from labeltool.workflow.exchange.label_tables import read_label_table
from labeltool.workflow.exchange.matching import TableFile
from labeltool.workflow.lab import reports
from labeltool.workflow.values import scales_of
from tests.specimens import add, say, specimen_of

PH = {"5": False, "5.5": False, "6": True, "7.5": True, "8.5": False}
PROTEIN = {"negative": True, "15": True, "30": False, "300": False, "2000": False}
KETONES = {"negative": True, "+": False, "++": False}


def strip(folder, **rows):
    text = 'kind = "cartridge"\nname = "strip"\n'
    for place, (pad, row) in enumerate(rows.items()):
        levels = (f'{{ name = "{name}", colour = "#808080", normal = {str(ok).lower()} }}' for name, ok in row.items())
        text += f'[[pads]]\nname = "{pad}"\nbox = [{10 * place}, 0, 8, 8]\nlevels = [{", ".join(levels)}]\n'
    folder.mkdir(exist_ok=True)
    (folder / "strip.toml").write_text(text)
    workspace = create_workspace(folder / "lab", str(folder / "strip.toml"))
    for seed in range(1, 5):
        add(workspace, seed, split="train" if seed < 4 else "test")
    return workspace


@pytest.fixture
def ph(tmp_path):
    return strip(tmp_path, pH=PH)


@pytest.fixture
def urine(tmp_path):
    return strip(tmp_path, pH=PH, PRO=PROTEIN, KET=KETONES)


def bring(workspace, table):
    return import_photos(workspace, [], TableFile("t.csv", table.encode() if isinstance(table, str) else table))


def said(workspace):
    return {
        one.photos[0].name: (one.label.verdict, one.label.measured) for one in specimens.every(workspace) if one.label
    }


@pytest.mark.parametrize(
    ("pad", "text", "value"),
    [
        *[("pH", text, 5.62) for text in ("5.62", "5,62", " 5.620", "5,620", "5.62E+00")],
        *[("PRO", text, 1500) for text in ("1500", "1 500", "1,500.0", "1.500,0")],
        *[("PRO", "0", 0), ("PRO", "0,125", 0.125), ("PRO", "1.5000", 1.5)],
    ],
)
def test_a_value_is_read_however_it_is_spelled(urine, pad, text, value):
    table = read_label_table(
        f"file;label;{pad.upper()}_Value\na;abnormal;{text}\nb;normal;".encode(), "t", urine.profile
    )
    assert (table.problems, [row.measured for row in table.rows]) == ([], [{pad: value}, {}])


@pytest.mark.parametrize(
    ("pad", "text", "cause"),
    [
        *[("pH", text, "is not a number") for text in ("high", "<5", "5.6 pH", "nan", "inf", "1e999", "5.6.2")],
        *[("pH", text, "far outside") for text in ("562", "56,2", "0.562", "-5")],
        ("pH", "2027-06-05", "took it for a date"),
        ("PRO", "1,500", "could be 1.5 or 1500. Write 1.5 or 1500"),
        ("KET", "15", "takes no value"),
    ],
)
def test_a_bad_value_is_listed_by_row_and_the_label_still_goes_in(urine, pad, text, cause):
    [problem] = bring(urine, f"file;label;{pad} value\n1.png;abnormal;{text}").problems
    assert problem.startswith("t.csv row 2: ")
    assert cause in problem
    assert said(urine) == {"1.png": ("abnormal", {})}


def test_a_column_for_no_pad_is_not_passed_over_unsaid(ph):
    assert "pH meter value was passed over" in bring(ph, "file,label,pH meter value\n1.png,normal,7").notes[0]


def test_a_value_settles_a_verdict_only_where_the_limit_cannot_lie(ph):
    [problem] = bring(ph, "file,pH value\n1.png,5.2\n2.png,5.7\n3.png,6\n4.png,9.1").problems
    assert problem.startswith("t.csv row 3, 2.png: It has no label, and pH 5.7 does not settle one")
    assert said(ph) == {
        "1.png": ("abnormal", {"pH": 5.2}),
        "3.png": ("normal", {"pH": 6}),
        "4.png": ("abnormal", {"pH": 9.1}),
    }


def test_a_value_that_contradicts_its_verdict_gives_no_label(ph):
    report = bring(ph, "file,label,pH value\n1.png,normal,5.2\n2.png,abnormal,7\n3.png,normal,5.7\n4.png,abnormal,5.7")
    assert [problem[:20] for problem in report.problems] == ["t.csv row 2: pH 5.2 ", "t.csv row 3: pH 7 is"]
    assert set(said(ph)) == {"3.png", "4.png"}


def test_another_pad_may_be_what_is_abnormal(urine):
    assert (
        bring(urine, "file,label,pH value,PRO value\n1.png,abnormal,7,15\n2.png,,7,15").problems[0][:11]
        == "t.csv row 3"
    )
    assert said(urine) == {"1.png": ("abnormal", {"pH": 7, "PRO": 15})}


def test_no_value_is_plainly_on_a_side_that_some_limit_would_deny():
    rng = random.Random(0)
    for _ in range(200):
        numbers = sorted(rng.sample(range(100), rng.randint(2, 7)), reverse=rng.random() < 0.5)
        inside = rng.choice(numbers)
        low, high = inside - rng.uniform(0, 40), inside + rng.uniform(0, 40)
        levels = [{"name": number, "colour": "#808080", "normal": low <= number <= high} for number in numbers]
        scale = scales_of(
            Profile(kind="cartridge", name="x", pads=[{"name": "A", "box": (0, 0, 1, 1), "levels": levels}])
        )["A"]
        assert all(scale.verdict(number) for number in numbers)
        for value in (rng.uniform(0, 150) for _ in range(30)):
            assert scale.verdict(value) in (None, "normal" if low <= value <= high else "abnormal")


def test_values_are_added_to_labels_once_and_leave_the_rest_of_them(ph):
    say(ph, photos.get(ph, 1), "normal", levels={"pH": "6"}, shown_version="v1")
    say(ph, photos.get(ph, 2), "abnormal", source="review")
    table = "file,label,pH value\n1.png,normal,6.1\n2.png,,5.7"
    assert [(report.new_labels, report.problems) for report in (bring(ph, table), bring(ph, table))] == [
        (2, []),
        (0, []),
    ]
    assert said(ph) == {"1.png": ("normal", {"pH": 6.1}), "2.png": ("abnormal", {"pH": 5.7})}
    first, second = (specimen_of(ph, photos.get(ph, number)).label for number in (1, 2))
    assert (first.levels, first.shown_version, second.source) == ({"pH": "6"}, "v1", "review")
    say(ph, photos.get(ph, 2), "normal", source="review", measured={"pH": 5.9})
    assert bring(ph, table).new_labels == 0
    bring(ph, "file,label,pH\n1.png,normal,7.5")
    assert said(ph) == {"1.png": ("normal", {"pH": 6.1}), "2.png": ("normal", {"pH": 5.9})}


def test_a_technician_cannot_add_to_a_reviewers_label(ph):
    say(ph, photos.get(ph, 1), "abnormal", source="review")
    [problem] = bring(ph.acting_as(Actor("tester", Role.TECHNICIAN)), "file,pH value\n1.png,5.7").problems
    assert "reviewer" in problem
    assert said(ph) == {"1.png": ("abnormal", {})}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_an_export_imports_back_to_the_same_values(urine, tmp_path, suffix):
    assert label_table(urine).decode("utf-8-sig").startswith("file,label,split,specimen,group,pH,PRO,KET,person,")
    for number, value in enumerate((1.125, 1125, 0, 1e-5), 1):
        say(urine, photos.get(urine, number), "abnormal", measured={"PRO": value})
    other = strip(tmp_path / "other", pH=PH, PRO=PROTEIN, KET=KETONES)
    for target, new in ((other, 4), (other, 0), (urine, 0)):
        report = bring(target, label_table(urine, suffix))
        assert (report.problems, report.new_labels, said(target)) == ([], new, said(urine))


def test_a_number_in_a_workbook_is_never_ambiguous(urine):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["File", "Label", "pro VALUE"], ["1.png", "abnormal", 1.125], ["2.png", "abnormal", "1.125"]):
        book.active.append(row)
    book.save(file)
    assert "row 3: its PRO value '1.125' could be" in bring(urine, file.getvalue()).problems[0]
    assert said(urine)["1.png"] == ("abnormal", {"PRO": 1.125})


@pytest.mark.parametrize(
    ("verdict", "values", "cause"),
    [
        ("normal", {"pH": 5.1}, "outside the normal"),
        ("abnormal", {"pH": 51}, "far outside"),
        ("normal", {"GL": 1}, "GL"),
    ],
)
def test_the_server_and_python_refuse_alike(ph, verdict, values, cause):
    with pytest.raises(LabeltoolError, match=cause):
        say(ph, photos.get(ph, 1), verdict, measured=values)
    with pytest.raises(LabeltoolError, match=cause):
        labeltool.open(ph.folder).label("1.png", verdict, values=values)
    assert said(ph) == {}


def test_python_gives_and_lists_values(ph):
    lab = labeltool.open(ph.folder)
    assert "pH value" not in lab.labels()
    for name, value in {"1.png": 5.62, "2.png": "5,7", "3.png": float("nan")}.items():
        lab.label(name, "abnormal", values={"pH": value})
    assert lab.labels()["pH value"].fillna(0).tolist() == [5.62, 5.7, 0, 0]


def test_a_value_outlasts_a_new_reading_and_an_undo_until_it_is_cleared(ph):
    photo = photos.get(ph, 1)
    say(ph, photo, "abnormal", measured={"pH": 5.7})
    say(ph, photo, "normal")
    assert said(ph) == {"1.png": ("normal", {"pH": 5.7})}
    cleared = say(ph, photo, "normal", source="review", measured={})
    assert said(ph) == {"1.png": ("normal", {})}
    say(ph, photo, action="undo", undoes=cleared.uid)
    assert said(ph) == {"1.png": ("normal", {"pH": 5.7})}
    [entry] = audit.find(ph, audit.Search(action="corrected a value"), count=9)
    assert entry.detail == "Photo 1 had pH 5.7 by tester, now none"


def test_reports_show_values_and_have_no_place_for_them_otherwise(urine):
    say(urine, photos.get(urine, 1), "abnormal", levels={"KET": "+"}, measured={"pH": 5.62, "PRO": 0})
    say(urine, photos.get(urine, 2), "abnormal", levels={"KET": "+"})
    assert all(text in reports.of_specimen(urine, 1) for text in ("Measured value", "<td>5.62</td>", "<td>0</td>"))
    assert "Measured value" not in reports.of_specimen(urine, 2)
    assert "pH measured 5.62" in reports.of_day(urine, date.today())
