"""Screws, through the same commands, pages and push as cartridges. These tests download the backbone."""

import shutil

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from labeltool.errors import LabeltoolError
from labeltool.profiles import built_in_profiles, load_profile
from labeltool.records import Mark, Method
from labeltool.resources import CACHE_VARIABLE, WEIGHTS_VARIABLE
from labeltool.rig.simulator import Screw, photograph_screw
from labeltool.store import photos, versions
from labeltool.store.bundle import BACKBONE, WEIGHTS
from labeltool.store.workspace import Workspace
from labeltool.vision import parts
from labeltool.vision.decode import encode_jpeg, encode_png
from labeltool.workflow import predict, retrain
from labeltool.workflow.create import create_workspace
from labeltool.workflow.exchange.importing import import_photos
from labeltool.workflow.exchange.matching import TableFile
from labeltool.workflow.exchange.sources import Source
from labeltool.workflow.explain import write_explanation
from labeltool.workflow.preparing import preparer_for
from tests.browser.driving import all_saved, capture, go, press, push, showing
from tests.serving import App, at_rest, labeltool, rows_of
from tests.specimens import add, say, specimen_of, tiny_png, verdicts

DEFECTS = ["thread", "head", "neck", "tip"]
SCREWS = load_profile(built_in_profiles()["screw"])[0]


def screw(seed, defect=None, fault=None):
    scene, box = photograph_screw(Screw(defect, fault), np.random.default_rng(seed))
    return encode_jpeg(scene), box


@pytest.fixture(scope="module")
def shop_folder(tmp_path_factory):
    """v1 has seen 20 good screws, and v2 also 16 bad ones. 8 more are test photos."""
    folder = tmp_path_factory.mktemp("shop")
    labeltool("init", folder / "work", "--profile", "screw")
    for numbers in (range(20), range(20, 44)):
        lines = ["file,label,split"]
        for number in numbers:
            defect = DEFECTS[number % 4] if 20 <= number < 40 else None
            (folder / f"{number}.jpg").write_bytes(screw(number, defect)[0])
            lines.append(f"{number}.jpg,{'abnormal' if defect else 'normal'},{'test' if number >= 36 else 'train'}")
        (folder / "labels.csv").write_text("\n".join(lines))
        labeltool("-w", folder / "work", "import", "--labels", folder / "labels.csv")
        labeltool("-w", folder / "work", "train")
    return at_rest(folder / "work")


@pytest.fixture
def shop(shop_folder, tmp_path):
    return Workspace(shutil.copytree(shop_folder, tmp_path / "shop"))


def test_a_screw_is_laid_level_with_its_head_on_the_left_at_any_angle():
    crops = [parts.prepare(screw(seed)[0], SCREWS) for seed in range(6)]
    assert [crop.problem for crop in crops] == [None] * 6
    for crop in crops:
        dark = crop.pixels.mean(axis=2) < 0.6 * np.median(crop.pixels[:8])
        assert dark[:, :100].sum(axis=0).max() > 1.3 * dark[:, 350:].sum(axis=0).max()


def test_two_screws_or_half_of_one_is_a_problem():
    scene = photograph_screw(Screw(), np.random.default_rng(0))[0]
    assert "more than one" in parts.prepare(encode_png(np.hstack([scene, scene])), SCREWS).problem
    assert "off the edge" in parts.prepare(encode_png(scene[:, :480].copy()), SCREWS).problem


def test_a_surface_workspace_takes_its_shape_from_its_first_photo(tmp_path):
    workspace = create_workspace(tmp_path, "surface")
    elsewhere = Workspace(tmp_path)
    add(workspace, 1)
    height, width = preparer_for(elsewhere).shape
    assert width / height == pytest.approx(32 / 24, rel=0.05)
    assert preparer_for(elsewhere).prepare(encode_png(np.full((50, 90, 3), 7, np.uint8))).problem


def test_one_bad_view_makes_a_part_abnormal(tmp_path):
    workspace = create_workspace(tmp_path, "surface")
    table = TableFile("labels.csv", b"file,label,specimen\n1.png,normal,S\n2.png,abnormal,S")
    report = import_photos(workspace, [Source(f"{n}.png", tiny_png(n)) for n in (1, 2)], table)
    assert (report.problems, verdicts(workspace)) == ([], {"1.png": "abnormal", "2.png": "abnormal"})


def test_with_no_bad_parts_labelled_it_scores_by_distance_from_the_good_ones(shop):
    assert retrain.compare(shop, ["v1"])["v1"].roc.area >= 0.8


def test_predict_tells_good_from_bad_and_never_calls_an_empty_belt_normal(shop, tmp_path):
    for name, options in {"good": {}, "bad": {"defect": "thread"}, "empty": {"fault": "empty"}}.items():
        (tmp_path / f"{name}.jpg").write_bytes(screw(100, **options)[0])
    done = labeltool("-w", shop.folder, "predict", *(tmp_path / f"{name}.jpg" for name in ("good", "bad", "empty")))
    assert [row["verdict"] for row in rows_of(done.stdout)] == ["normal", "abnormal", "unsure"]
    assert "No part was found" in done.stderr


