import json
import sqlite3
import threading
import zipfile
from contextlib import closing
from itertools import count

import pytest

from labeltool.errors import LabeltoolError, NotAllowedError
from labeltool.records import Actor, Role
from labeltool.store import backups, labels, photos, versions
from labeltool.store.workspace import Workspace
from labeltool.workflow import background, predict, retrain
from labeltool.workflow.exchange.backup import back_up, last_backup, restore
from labeltool.workflow.exchange.verify import verify
from tests.serving import eventually, labeltool, rows_of
from tests.specimens import add, say, verdicts


@pytest.fixture
def lab(workspace):
    for seed in range(3):
        say(workspace, add(workspace, seed), "normal")
    return workspace


def dump(workspace):
    with closing(sqlite3.connect(workspace.db.path)) as db:
        return [
            line for line in db.iterdump() if not line.startswith(('INSERT INTO "settings"', 'INSERT INTO "audit"'))
        ]


def test_a_backup_taken_during_labelling_and_training_restores_whole(trained, trained_folder, tmp_path):
    given, stop, taken = [], threading.Event(), []

    def keep_labelling():
        for seed in count():
            given.append(say(trained, add(trained, seed), "unreadable").uid)
            if stop.wait(0.1):
                return

    labeller = threading.Thread(target=keep_labelling)
    labeller.start()
    try:
        job = retrain.start(trained)
        eventually(lambda: given and background.look_at(trained, job).state != "waiting", 200)
        while not taken or background.look_at(trained, job).is_open:
            taken = [*taken[:1], (list(given), back_up(trained, tmp_path / f"{len(given)}.zip")[0].path)]
            enough = len(given) + 3
            eventually(lambda enough=enough: len(given) > enough)
    finally:
        stop.set()
        labeller.join()
    assert background.wait_for(trained, job) == "v2"
    for number, (acknowledged, path) in enumerate(taken):
        assert restore(path, tmp_path / f"restored {number}").faults == []
        restored = Workspace(tmp_path / f"restored {number}")
        assert all(labels.with_uid(restored, uid) for uid in acknowledged)
        assert verdicts(restored).keys() <= verdicts(trained).keys()
    photo = trained_folder.parent / "cartridges" / "000.jpg"
    assert next(predict.predict_files(restored, [photo], "v1")) == next(predict.predict_files(trained, [photo], "v1"))


def test_every_table_comes_back_even_one_that_backup_has_never_heard_of(lab, tmp_path):
    lab.db.run("CREATE TABLE later AS SELECT 'kept' AS fact")
    made, _ = back_up(lab, tmp_path)
    restore(made.path, tmp_path / "new")
    restored = Workspace(tmp_path / "new")
    assert dump(restored) == dump(lab) and restored.uid != lab.uid
    assert last_backup(lab) == made
    assert not list(tmp_path.rglob("*.part"))


def test_a_file_that_versions_share_is_stored_once(trained, tmp_path):
    first = versions.folder_of(trained, "v1")
    first.with_name("v2").mkdir()
    for path in first.iterdir():
        (first.with_name("v2") / path.name).hardlink_to(path)
    trained.db.run(
        "INSERT INTO versions (name, digest, recipe, label_count, created_at) "
        "SELECT 'v2', digest, recipe, label_count, created_at FROM versions"
    )
    made, _ = back_up(trained, tmp_path / "b.zip")
    assert sum(name.endswith("model.onnx") for name in zipfile.ZipFile(made.path).namelist()) == 1
    health = restore(made.path, tmp_path / "new")
    assert (health.models, health.faults) == (2, [])


def repacked(path, change):
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    change(files, next(name for name in files if name.startswith("originals/")))
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)


def link_outside(files, photo):
    files[backups.CONTENTS] = json.dumps(json.loads(files[backups.CONTENTS]) | {"same_as": {"../../out": photo}})


