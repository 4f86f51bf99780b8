import re
import shutil
import subprocess
import sys

import openpyxl
import pytest

from labeltool.errors import LabeltoolError
from labeltool.records import Actor, Role
from labeltool.store import photos, specimens
from labeltool.workflow import retrain
from labeltool.workflow.create import create_workspace
from labeltool.workflow.exchange.export import export, label_rows
from labeltool.workflow.exchange.importing import import_photos, table_for
from labeltool.workflow.exchange.matching import TableFile
from labeltool.workflow.exchange.sources import Source, find_sources
from tests.serving import rows_of
from tests.specimens import add, say, tiny_png, verdict_of, verdicts
from tests.vision.test_stripping import PLACE, located
from tests.workflow.test_importing import bring

FILES = {"=1+1.png": tiny_png(1), "a/x.png": tiny_png(2), "b/x.png": tiny_png(3), "nul.png": tiny_png(4)}
FILES["phone.jpg"] = located("JPEG")
TABLE = """file,label,specimen,group,split,boxes
=1+1.png,normal,007,=A1,test,
a/x.png,abnormal,S2,,train,"[[0.1,0.2,0.3,0.4],[0.5,0.5,0.7000000000000001,1]]"
b/x.png,abnormal,S2,,train,
nul.png,,,,train,
phone.jpg,unreadable,,,train,"""


@pytest.fixture
def shop(tmp_path):
    shop = create_workspace(tmp_path / "shop", "surface")
    report = import_photos(shop, [Source(*file) for file in FILES.items()], TableFile("t.csv", TABLE.encode()))
    assert report.problems == []
    return shop


def facts(workspace):
    return [[row.get(key) for key in ("label", "specimen", "group", "split", "boxes")] for row in label_rows(workspace)]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_a_table_imports_back_to_the_same_labels_and_boxes(shop, tmp_path, name):
    export(shop, tmp_path / name)
    other = create_workspace(tmp_path / "other", "surface")
    for target, new in ((other, 3), (other, 0), (shop, 0)):
        report = import_photos(target, [Source(*file) for file in FILES.items()], table_for([], tmp_path / name))
        assert (report.problems, report.new_labels, photos.count(target)) == ([], new, 5)
        assert facts(target) == facts(shop)
    assert facts(other)[1][-1] == "[[0.1,0.2,0.3,0.4],[0.5,0.5,0.7000000000000001,1.0]]"


def test_class_folders_name_no_place_and_come_back_as_the_same_photos(shop, tmp_path):
    out, other = tmp_path / "out", create_workspace(tmp_path / "other", "surface")
    assert export(shop, out) == []
    files = {path.relative_to(out).as_posix(): path.read_bytes() for path in out.rglob("*") if path.is_file()}
    assert set(files) == {
        *("labels.csv", "normal/=1+1.png", "abnormal/x.png", "abnormal/x-3.png"),
        *("unlabelled/nul_.png", "unreadable/phone.jpg"),
    }
    assert not any(PLACE in data for data in files.values())
    for target, table in ((other, table_for([out], None)), (shop, table_for([out], None)), (shop, None)):
        report = import_photos(target, find_sources([out]).sources, table)
        assert (report.problems, photos.count(target)) == ([], 5)
        assert facts(target) == facts(shop)
    assert report.new_labels == 0


def test_a_missing_photo_is_listed_and_the_rest_are_exported(shop, tmp_path):
    photos.path_of(shop, photos.get(shop, 1)).unlink()
    assert "missing" in export(shop, tmp_path / "out")[0]
    assert len(rows_of((tmp_path / "out" / "labels.csv").read_text("utf-8"))) == 4


def test_an_old_export_undoes_no_correction_but_an_edited_one_counts(workspace, tmp_path):
    photo, table = add(workspace, 1), tmp_path / "out.csv"
    say(workspace, photo, "normal")
    export(workspace, table)
    say(workspace, photo, "abnormal")
    assert "that stands" in bring(workspace, table=table).notes[0]
    assert verdict_of(workspace, photo) == "abnormal"
    table.write_bytes(table.read_bytes().replace(b",normal,", b",unreadable,"))
    bring(workspace, table=table)
    assert verdict_of(workspace, photo) == "unreadable"