def test_ig_and_both_grad_cams_point_at_the_defect(shop, tmp_path):
    data, (x, y, width, height) = screw(100, "thread")
    (tmp_path / "bad.jpg").write_bytes(data)
    for method in (Method.IG, Method.GRADCAM, Method.GRADCAM_PP):
        assert "patch" in write_explanation(shop, "v2", tmp_path / "bad.jpg", method, tmp_path / "map.npy")
        values = np.load(tmp_path / "map.npy")
        row, column = np.array(np.unravel_index(values.argmax(), values.shape)) / values.shape
        assert x - 0.04 < column < x + width + 0.04 and y - 0.04 < row < y + height + 0.04, method


def test_a_retrain_uses_a_box_and_computes_no_feature_again(shop):
    stamps = {path: path.stat().st_mtime_ns for path in shop.cache.glob("features-*/*/*")}
    assert len(stamps) == 44
    photo = photos.namesakes(shop, "20.jpg")[0][1]
    with pytest.raises(LabeltoolError, match="Only an abnormal part"):
        say(shop, photo, "normal", marks=[Mark(photo_id=photo.id, box=(0, 0, 1, 1))])
    x, y, width, height = screw(20, "thread")[1]
    boxed = parts.marked_area(
        preparer_for(shop).prepare(screw(20, "thread")[0]), [(x, y, x + width, y + height)], (17, 48)
    )
    assert 0 < boxed.mean() < 0.2
    # A box where the model already looks would teach it nothing new.
    say(shop, photo, "abnormal", marks=[Mark(photo_id=photo.id, box=(0.48, 0.48, 0.52, 0.52))])
    assert versions.bundle(shop, retrain.retrain(shop)).read(WEIGHTS) != versions.bundle(shop, "v2").read(WEIGHTS)
    assert {path: path.stat().st_mtime_ns for path in shop.cache.glob("features-*/*/*")} == stamps
    assert (shop.versions / "v3" / BACKBONE).samefile(shop.versions / "v2" / BACKBONE)


@pytest.mark.parametrize("cause", ["could not be downloaded", "lacks"])
def test_missing_weights_get_a_plain_message(shop, tmp_path, monkeypatch, cause):
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    if cause == "lacks":
        monkeypatch.setenv(WEIGHTS_VARIABLE, str(tmp_path))
    done = labeltool("-w", shop.folder, "train", check=False)
    assert done.returncode == 1 and cause in done.stderr


def test_box_a_defect_push_and_capture_a_screw(page, shop):
    photo = photos.namesakes(shop, "20.jpg")[0][1]
    say(shop, photo, action="undo", undoes=specimen_of(shop, photo).label.uid)
    shop.set_setting("camera", "simulator:screw:1")
    with App.serving(shop.folder) as app:
        page.goto(f"{app.url}/label")
        assert showing(page) == photo.id
        expect(page.locator(".why")).to_contain_text("Picked")
        area = page.locator(".pane canvas").bounding_box()
        side, middle = area["height"], area["x"] + area["width"] / 2
        page.mouse.move(middle - side / 4, area["y"] + side / 2)
        page.mouse.down()
        page.mouse.move(middle, area["y"] + side * 3 / 4)
        page.mouse.up()
        press(page, "n")
        expect(page.locator(".notice")).to_contain_text("a defect is boxed")
        press(page, "a")
        all_saved(page)
        (mark,) = specimen_of(shop, photo).label.marks
        assert mark.box == pytest.approx((0.25, 0.5, 0.5, 0.75), abs=0.01)

        go(page, "Review")
        expect(page.locator(".pane[data-drawn=true]")).to_have_count(2)
        go(page, "Train")
        push(page, "v2")
        go(page, "Capture")
        capture(page)
        expect(page.locator(".states")).to_contain_text("model v2", ignore_case=True)
        assert "presumptive" not in page.locator(".deck").inner_text()


def test_a_blurred_part_is_never_called_normal(shop):
    read = predict.classifier_for(shop, "v2").read
    for seed, defect in enumerate([None, *DEFECTS], 200):
        scene = photograph_screw(Screw(defect), np.random.default_rng(seed))[0]
        assert "blurred" not in (read(encode_jpeg(scene)).note or "")
        assert read(encode_jpeg(cv2.GaussianBlur(scene, (0, 0), 3))).verdict != "normal"


@pytest.mark.parametrize("known_before", [False, True])
def test_a_view_that_nobody_has_seen_does_not_inherit_normal(tmp_path, known_before):
    def bring(number, label):
        table = TableFile("labels.csv", f"file,label,specimen\n{number}.png,{label},S".encode())
        import_photos(workspace, [Source(f"{number}.png", tiny_png(number))], table)
        return set(verdicts(workspace).values())

    workspace = create_workspace(tmp_path, "surface")
    assert bring(1, "normal") == {"normal"}
    if known_before:
        add(workspace, 2)
    assert bring(2, "") == bring(1, "normal") == {None}
    assert bring(2, "normal") == {"normal"}
    assert bring(3, "") == {None}
    say(workspace, photos.get(workspace, 1), "normal")
    assert bring(3, "") == {"normal"}
