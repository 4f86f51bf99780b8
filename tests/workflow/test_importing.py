import gc
import threading

import psutil

from labeltool.records import Capture, now
from labeltool.store import labels, readings, specimens
from labeltool.vision.decode import MAX_FILE_BYTES
from labeltool.workflow import retrain
from labeltool.workflow.create import create_workspace
from labeltool.workflow.exchange.export import label_table
from labeltool.workflow.exchange.importing import import_photos, open_table
from labeltool.workflow.exchange.matching import TableFile
from labeltool.workflow.exchange.sources import Source, find_sources, folders_to_ask_about
from labeltool.workflow.preparing import THREADS
from tests.serving import labeltool
from tests.specimens import add, say, tiny_png, verdict_of, verdicts, write_tiny


def bring(workspace, *paths, table=None, **options):
    return import_photos(workspace, find_sources(paths).sources, table and open_table(table), **options)


def table_in(folder, text):
    folder.mkdir(exist_ok=True)
    (folder / "labels.csv").write_text(text)
    return folder / "labels.csv"


def test_only_folders_named_normal_and_abnormal_label_their_photos(workspace, tmp_path):
    names = ["Normal/a.png", "ABNORMAL/monday/b.png", "positive/c.png", "d.png", "ABNORMAL/normal/e.png"]
    folder = write_tiny(tmp_path / "lab", names)
    assert {"positive", "monday"} <= set(folders_to_ask_about(find_sources([folder]).sources))
    report = bring(workspace, folder)
    assert verdicts(workspace) == dict(
        zip((f"lab/{n}" for n in names), ["normal", "abnormal", None, None, None], strict=True)
    )
    assert "abnormal and normal" in report.problems[0]
    bring(workspace, folder, meanings={"positive": "abnormal"})
    assert verdicts(workspace)["lab/positive/c.png"] == "abnormal"


def test_broken_and_oversized_files_are_listed_and_the_rest_go_in(workspace, tmp_path):
    folder = write_tiny(tmp_path / "lab", ["good.png"])
    (folder / "cut.png").write_bytes(tiny_png(5)[:200])
    (folder / "empty.jpg").touch()
    with (folder / "huge.tif").open("wb") as huge:
        huge.truncate(MAX_FILE_BYTES + 1)
    report = bring(workspace, folder, tmp_path / "absent.png")
    assert list(verdicts(workspace)) == ["lab/good.png"]
    assert [problem.split(":")[0].split("/")[1] for problem in report.problems] == [
        "cut.png",
        "empty.jpg",
        "huge.tif",
        "absent.png",
    ]
    assert "larger than" in report.problems[2]


def test_an_export_imported_twice_gives_the_same_photos_and_labels(workspace, tmp_path):
    folder = write_tiny(
        tmp_path / "lab", ["normal/1.png", "normal/=2.png", "normal/ü.png", "abnormal/1.png", "abnormal/5.png"]
    )
    bring(workspace, folder)
    exported = tmp_path / "elsewhere.csv"
    exported.write_bytes(label_table(workspace))
    other = create_workspace(tmp_path / "other", "crops")
    bring(other, folder, meanings={})
    for target in (workspace, other, other):
        assert bring(target, table=exported).problems == []
        assert verdicts(target) == verdicts(workspace)
        assert target.db.value("SELECT count(*) FROM labels") == target.db.value("SELECT count(*) FROM photos") == 5


def test_importing_an_old_table_again_does_not_undo_a_correction(workspace, tmp_path):
    table = table_in(write_tiny(tmp_path / "lab", ["a.png"]), "file,label\na.png,normal")
    bring(workspace, table=table)
    photo = specimens.every(workspace)[0].photos[0]
    say(workspace, photo, "abnormal")
    assert bring(workspace, table=table).new_labels == 0
    assert verdict_of(workspace, photo) == "abnormal"


def test_a_changed_table_changes_the_label_and_can_change_it_back(workspace, tmp_path):
    folder = write_tiny(tmp_path / "lab", ["a.png"])
    for verdict in ("normal", "abnormal", "normal"):
        bring(workspace, table=table_in(folder, f"file,label\na.png,{verdict}"))
        assert verdicts(workspace) == {"a.png": verdict}


def test_a_row_that_could_mean_two_photos_or_none_labels_nothing(workspace, tmp_path):
    bring(workspace, write_tiny(tmp_path / "lab", ["monday/1.png", "tuesday/1.png"]))
    rows = "file,label\n1.png,normal\nwednesday/1.png,normal\nTuesday\\1.PNG,abnormal"
    report = bring(workspace, table=table_in(tmp_path / "desk", rows))
    assert verdicts(workspace) == {"lab/monday/1.png": None, "lab/tuesday/1.png": "abnormal"}
    assert "row 2, 1.png: 2 photos" in report.problems[0]
    assert "row 3, wednesday/1.png: No photo" in report.problems[1]


