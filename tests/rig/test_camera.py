import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest

from labeltool.errors import CameraError
from labeltool.rig.camera import open_camera, usb
from labeltool.vision.decode import decode, encode_jpeg, encode_png

RED, GREEN, BLUE = (200, 30, 30), (30, 200, 30), (30, 30, 200)


def scene(colour, size=(64, 48)):
    """A flat colour with fresh sensor noise."""
    return (colour + np.random.default_rng().integers(-12, 13, (size[1], size[0], 3))).astype(np.uint8)


def shows(picture, colour):
    return np.allclose(picture.mean(axis=(0, 1)), colour, atol=12)


def write_video(path, frames, fps=25):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"FFV1"), fps, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    writer.release()
    return path


def eventually(action, within_s=15):
    """The action's first true result, however often the camera fails before it."""
    deadline = time.monotonic() + within_s
    while time.monotonic() < deadline:
        with suppress(CameraError):
            if result := action():
                return result
        time.sleep(0.01)
    pytest.fail(f"Nothing came in {within_s} s.")


def refusal(action):
    started = time.monotonic()
    with pytest.raises(CameraError) as error:
        action()
    assert time.monotonic() - started < 2
    return str(error.value)


class StreamHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(ConnectionError):
            while self.server.state != "dead":
                if self.server.state == "live":
                    self.server.jpeg = encode_jpeg(scene(self.server.colour))
                if self.server.state != "stalled":
                    jpeg = self.server.jpeg
                    header = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                    self.wfile.write(header + jpeg + b"\r\n")
                time.sleep(0.04)

    def log_message(self, *_):
        pass


@pytest.fixture
def stream():
    """A network camera at 25 frames a second. Set its `colour`, and its `state`: live, frozen, stalled or dead."""
    with ThreadingHTTPServer(("127.0.0.1", 0), StreamHandler) as server:
        server.state, server.colour = "live", RED
        server.url = f"http://127.0.0.1:{server.server_port}/video"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.state = "dead"
        server.shutdown()


@pytest.fixture
def opened():
    with ExitStack() as stack:
        yield lambda source: stack.enter_context(closing(open_camera(str(source))))


def test_the_simulator_captures_the_cartridge_on_view_and_then_loads_another(opened):
    camera = opened("simulator:1")
    view, shot, next_view = camera.preview(), decode(camera.capture().data), camera.preview()
    assert camera.simulated
    assert cv2.absdiff(view, shot).mean() < 3 < cv2.absdiff(next_view, shot).mean()
    assert not np.array_equal(next_view, camera.preview())


@pytest.mark.parametrize("source", ["simulator", "simulator:screw"])
def test_a_seed_repeats_the_captures_whatever_the_live_view_did(opened, source):
    watched, unwatched = opened(f"{source}:5"), opened(f"{source}:5")
    for _ in range(2):
        watched.preview()
        assert watched.capture() == unwatched.capture()
    assert opened(source).capture() != opened(source).capture()


def test_the_first_three_cartridges_have_no_fault(opened, monkeypatch):
    monkeypatch.setattr("labeltool.rig.simulator.specimens.FAULTS", {"glare": 1.0})
    camera, faults = opened("simulator"), []
    for _ in range(4):
        faults.append(camera.specimen.fault)
        camera.capture()
    assert faults == [None, None, None, "glare"]


def test_the_screw_simulator_starts_with_three_screws_before_any_empty_belt(opened, monkeypatch):
    monkeypatch.setattr("labeltool.rig.simulator.screw.EMPTY_SHARE", 1.0)
    camera = opened("simulator:screw:1")
    assert camera.simulated
    assert [(decode(camera.capture().data) < 100).mean() > 0.02 for _ in range(4)] == [True, True, True, False]


@pytest.mark.parametrize("options", ["", "bolt", "screw:", "screw:x", "screw:1:2", "1:screw"])
def test_a_mistyped_simulator_is_refused_with_an_example(options):
    assert "simulator:screw:7" in refusal(lambda: open_camera(f"simulator:{options}"))


@pytest.mark.parametrize(
    ("source", "remedy"),
    [("simulator:x", "whole number"), ("simulator:-1", "whole number"), ("", "Give a"), ("one.JPG", "the folder")],
)
def test_a_source_that_can_never_work_is_refused(source, remedy):
    assert remedy in refusal(lambda: open_camera(source))


