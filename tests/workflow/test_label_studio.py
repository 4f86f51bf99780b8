import json
import shutil
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labeltool.errors import LabeltoolError
from labeltool.profiles import Profile
from labeltool.store import specimens
from labeltool.workflow.create import create_workspace
from labeltool.workflow.exchange.importing import import_photos
from labeltool.workflow.exchange.label_tables import read_label_table
from labeltool.workflow.exchange.matching import TableFile
from labeltool.workflow.exchange.sources import Source
from tests.specimens import tiny_png, verdicts
from tests.workflow.test_importing import bring

AGREED = {
    **dict.fromkeys(["scan_01.jpg", "scan_05.jpg", "scan_08.jpg", "scan 11 (copy).jpg"], "normal"),
    **dict.fromkeys(["scan_02.jpg", "scan_04.jpg", "röntgen_胸部_12.jpg"], "abnormal"),
}
EXPORTS = [f"{some}export{form}" for some in ("", "all_tasks_") for form in (".json", "_min.json", ".csv")]


@pytest.mark.parametrize("way", ["together", "photos first", "table alone"])
@pytest.mark.parametrize("name", EXPORTS)
def test_each_real_export_gives_the_labels_that_people_agreed_on(real_photos, tmp_path, name, way):
    folder, shop = real_photos / "label-studio-export", create_workspace(tmp_path / "shop", "surface")
    table, images = folder / name, [folder / "images"]
    if way == "photos first":
        bring(shop, images.pop())
        table = shutil.copy(table, tmp_path / name)
    report = bring(shop, *(images if way == "together" else []), table=table)
    assert {file.rpartition("/")[2]: verdict for file, verdict in verdicts(shop).items() if verdict} == AGREED
    assert len(report.problems) == 2 and "scan_03" in report.problems[0] and "scan_06" in report.problems[1]
    assert sum("skipped" in note for note in report.notes) == (2 if name.endswith("export.json") else 0)
    boxes = [
        (one.photos[0].name[-6:], mark.box) for one in specimens.every(shop) if one.label for mark in one.label.marks
    ]
    assert boxes == [("04.jpg", (0.25, 0.125, 0.75, 0.5))]
    again = bring(shop, table=table)
    assert (again.new_photos, again.new_labels) == (0, 0)


def task(image, *answers, **more):
    results = [[{"from_name": "finding", "value": {"choices": answer.split("+")}}] for answer in answers]
    return {"data": {"photo": image}, "annotations": [{"result": result} for result in results], **more}


def bring_tasks(workspace, names, *tasks):
    sources = [Source(name, tiny_png(seed)) for seed, name in enumerate(names)]
    return import_photos(workspace, sources, TableFile("export.json", json.dumps(tasks).encode()))


def test_only_choices_that_people_made_and_agree_on_become_labels(workspace):
    skipped, guess = task("e.png", "normal"), task("f.png", "normal")["annotations"]
    skipped["annotations"][0]["was_cancelled"] = True
    report = bring_tasks(
        workspace,
        ["a (1).png", "day 1/b.png", *(f"{letter}.png" for letter in "cdef")],
        task("/data/upload/7/0123abcd-a_1.png", "Normal", "normal"),
        task("/data/local-files/?d=day%201/b.png", "abnormal"),
        task("https://example.com/c.png?signature=1", "normal", "maybe"),
        task("d.png", "normal+abnormal"),
        skipped,
        task("f.png", predictions=guess, drafts=guess),
    )
    assert {name: said for name, said in verdicts(workspace).items() if said} == {
        "a (1).png": "normal",
        "day 1/b.png": "abnormal",
    }
    assert [problem.split("'")[1] for problem in report.problems] == ["maybe", "normal + abnormal"]
    assert "task 5, e.png: Someone skipped" in report.notes[0]


def test_names_that_an_upload_made_alike_label_nothing(workspace):
    uploads = ["aaaaaaaa-a_1.png", "bbbbbbbb-b.png", "cccccccc-b.png"]
    report = bring_tasks(
        workspace, ["a 1.png", "a_1.png", "b.png"], *(task(f"/data/upload/1/{n}", "normal") for n in uploads)
    )
    assert set(verdicts(workspace).values()) == {None}
    assert "2 photos" in report.problems[0] and "2 uploads" in report.problems[1]


def test_a_tasks_own_data_is_nobodys_verdict(workspace):
    bring_tasks(workspace, ["a.png"], {"data": {"image": "a.png", "label": "normal"}})
    bring_tasks(workspace, ["a.png"], {"image": "a.png", "label": "normal", "annotation_id": None})
    assert verdicts(workspace) == {"a.png": None}


def test_two_questions_that_could_be_the_verdict_are_refused(workspace):
    with pytest.raises(LabeltoolError, match="finding or focus"):
        bring_tasks(workspace, [], {"image": "a.png", "finding": "abnormal", "focus": "normal"})


keys = st.sampled_from(["data", "annotations", "result", "value", "choices", "image", "label", "x", "height", "id"])
leaves = st.none() | st.booleans() | st.floats() | st.sampled_from(["a.jpg", "normal", "", '[{"', "\ud800", 3])
documents = st.recursive(leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4))


@given(st.lists(st.dictionaries(keys, documents), max_size=3))
def test_any_json_gives_a_table_or_a_plain_refusal(document):
    with suppress(LabeltoolError):
        table = read_label_table(json.dumps(document).encode(), "export.json", Profile(kind="part", name="Part"))
        assert all(row.file for row in table.rows)
