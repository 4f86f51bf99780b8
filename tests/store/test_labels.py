import sqlite3
import subprocess
import sys

import pytest

from labeltool.errors import LabeltoolError
from labeltool.store import labels, photos, queue
from labeltool.store.workspace import Workspace
from labeltool.workflow import label
from tests.specimens import add, say, tiny_png, verdict_of


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE labels SET verdict = 'normal'",
        "DELETE FROM labels",
        "INSERT OR REPLACE INTO labels SELECT * FROM labels",
        "UPDATE specimens SET split = 'test'",
    ],
)
def test_the_database_itself_refuses_to_rewrite_history(workspace, statement):
    photo = add(workspace, 1, split="train")
    say(workspace, photo, "abnormal")
    with pytest.raises(sqlite3.IntegrityError), sqlite3.connect(workspace.db.path) as outsider:
        outsider.execute(statement)
    assert verdict_of(workspace, photo) == "abnormal"


def test_a_correction_and_an_undo_are_new_rows(workspace):
    photo = add(workspace, 1)
    first, second = say(workspace, photo, "normal"), say(workspace, photo, "abnormal")
    assert verdict_of(workspace, photo) == "abnormal"
    say(workspace, photo, action="undo", undoes=second.uid)
    assert verdict_of(workspace, photo) == "normal"
    say(workspace, photo, action="undo", undoes=first.uid)
    assert verdict_of(workspace, photo) is None
    assert len(labels.history(workspace, photo.specimen_id)) == 4


def test_an_answer_sent_again_is_stored_once_and_does_not_overrule_a_later_one(workspace):
    photo = add(workspace, 1)
    first = say(workspace, photo, "normal")
    say(workspace, photo, "abnormal")
    label.record(workspace, first)
    assert [row.verdict for row in labels.history(workspace, photo.specimen_id)] == ["normal", "abnormal"]
    assert verdict_of(workspace, photo) == "abnormal"


def test_a_reviewers_verdict_outranks_a_later_technicians(workspace):
    photo = add(workspace, 1, split="train")
    say(workspace, photo, "abnormal", source="review", shown_version="v1")
    say(workspace, photo, "normal")
    assert verdict_of(workspace, photo) == "abnormal"


def test_a_test_label_changes_only_by_a_blind_reading(workspace):
    photo = add(workspace, 1, split="test")
    with pytest.raises(LabeltoolError, match="blind"):
        say(workspace, photo, "normal", shown_version="v1")
    say(workspace, photo, "normal")
    say(workspace, photo, "normal", source="review", shown_version="v1")
    with pytest.raises(LabeltoolError, match="blind"):
        say(workspace, photo, "abnormal", source="review", shown_version="v1")
    assert queue.count_waiting(workspace) == 0

    say(workspace, photo, action="reread", source="review", shown_version="v1")
    assert verdict_of(workspace, photo) == "normal"
    assert list(queue.front_of(workspace, [queue.ASKED], "test", count=5, held=[])) == [photo.specimen_id]
    say(workspace, photo, "abnormal")
    assert verdict_of(workspace, photo) == "abnormal"
    assert queue.count_waiting(workspace) == 0


@pytest.mark.parametrize(
    "fields",
    [{"verdict": "unsure"}, {}, {"verdict": "normal", "levels": {"pH": "7"}}, {"action": "undo", "undoes": "nothing"}],
)
def test_a_senseless_answer_is_refused_and_the_rest_of_its_batch_goes_in(workspace, fields):
    photo = add(workspace, 1)
    good = say(workspace, add(workspace, 2), "normal").model_copy(update={"uid": "good", "photo_id": photo.id})
    bad = good.model_copy(update={"uid": "bad", "verdict": None} | fields)
    assert list(label.record_all(workspace, [bad, good])) == ["bad"]
    assert verdict_of(workspace, photo) == "normal"


def test_an_acknowledged_label_survives_sudden_death(workspace):
    photo = add(workspace, 1)
    script = f"""
import os, pathlib
from labeltool.records import Answer
from labeltool.store.workspace import Workspace
from labeltool.workflow.label import record
workspace = Workspace(pathlib.Path({str(workspace.folder)!r}))
record(workspace, Answer(photo_id={photo.id}, person="tester", source="label", verdict="abnormal"))
os._exit(workspace.db.value("PRAGMA synchronous"))
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 2  # FULL
    assert verdict_of(Workspace(workspace.folder), photo) == "abnormal"


def test_originals_are_kept_byte_for_byte_and_a_damaged_one_is_mended_by_adding_it_again(workspace):
    photo = add(workspace, 1)
    assert photos.read_original(workspace, photo) == tiny_png(1)
    photos.path_of(workspace, photo).write_bytes(b"damaged")
    assert add(workspace, 1) == photo
    assert photos.read_original(workspace, photo) == tiny_png(1)


def test_a_workspace_from_a_newer_release_is_refused(workspace):
    workspace.db.run("INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('workspace', 'from_the_future')")
    with pytest.raises(LabeltoolError, match="newer labeltool"):
        Workspace(workspace.folder)