def test_rows_that_contradict_each_other_label_nothing(workspace, tmp_path):
    folder = write_tiny(tmp_path / "lab", ["a.png"])
    (folder / "copy.png").write_bytes(tiny_png(0))
    report = bring(workspace, table=table_in(folder, "file,label\na.png,normal\ncopy.png,abnormal"))
    assert verdicts(workspace) == {"a.png": None}
    assert "row 2" in report.problems[0] and "row 3" in report.problems[0]


def test_a_file_that_has_changed_since_the_export_does_not_take_its_label(workspace, tmp_path):
    table = table_in(write_tiny(tmp_path / "lab", ["a.png"]), f"file,label,sha256\na.png,normal,{'0' * 64}")
    assert "sha256 differs" in bring(workspace, table=table).problems[0]
    assert verdicts(workspace) == {}


def test_uploaded_files_find_their_rows_without_their_folders(workspace):
    table = TableFile("labels.csv", b"file,label\nimages/a.png,abnormal\nx/b.png,normal\ny/b.png,normal")
    sources = [Source("a.png", tiny_png(1)), Source("b.png", tiny_png(2))]
    assert len(import_photos(workspace, sources, table).problems) == 2
    assert verdicts(workspace) == {"images/a.png": "abnormal", "b.png": None}


def test_a_workspace_inside_the_imported_folder_is_not_imported_into_itself(tmp_path):
    workspace = create_workspace(write_tiny(tmp_path, ["a.png"]), "crops")
    add(workspace, 9)
    assert [source.content.name for source in find_sources([tmp_path]).sources] == ["a.png"]


def test_two_people_label_during_an_import_and_a_retrain(trained, tmp_path):
    targets = [add(trained, seed) for seed in range(100)]
    folder = write_tiny(tmp_path / "lab", [f"{number}.png" for number in range(1000)], first_seed=100)
    work = [lambda half=half: [say(trained, photo, "unreadable") for photo in targets[half::2]] for half in (0, 1)]
    threads = [threading.Thread(target=one) for one in (lambda: bring(trained, folder), *work)]
    for thread in threads:
        thread.start()
    assert retrain.retrain(trained) == "v2"
    for thread in threads:
        thread.join()
    assert all(len(labels.history(trained, photo.specimen_id)) == 1 for photo in targets)
    assert len(verdicts(trained)) == 60 + 100 + 1000


def test_a_label_that_is_not_understood_keeps_other_views_from_making_a_normal(tmp_path):
    shop, folder = create_workspace(tmp_path / "shop", "surface"), write_tiny(tmp_path / "lab", ["a.png", "b.png"])
    report = bring(shop, table=table_in(folder, "file,label,specimen\na.png,normal,S\nb.png,scratched,S"))
    assert (len(report.problems), verdicts(shop)) == (1, {"a.png": None, "b.png": None})


def test_importing_a_photo_again_mends_its_stored_copy(workspace, tmp_path):
    bring(workspace, folder := write_tiny(tmp_path / "lab", ["a.png"]))
    (stored,) = workspace.originals.glob("*/*")
    stored.write_bytes(b"damaged")
    assert bring(workspace, folder).known_photos == 1
    assert stored.read_bytes() == tiny_png(0)


def test_an_imports_threads_leave_no_database_open(workspace, tmp_path):
    folder = write_tiny(tmp_path / "lab", [f"{number}.png" for number in range(250)])
    gc.disable()
    try:
        bring(workspace, folder)
        assert sum(file.path == str(workspace.db.path) for file in psutil.Process().open_files()) <= 1 + 2 * THREADS
    finally:
        gc.enable()


def test_an_import_adds_nothing_to_a_specimen_that_the_rig_captured(workspace, tmp_path):
    captured = add(workspace, 100, specimen="D-3")
    readings.add_capture(workspace, captured, Capture(uid="1", name="1.png", captured_at=now(), reading=None))
    table = write_tiny(tmp_path, ["other.png"]) / "labels.csv"
    table.write_text("file,label,specimen\nother.png,normal,d-3\n")
    (problem,) = import_photos(workspace, [], open_table(table)).problems
    assert "captured on the rig" in problem and verdicts(workspace) == {"100.png": None}


def test_known_labels_a_whole_folder_but_changes_no_label_and_yields_to_no_doubt(workspace, tmp_path):
    folder = write_tiny(tmp_path / "bin", ["a.png", "b.png", "normal/c.png"])
    say(workspace, add(workspace, 0), "normal")
    done = labeltool("-w", workspace.folder, "import", folder, "--known", "abnormal", check=False)
    assert done.returncode and "tester called this normal, and that stands" in done.stderr
    assert verdicts(workspace) == {"0.png": "normal", "bin/b.png": "abnormal", "bin/normal/c.png": None}
