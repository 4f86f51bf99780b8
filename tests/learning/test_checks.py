import csv

import cv2
import numpy as np
import pytest

from labeltool.errors import LabeltoolError
from labeltool.learning import checking
from labeltool.learning.drift import odd_ways
from labeltool.learning.leaks import near_duplicates
from labeltool.learning.shortcuts import UncheckableError, background_check
from labeltool.profiles import built_in_profiles, load_profile
from labeltool.records import unheard
from labeltool.rig.simulator import draw_specimen, photograph
from labeltool.store import arrivals, photos, pushes, queue, specimens
from labeltool.store.arrivals import Filing
from labeltool.vision.decode import decode, encode_jpeg, encode_png
from labeltool.vision.geometry import resize
from labeltool.vision.prepare import Preparer
from labeltool.workflow import background, retrain
from labeltool.workflow.trust import checks
from tests.specimens import say


def discs(count, *, lamp):
    """Abnormal ones have a spot and, with `lamp`, a reflection at the bottom left too."""
    rng, abnormal, pictures = np.random.default_rng(0), np.arange(count) % 2 == 0, []
    for bad in abnormal:
        picture, centre = rng.normal(rng.uniform(40, 60), 3, (96, 96, 3)), rng.integers(42, 54, 2).tolist()
        cv2.circle(picture, centre, 22, (200, 170, 90), -1)
        cv2.circle(picture, centre, 6 * int(bad), (60, 30, 20), -1)
        picture[84:, :24] += 25 * lamp * bad
        pictures.append(picture.clip(0, 255).astype(np.uint8))
    return pictures, abnormal, np.arange(count)


def test_a_telling_background_is_found_and_excluding_it_ends_the_alarm():
    pictures, abnormal, families = discs(60, lamp=True)
    assert checks.place_of(background_check(pictures, abnormal, families).area) == "bottom left"
    for picture in pictures:
        picture[84:, :24] = 128
    assert background_check(pictures, abnormal, families).area is None
    assert background_check(*discs(60, lamp=False)).area is None
    with pytest.raises(UncheckableError, match="10 unrelated"):
        background_check(*discs(12, lamp=True))


def test_a_reviewer_can_exclude_the_background_but_not_the_part(workspace):
    pictures, abnormal, _ = discs(40, lamp=True)
    for picture, bad in zip(pictures, abnormal, strict=True):
        original = photos.keep_original(workspace, encode_png(picture))
        say(
            workspace,
            arrivals.add_photo(workspace, original, Filing("disc.png", split="train"))[0],
            "abnormal" if bad else "normal",
        )
    assert "at the bottom left" in checks.cautions(workspace, retrain.retrain(workspace))[0]
    with pytest.raises(LabeltoolError, match="would hide defects"):
        checks.exclude_and_retrain(workspace, "v1", ((0.3, 0.3, 0.6, 0.6),))
    checks.exclude_and_retrain(workspace, "v1", ((0, 0.86, 0.26, 1),))
    assert not checks.cautions(workspace, background.wait_for(workspace, background.latest(workspace, "train").id))


def test_the_cookies_tray_gives_their_labels_away_unless_those_are_shuffled(real_photos):
    folder, preparer = real_photos / "aws-cookies", Preparer(load_profile(built_in_profiles()["surface"])[0], None)
    rows = list(csv.DictReader((folder / "labels.csv").read_text().splitlines()))
    pictures = [resize(preparer.prepare((folder / row["file"]).read_bytes()).pixels, (64, 64)) for row in rows]
    abnormal, families = np.array([row["label"] == "abnormal" for row in rows]), np.arange(len(rows))
    assert "top" in checks.place_of(background_check(pictures, abnormal, families).area)
    for seed in range(10):
        assert background_check(pictures, np.random.default_rng(seed).permutation(abnormal), families).area is None


@pytest.fixture(scope="module")
def cartridges():
    rngs = map(np.random.default_rng, range(70))
    return [photograph(draw_specimen(rng, faults=False), rng) for rng in rngs]


def test_a_resaved_copy_is_a_near_duplicate_and_other_photos_from_the_rig_are_not(cartridges):
    copy = decode(encode_jpeg((cartridges[7] * 0.9).astype(np.uint8), quality=50, long_side=400))
    assert near_duplicates([*cartridges[50:], copy], cartridges[:50]) == [(20, 7)]


def test_the_leak_check_covers_every_photo_that_is_learned_from_or_tested_on(trained, monkeypatch):
    asked, labelled = {}, specimens.labelled

    def noting(workspace, split, *, most=specimens.MOST_TAUGHT):
        asked[split] = most
        return labelled(workspace, split, most=most)

    monkeypatch.setattr(specimens, "labelled", noting)
    assert checking.check(trained, "v1", unheard).leaks == ()
    assert asked == {"train": specimens.MOST_TAUGHT, "test": retrain.MOST_TESTED}


@pytest.mark.parametrize(
    ("change", "way"),
    [
        (lambda photo: photo, None),
        (lambda photo: (photo * 0.6).astype(np.uint8), "darker"),
        (lambda photo: cv2.GaussianBlur(photo, (0, 0), 5), "less sharp"),
        (lambda photo: (photo * (1, 0.9, 0.7)).astype(np.uint8), "in another colour of light"),
    ],
)
def test_drift_in_light_and_focus_is_named(cartridges, change, way):
    def sights(pictures):
        return [(resize(one, (224, 168)), np.zeros((32, 32, 3), np.uint8)) for one in pictures]

    found = odd_ways(sights(cartridges[:50]), sights(map(change, cartridges[50:])), 1)
    assert way in found if way else not found


def test_a_new_lot_shows_as_drift_and_examples_come_first_in_the_queue(trained, cartridges):
    def arrive(pictures):
        for picture in pictures:
            arrivals.add_photo(
                trained, photos.keep_original(trained, encode_jpeg(picture)), Filing("new.jpg", split="train")
            )
        checking.watch_drift(trained, unheard)
        return checks.drift(trained)

    def of_new_lot(picture):
        picture = picture.copy()
        for x, y in (np.mean(corners, axis=0) * picture.shape[1::-1] for corners in preparer.locate(picture)[2:3]):
            cv2.circle(picture, (int(x), int(y)), 30, (230, 190, 120), -1)
        return picture

    preparer = Preparer(trained.profile, trained.reference)
    pushes.add(trained, "v1", "passed", trial=False, reason="", gate="")
    assert arrive(cartridges[:20]).changes == {}
    found = arrive(map(of_new_lot, cartridges[20:32]))
    assert "new lot" in " ".join(found.changes)
    first = queue.front_of(trained, [queue.REFERRED], "train", count=3, held=[])
    assert set(first) == {photos.get(trained, one).specimen_id for one in found.examples}
