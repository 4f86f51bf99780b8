"""What goes wrong on a lab's computer gets a plain message, and loses nothing."""

import os
import resource
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from benchmarks import killing
from labeltool.errors import BadPhotoError
from labeltool.records import now
from labeltool.store import photos, readings, specimens, versions
from labeltool.store.bundle import GRAPH
from labeltool.store.files import write_whole
from labeltool.workflow import pictures, retrain
from labeltool.workflow.exchange import export, verify
from tests.serving import LABELTOOL, labeltool
from tests.specimens import verdicts, write_tiny


def refusal(done):
    assert done.returncode == 1 and "Traceback" not in done.stderr
    return done.stderr.splitlines()[-1]


@pytest.mark.parametrize("room", [1000, 40_000])
def test_a_full_disk(workspace, tmp_path, room):
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    labeltool("-w", workspace.folder, "import", write_tiny(tmp_path / "first", ["normal/a.png"]))
    more = write_tiny(tmp_path / "more", [f"abnormal/{number}.png" for number in range(50)], first_seed=1)
    assert "room" in refusal(labeltool("-w", workspace.folder, "import", more, check=False, preexec_fn=fill))
    assert verdicts(workspace) == {"first/normal/a.png": "normal"} and not verify.verify(workspace).faults
    labeltool("-w", workspace.folder, "import", more)
    assert list(verdicts(workspace).values()).count("abnormal") == 50


def test_a_read_only_folder(workspace, tmp_path):
    labeltool("-w", workspace.folder, "import", write_tiny(tmp_path / "first", ["normal/a.png"]))
    copy = shutil.copytree(workspace.folder, tmp_path / "copy")
    for path in (copy, *copy.rglob("*")):
        path.chmod(0o555)
    powerless = ["setpriv", "--bounding-set=-dac_override"] * (os.getuid() == 0)
    command = [*powerless, *LABELTOOL, "-w", copy, "import", write_tiny(tmp_path / "more", ["b.png"], first_seed=1)]
    assert "written to" in refusal(subprocess.run(command, capture_output=True, text=True, check=False))


def test_a_deleted_cache_a_damaged_photo_and_a_damaged_model(trained, trained_folder):
    before, photo = verdicts(trained), trained_folder.parent / "cartridges" / "000.jpg"
    shutil.rmtree(trained.cache)
    photos.path_of(trained, specimens.labelled(trained, "train")[0].photos[0]).write_bytes(b"damaged")
    (versions.folder_of(trained, "v1") / GRAPH).write_bytes(b"damaged")
    assert "Retrain" in refusal(labeltool("-w", trained.folder, "predict", photo, check=False))
    assert [fault.item.split()[0] for fault in verify.verify(trained).faults] == ["photo", "model"]
    assert "1 more" in retrain.account_of(trained, retrain.retrain(trained))
    assert "Using v2" in labeltool("-w", trained.folder, "predict", photo).stderr
    assert verdicts(trained) == before


def test_a_damaged_model_on_the_rig_does_not_block_its_replacement(trained):
    trained.db.run("INSERT INTO pushes (version, person, created_at) VALUES ('v1', 'Ann', ?)", [now()])
    readings.forget(trained, "v1")
    (versions.folder_of(trained, "v1") / GRAPH).write_bytes(b"damaged")
    assert "v2 learned" in labeltool("-w", trained.folder, "train").stderr


def test_a_stored_photo_that_another_has_overwritten_is_neither_shown_nor_exported(trained, trained_folder, tmp_path):
    one, other = specimens.photos_of(specimens.labelled(trained, "train"))[:2]
    shutil.copy(photos.path_of(trained, other), photos.path_of(trained, one))
    with pytest.raises(BadPhotoError, match="damaged"):
        pictures.for_screen(trained, one.sha256, large=False)
    assert [one.name in problem for problem in export.export_folders(trained, tmp_path / "out")] == [True]
    assert retrain.retrain(trained) == "v2"
    assert "mended" in labeltool("-w", trained.folder, "import", trained_folder.parent / "cartridges" / one.name).stderr
    assert not verify.verify(trained).faults


def test_with_no_room_nothing_is_left_half_made_and_the_message_names_the_place(trained, tmp_path):
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    new = tmp_path / "new"
    for command in (["init", new, "--profile", "crops"], ["backup", new / "backup.zip"], ["export", new]):
        said = refusal(labeltool("-w", trained.folder, *command, check=False, preexec_fn=fill))
        assert str(new) in said and ".part" not in said and "room" in said
        assert not list(new.iterdir())


def test_a_file_that_windows_holds_open_for_a_moment_is_still_replaced(tmp_path, monkeypatch):
    refusals, replace = [PermissionError()] * 2, Path.replace

    def as_on_windows(draft, target):
        if refusals:
            raise refusals.pop()
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    write_whole(tmp_path / "address.json", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"new"]


@pytest.mark.parametrize("command", ["serve", "rig"])
def test_a_port_in_use(workspace, command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "in use" in refusal(labeltool("-w", workspace.folder, command, "--port", port, check=False))


def test_killing_every_process_loses_nothing_that_was_acknowledged(trained):
    seen, faults = killing.run(trained, times=2)
    assert seen.answers and not faults