def test_an_export_does_not_label_another_photo_of_the_same_name(workspace, tmp_path):
    say(workspace, add(workspace, 1), "normal")
    export(workspace, tmp_path / "out.csv")
    other = create_workspace(tmp_path / "other", "crops")
    import_photos(other, [Source("1.png", tiny_png(2))])
    assert "name and sha256" in bring(other, table=tmp_path / "out.csv").problems[0]
    assert verdicts(other) == {"1.png": None}


def test_a_technicians_table_does_not_change_someone_elses_label(workspace):
    say(workspace, add(workspace, 1), "abnormal")
    add(workspace, 2)
    table = TableFile("t.csv", b"file,label\n1.png,normal\n2.png,normal")
    report = import_photos(workspace.acting_as(Actor("another", Role.TECHNICIAN)), [], table)
    assert verdicts(workspace) == {"1.png": "abnormal", "2.png": "normal"}
    assert "row 2, 1.png: tester has labelled this" in report.problems[0]


def test_a_superseded_photo_never_comes_back_as_a_current_one(workspace, tmp_path):
    first = add(workspace, 1, specimen="S1")
    say(workspace, first, "normal")
    export(workspace, tmp_path / "before.csv")
    retake = add(workspace, 2)
    workspace.db.run("UPDATE specimens SET name = NULL, superseded_by = ? WHERE name = 'S1'", [retake.specimen_id])
    workspace.db.run("UPDATE specimens SET name = 'S1' WHERE id = ?", [retake.specimen_id])
    assert [row["file"] for row in label_rows(workspace)] == ["2.png"]
    assert "superseded" in bring(workspace, table=tmp_path / "before.csv").notes[0]
    current = specimens.get(workspace, retake.specimen_id)
    assert (len(current.photos), current.label) == (1, None)


def test_only_an_untouched_export_is_ever_replaced(shop, tmp_path):
    for _ in range(2):
        export(shop, tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    book.properties.lastModifiedBy = "someone in the lab"
    book.save(tmp_path / "out.xlsx")
    before = (tmp_path / "out.xlsx").read_bytes()
    for path in (tmp_path / "out.xlsx", tmp_path, shop.folder):
        with pytest.raises(LabeltoolError, match="left alone"):
            export(shop, path)
    assert (tmp_path / "out.xlsx").read_bytes() == before


def check_instructions(folder, stem):
    """Run the code that comes with a model, on its sample and on `photo.jpg`."""
    readme = (folder / f"{stem}.README.md").read_text("utf-8")
    run, prepare = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    check = f"assert picture.shape == np.asarray(Image.open('{stem}.sample.png')).shape"
    done = subprocess.run([sys.executable, "-c", run + prepare + check], cwd=folder, capture_output=True, check=True)
    assert float(done.stdout) == pytest.approx(float(re.search(r"score is (\S+)", readme)[1]), abs=1e-4)


def test_an_exported_model_runs_as_its_instructions_say(trained, trained_folder, tmp_path):
    export(trained, tmp_path / "cups.onnx")
    shutil.copy(trained_folder.parent / "cartridges" / "000.jpg", tmp_path / "photo.jpg")
    check_instructions(tmp_path, "cups")
    with pytest.raises(LabeltoolError, match="left alone"):
        export(trained, tmp_path / "cups.onnx")


def test_so_does_one_with_a_backbone(shop, tmp_path):
    for seed in range(10, 16):
        say(shop, add(shop, seed, split="train"), ("normal", "abnormal")[seed % 2])
    retrain.retrain(shop)
    export(shop, tmp_path / "tiles.onnx")
    (tmp_path / "photo.jpg").write_bytes(FILES["phone.jpg"])
    check_instructions(tmp_path, "tiles")
