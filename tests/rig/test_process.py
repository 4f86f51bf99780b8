import io
import json
import shutil
import zipfile
from unittest.mock import Mock

import httpx
import numpy as np
import onnx.parser
import psutil
import pytest

from labeltool.errors import LabeltoolError, RigError, StoreError
from labeltool.rig.client import RigClient
from labeltool.rig.messages import ADDRESS, Address
from labeltool.rig.simulator import draw_specimen, photograph
from labeltool.rig.station import Station
from labeltool.store import photos, pushes, readings, specimens, versions
from labeltool.store.bundle import GRAPH, MANIFEST, digest_of
from labeltool.vision.decode import encode_jpeg
from labeltool.workflow import local_rig, predict
from labeltool.workflow.lab import bench, capture
from labeltool.workflow.push import push
from tests.rig import dyed
from tests.serving import children_with, free_port, labeltool
from tests.specimens import say


@pytest.fixture
def rig(trained, tmp_path):
    """The real process, with 20 photos of several sizes as its camera."""
    folder = tmp_path / "camera"
    folder.mkdir()
    for seed in range(20):
        rng = np.random.default_rng(seed)
        scene = photograph(draw_specimen(rng), rng, size=[(960, 720), (1280, 960)][seed % 2])
        (folder / f"{seed:02}.jpg").write_bytes(encode_jpeg(scene))
    local_rig.use_camera(trained, str(folder))
    yield RigClient(trained.rig)
    local_rig.stop(trained)


def address_of(workspace):
    return Address.model_validate_json((workspace.rig / ADDRESS).read_bytes())


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def test_the_rig_starts_on_the_chart_and_then_scores_as_the_app_does(trained, rig):
    assert capture.capture(trained).version == "chart"
    assert "The rig runs v1" in labeltool("-w", trained.folder, "push").stderr
    for _ in range(19):
        photo = readings.photo_of_capture(trained, capture.capture(trained).uid)
        (taken,) = readings.captures_of(trained, photo.specimen_id)
        in_app = predict.read_stored(trained, "v1", [photo])[photo.id]
        assert (taken.reading.version, taken.reading.verdict) == ("v1", in_app.verdict)
        assert taken.reading.score == pytest.approx(in_app.score, abs=1e-3)


def test_any_fault_in_a_push_leaves_the_old_version_running(trained, rig):
    capture.capture(trained)
    bundle, address = versions.bundle(trained, "v1"), address_of(trained)
    files, manifest = bundle.rig_files(), json.loads(bundle.read(MANIFEST))

    def with_manifest(changes, **replaced):
        text = json.dumps(manifest | changes).encode()
        return zipped(files | replaced | {MANIFEST: text}), digest_of(text)

    def with_graph(graph):
        return with_manifest({"files": manifest["files"] | {GRAPH: digest_of(graph)}}, **{GRAPH: graph})

    faults = {
        "cut short": (bundle.archive()[:5000], bundle.digest),
        "manifest.json does not match": (bundle.archive(), "0" * 64),
        "model.onnx does not match": (zipped(files | {GRAPH: files[GRAPH] + b"x"}), bundle.digest),
        "in training": with_manifest({"samples": dict.fromkeys(manifest["samples"], 0.5)}),
        "cannot be loaded": with_graph(b"x"),
        "cannot score": with_graph(onnx.parser.parse_model(dyed.DYE.replace("logit", "other")).SerializeToString()),
        "not understood": with_manifest({"files": {"../outside": "0"}}),
    }
    for reason, (archive, digest) in faults.items():
        headers = {"Authorization": f"Bearer {address.token}"}
        reply = httpx.put(f"{address.url}/model/{digest}", content=archive, headers=headers, trust_env=False)
        assert reply.status_code == 422
        assert reason in reply.text
        assert rig.status().version == "chart"
    assert Station(trained.rig, None).status().version == "chart"


def test_a_full_disk_refuses_a_push_and_a_capture_in_plain_words_and_loses_nothing(trained, rig):
    capture.capture(trained)
    kept, (process,) = rig.capture(), children_with("rig")
    before = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (1000, before[1]))
    for refused in (lambda: push(trained), rig.capture):
        with pytest.raises(RigError, match="room"):
            refused()
    assert (rig.status().version, rig.waiting()) == ("chart", [kept])
    process.rlimit(psutil.RLIMIT_FSIZE, before)
    assert (push(trained), rig.capture().reading.version) == ("v1", "v1")