DAMAGE = {
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-300]),
    "a changed byte": lambda path: path.write_bytes(path.read_bytes().replace(b"IDAT", b"IDAX", 1)),
    "a photo taken out": lambda path: repacked(path, lambda files, photo: files.pop(photo)),
    "a photo swapped": lambda path: repacked(path, lambda files, photo: files.update({photo: b"other"})),
    "not a database": lambda path: repacked(path, lambda files, _: files.update({"labeltool.db": b"?" * 999})),
    "another zip": lambda path: repacked(path, lambda files, _: files.pop(backups.CONTENTS)),
    "a name outside": lambda path: repacked(path, link_outside),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_backup_is_refused_and_leaves_nothing(lab, tmp_path, damage):
    damage(back_up(lab, tmp_path / "b.zip")[0].path)
    with pytest.raises(LabeltoolError, match=r"b.zip is (damaged|not a backup)"):
        restore(tmp_path / "b.zip", tmp_path / "new")
    assert {path.name for path in tmp_path.iterdir()} == {"b.zip", "workspace"}


def test_a_workspace_with_a_lost_photo_can_still_be_saved_and_restored(lab, tmp_path):
    photos.path_of(lab, photos.get(lab, 1)).unlink()
    made, health = back_up(lab, tmp_path / "b.zip")
    assert len(health.faults) == 1
    assert restore(made.path, tmp_path / "new").faults == health.faults


def test_nothing_is_ever_overwritten_and_only_an_administrator_backs_up(lab, tmp_path):
    path, before = back_up(lab, tmp_path / "b.zip")[0].path, dump(lab)
    with pytest.raises(LabeltoolError, match="left alone"):
        back_up(lab, path)
    with pytest.raises(LabeltoolError, match="never overwrites"):
        restore(path, lab.folder)
    with pytest.raises(NotAllowedError):
        back_up(lab.acting_as(Actor("reviewer", Role.REVIEWER)), tmp_path)
    assert dump(lab) == before


def test_verify_finds_each_kind_of_damage(trained):
    assert verify(trained).faults == []
    missing, damaged = photos.every(trained)[:2]
    photos.path_of(trained, missing).unlink()
    photos.path_of(trained, damaged).write_bytes(b"?")
    (versions.folder_of(trained, "v1") / "weights.safetensors").write_bytes(b"?")
    trained.db.run("UPDATE specimens SET label_id = 1 WHERE id = 5")
    trained.db.run("DROP TRIGGER labels_are_never_deleted")
    trained.db.run("DELETE FROM results WHERE id = 9")
    assert [fault.item.split(" (")[0] for fault in verify(trained).faults] == [
        *("trigger labels_are_never_deleted", "specimen number 5", "table results"),
        *("photo 000.jpg", "photo 001.jpg", "model v1"),
    ]


def test_verify_finds_a_damaged_page_of_the_database(lab):
    page, size = (
        lab.db.value("SELECT rootpage FROM sqlite_master WHERE name = 'labels'"),
        lab.db.value("PRAGMA page_size"),
    )
    lab.db.close()
    with lab.db.path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))
    with pytest.raises(LabeltoolError, match=r"damaged.*Restore"):
        verify(lab)


def test_the_commands_work_in_each_shape(lab, tmp_path):
    labeltool("-w", lab.folder, "backup", "b.zip", cwd=tmp_path)
    labeltool("restore", "b.zip", "one", cwd=tmp_path)
    labeltool("-w", "two", "restore", "b.zip", cwd=tmp_path)
    assert verdicts(Workspace(tmp_path / "one")) == verdicts(Workspace(tmp_path / "two")) == verdicts(lab)
    assert "3 photos" in labeltool("-w", "one", "verify", cwd=tmp_path).stderr
    next((tmp_path / "two").glob("originals/*/*")).unlink()
    done = labeltool("-w", "two", "verify", cwd=tmp_path, check=False)
    assert done.returncode == 1 and "missing" in rows_of(done.stdout)[0]["problem"]