def test_a_folder_gives_its_photos_unchanged_in_order_and_wraps_round(opened, tmp_path):
    photos = {"a.png": encode_png(scene(RED)), "b/é.JPG": encode_jpeg(scene(GREEN)), "c.jpg": encode_jpeg(scene(BLUE))}
    others = {"a2.jpg": photos["c.jpg"][:700], "notes.txt": b"x", ".thumbnails/a.png": photos["a.png"]}
    for name, data in (photos | others).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    camera = opened(tmp_path)
    for name, colour in [*zip(photos, (RED, GREEN, BLUE), strict=True), ("a.png", RED)]:
        assert shows(camera.preview(), colour)
        camera.preview()[:] = 0
        assert shows(camera.preview(), colour)
        shot = camera.capture()
        assert (shot.name, shot.data) == (name, photos[name])


@pytest.mark.parametrize(("suffix", "encode"), [("jpg", encode_jpeg), ("png", encode_png)])
def test_a_capture_with_no_preview_skips_files_that_do_not_decode(opened, tmp_path, suffix, encode):
    whole = encode(scene(RED, (320, 240)))
    for name, data in {"a": whole[: len(whole) * 9 // 10], "b": b"x", "c": b"", "d": whole}.items():
        (tmp_path / f"{name}.{suffix}").write_bytes(data)
    assert opened(tmp_path).capture().data == whole


def test_an_empty_folder_says_so_until_a_photo_is_put_in(opened, tmp_path):
    camera = opened(tmp_path)
    assert "no photo" in refusal(camera.capture)
    (tmp_path / "large.jpg").write_bytes(encode_jpeg(scene(RED, (1500, 1000))))
    assert camera.preview().shape == (640, 960, 3)


def test_captures_from_many_threads_each_get_a_photo_of_their_own(opened, tmp_path):
    names = [f"{number:02}.png" for number in range(40)]
    for name in names:
        (tmp_path / name).write_bytes(encode_png(scene(RED)))
    camera = opened(tmp_path)
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(lambda _: camera.capture().name, names)) == names


def test_a_video_is_captured_at_full_size_and_in_its_true_colours(opened, tmp_path):
    camera = opened(write_video(tmp_path / "red.mkv", [scene(RED, (1280, 240)) for _ in range(3)]))
    shot, view = decode(eventually(camera.capture).data), camera.preview()
    assert (shot.shape, view.shape) == ((240, 1280, 3), (180, 960, 3))
    assert shows(shot, RED) and shows(view, RED)
    camera.close()
    assert "closed" in refusal(camera.preview)


def test_a_video_plays_at_its_own_rate_and_loops(opened, tmp_path):
    path = write_video(tmp_path / "two.mkv", [scene(colour) for colour in [RED] * 8 + [BLUE] * 4], fps=10)
    started, camera = time.monotonic(), opened(path)
    eventually(lambda: shows(camera.preview(), BLUE))
    assert time.monotonic() - started > 0.75
    eventually(lambda: shows(camera.preview(), RED))


def test_a_video_of_one_repeated_frame_is_frozen(opened, tmp_path):
    camera = opened(write_video(tmp_path / "still.mkv", [scene(RED)] * 10))
    eventually(lambda: shows(camera.preview(), RED))
    assert "frozen" in refusal(camera.capture)


def test_a_source_that_is_missing_at_the_start_works_once_it_is_there(opened, tmp_path):
    camera = opened(tmp_path / "late.mkv")
    assert "plugged in" in refusal(camera.preview)
    write_video(tmp_path / "new.mkv", [scene(GREEN) for _ in range(5)]).rename(tmp_path / "late.mkv")
    assert shows(decode(eventually(camera.capture).data), GREEN)


def test_a_capture_after_a_pause_shows_the_new_scene_and_not_a_queued_frame(opened, stream):
    camera = opened(stream.url)
    eventually(camera.capture)
    for colour in (BLUE, GREEN):
        time.sleep(0.5)
        stream.colour = colour
        assert shows(decode(camera.capture().data), colour)


@pytest.mark.parametrize(("state", "remedy"), [("frozen", "frozen"), ("stalled", "cable"), ("dead", "plugged in")])
def test_a_failed_camera_is_refused_and_recovers_when_frames_resume(opened, stream, state, remedy):
    camera = opened(stream.url)
    eventually(camera.capture)
    stream.state = state
    time.sleep(0.3)
    assert remedy in refusal(camera.capture)
    assert remedy in refusal(camera.preview)
    stream.colour, stream.state = BLUE, "live"
    assert shows(decode(eventually(camera.capture).data), BLUE)


@pytest.mark.parametrize(
    "url",
    [
        "http://admin:secret@{}/video",
        "http://admin:top@secret@{}",
        "http://{}/video?user=admin&pwd=secret",
        "http://{}/user=admin&password=secret",
    ],
)
def test_a_password_is_never_shown(opened, capfd, url):
    # Bound but not listening, so the port is ours and refuses connections.
    with socket.socket() as unplugged:
        unplugged.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unplugged.getsockname()[1]}"
        camera = opened(url.format(host))
        message = refusal(camera.preview)
        camera.close()
    assert camera.description == f"The camera at {host}"
    assert "secret" not in message + "".join(capfd.readouterr())