def test_a_push_that_cannot_be_recorded_is_taken_back(trained, rig, monkeypatch):
    monkeypatch.setattr(pushes, "add", Mock(side_effect=StoreError("The disk is full.")))
    with pytest.raises(StoreError):
        push(trained)
    assert rig.status().version == "chart"


def test_the_model_and_unacknowledged_captures_survive_a_restart_and_arrive_once(trained, rig):
    push(trained)
    first, second = rig.capture(), rig.capture()
    local_rig.stop(trained)
    with pytest.raises(RigError, match="not running"):
        push(trained)
    local_rig.start(trained)
    rig = RigClient(trained.rig)
    assert (rig.status().version, rig.waiting()) == ("v1", [first, second])
    rig.acknowledge = lambda taken: None  # As if the app died between storing and acknowledging.
    capture.collect(trained, rig)
    capture.collect(trained, RigClient(trained.rig))
    assert rig.status().waiting == 0
    assert trained.db.value("SELECT count(*) FROM captures") == 2
    assert len(photos.every(trained)) == 62


def test_a_photo_that_cannot_be_filed_is_said_to_be_kept_and_is_filed_later_under_its_id(trained, rig, monkeypatch):
    push(trained)
    bench.scan(trained, "R-1")
    with monkeypatch.context() as patch:
        patch.setattr(photos, "keep_original", Mock(side_effect=OSError("Read-only")))
        with pytest.raises(LabeltoolError, match=r"R-1 was taken and is kept\. Do not take it again.*Read-only"):
            capture.capture(trained, bench.look(trained).slot.uid)
        with pytest.raises(LabeltoolError, match="Do not take it again"):
            capture.live_view(trained)
    capture.live_view(trained)
    assert [one.name for one in specimens.every(trained)].count("R-1") == 1


def test_a_rig_that_has_lost_its_model_is_given_the_live_one(trained, rig):
    push(trained)
    local_rig.stop(trained)
    shutil.rmtree(trained.rig / "models")
    local_rig.start(trained)
    assert capture.capture(trained).version == "v1"


def test_a_test_photos_verdict_is_held_back_until_a_person_has_read_it(trained, rig):
    taken = next(one for one in (capture.capture(trained) for _ in range(20)) if one.card.test)
    assert taken.card.views[0].reading is None
    with pytest.raises(LabeltoolError, match="Read it yourself first"):
        capture.reveal(trained, taken.uid)
    say(trained, specimens.get(trained, taken.card.id).photos[0], "normal", source="capture")
    assert capture.reveal(trained, taken.uid).version == "chart"


def test_the_rig_listens_on_loopback_and_wants_its_token_and_its_own_host_name(trained, rig):
    address = address_of(trained)
    (process,) = children_with("rig")
    assert {link.laddr.ip for link in process.net_connections()} == {"127.0.0.1"}
    token = {"Authorization": f"Bearer {address.token}"}
    for headers, status in [
        ({}, 401),
        ({"Authorization": "Bearer x"}, 401),
        (token | {"Host": "a.example"}, 400),
        (token, 200),
    ]:
        assert httpx.get(f"{address.url}/status", headers=headers, trust_env=False).status_code == status
    assert "already running" in labeltool("-w", trained.folder, "rig", check=False).stderr


def test_a_long_live_view_leaves_the_rigs_memory_flat(trained):
    local_rig.use_camera(trained, "simulator:1")
    try:
        (process,) = children_with("rig")
        rig, sizes = RigClient(trained.rig), []
        for _ in range(2):
            assert len({rig.frame().jpeg[-200:] for _ in range(400)}) > 1
            sizes.append(process.memory_info().rss)
    finally:
        local_rig.stop(trained)
    assert sizes[1] - sizes[0] < 15e6  # Keeping even the JPEGs would add more than 30 MB.


def test_a_cameras_password_is_not_on_the_rigs_command_line(workspace):
    local_rig.use_camera(workspace, f"http://admin:secret@127.0.0.1:{free_port()}/video")
    try:
        assert "127.0.0.1" in local_rig.status(workspace).camera
        assert "secret" not in " ".join(children_with(str(workspace.folder))[0].cmdline())
    finally:
        local_rig.stop(workspace)
