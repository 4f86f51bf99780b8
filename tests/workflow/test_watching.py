import subprocess

import pytest

from labeltool.errors import LabeltoolError
from labeltool.store import photos
from labeltool.vision.decode import decode, encode_jpeg
from labeltool.workflow.exchange import watching
from labeltool.workflow.exchange.watching import Watcher
from tests.serving import LABELTOOL, eventually
from tests.specimens import tiny_png, verdicts, write_tiny

JPEG = encode_jpeg(decode(tiny_png(0)))


@pytest.fixture
def camera(tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "QUIET_S", 0)
    (tmp_path / "camera").mkdir()
    return tmp_path / "camera"


def added(watcher, looks=2):
    return sum(report.new_photos for _ in range(looks) for report in watcher.look())


@pytest.mark.parametrize("data", [JPEG, tiny_png(0)], ids=["JPEG", "PNG"])
@pytest.mark.parametrize("padding", [b"", b"\0"], ids=["growing", "set aside in full"])
def test_a_file_is_taken_only_once_it_is_whole_however_long_its_writer_stalls(workspace, camera, data, padding):
    watcher = Watcher(workspace, camera)
    for length in (0, 10, len(data) // 2, len(data) - 14, len(data) - 1):
        (camera / "a.jpg").write_bytes(data[:length] + padding * (len(data) - length))
        assert added(watcher) == 0, length
    (camera / "a.jpg").write_bytes(data)
    assert added(watcher) == 1
    assert photos.read_original(workspace, photos.get(workspace, 1)) == (camera / "a.jpg").read_bytes() == data
    assert [file.problem for file in watching.latest(workspace)] == [None]


def test_a_file_that_is_still_changing_waits(workspace, camera):
    watcher = Watcher(workspace, camera)
    for extra in range(3):
        (camera / "a.jpg").write_bytes(JPEG + b"video" * extra)
        assert added(watcher, looks=1) == 0
    assert added(watcher, looks=1) == 1


def test_after_a_restart_only_new_and_rewritten_files_are_read(workspace, camera):
    write_tiny(camera, ["a.png", "day/b.png", "c.png.tmp"])
    assert added(Watcher(workspace, camera)) == 2
    write_tiny(camera, ["a.png"], first_seed=7)
    watcher = Watcher(workspace, camera)
    assert [report.summary for _ in range(3) for report in watcher.look()] == ["Added 1 photo and 0 labels."]


def test_the_chosen_folder_is_followed_through_its_disk_being_away(workspace, camera, monkeypatch):
    monkeypatch.setattr(watching, "QUIET_S", 0.1)
    with pytest.raises(LabeltoolError, match="no folder"):
        watching.choose(workspace, camera / "absent")
    watching.choose(workspace, camera)
    camera.rmdir()
    assert "connected" in eventually(lambda: watching.trouble(workspace))
    write_tiny(camera, ["a.png"])
    assert eventually(lambda: verdicts(workspace)) == {"camera/a.png": None}
    eventually(lambda: watching.trouble(workspace) is None)
    watching.choose(workspace, None)


def test_the_command_watches_until_it_is_stopped(workspace, camera):
    command = [*LABELTOOL, "-w", workspace.folder, "import", "--watch", camera]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "Watching" in process.stderr.readline()
            write_tiny(camera, ["a.png"])
            assert "Added 1 photo" in process.stderr.readline()
        finally:
            process.terminate()
    assert verdicts(workspace) == {"camera/a.png": None}