class Webcam:
    """Stands in for `cv2.VideoCapture` on a V4L2 device. On automatic, it makes any light look the same."""

    def __init__(self, reported_exposure=100, fixed=()):
        self.light, self.colour, self.queued, self.fixed = 1, RED, [], fixed
        self.settings = {
            cv2.CAP_PROP_AUTO_EXPOSURE: 3,
            cv2.CAP_PROP_AUTO_WB: 1,
            cv2.CAP_PROP_EXPOSURE: reported_exposure,
        }
        self.flowing = threading.Event()
        self.flowing.set()
        self.isOpened, self.getBackendName, self.release = lambda: True, lambda: "V4L2", lambda: None

    def get(self, setting):
        return self.settings.get(setting, 0)

    def set(self, setting, value):
        if setting not in self.fixed:
            self.settings[setting] = value
        return setting not in self.fixed

    def read(self):
        self.flowing.wait()
        if self.queued:
            return True, self.queued.pop()
        time.sleep(0.04)
        manual = self.get(cv2.CAP_PROP_AUTO_EXPOSURE) == 1
        gain = self.light * self.get(cv2.CAP_PROP_EXPOSURE) / 100 if manual else 1
        return True, (scene(self.colour[::-1]) * gain).astype(np.uint8)


@pytest.fixture
def plug_in(opened, monkeypatch):
    def plug(webcam):
        monkeypatch.setattr(cv2, "VideoCapture", lambda number: webcam)
        monkeypatch.setattr(usb, "ADAPT_S", 0.1)
        camera = opened("0")
        eventually(camera.capture)
        return camera

    return plug


def test_a_usb_camera_is_asked_for_its_largest_picture_and_is_locked_at_the_first_photo(plug_in):
    camera = plug_in(webcam := Webcam())
    webcam.light = 0.5
    assert shows(decode(camera.capture().data), np.multiply(RED, 0.5))
    assert (camera.caution, webcam.get(cv2.CAP_PROP_AUTO_WB)) == (None, 0)
    assert webcam.get(cv2.CAP_PROP_FRAME_WIDTH) > 2592


@pytest.mark.parametrize(
    ("webcam", "loose"),
    [({"reported_exposure": 20}, "exposure."), ({"fixed": [cv2.CAP_PROP_AUTO_WB]}, "white balance.")],
)
def test_a_lock_that_is_refused_or_spoils_the_picture_is_undone_and_reported(plug_in, webcam, loose):
    camera = plug_in(Webcam(**webcam))
    assert f"would not lock its {loose}" in camera.caution
    assert shows(decode(camera.capture().data), RED)


def test_frames_that_queued_while_the_computer_was_busy_are_not_captured(plug_in):
    camera = plug_in(webcam := Webcam())
    webcam.flowing.clear()
    time.sleep(0.3)
    webcam.queued, webcam.colour = [scene(RED[::-1], (320, 240)) for _ in range(8)], BLUE
    threading.Timer(0.05, webcam.flowing.set).start()
    assert shows(decode(camera.capture().data), BLUE)


def test_a_failed_camera_is_noticed_with_nobody_asking_for_a_picture(opened, stream):
    camera = opened(stream.url)
    eventually(camera.capture)
    stream.state = "frozen"
    time.sleep(2)
    with pytest.raises(CameraError, match="frozen"):
        while True:
            camera.check()
            time.sleep(0.05)
