import cv2
import numpy as np
import pytest

from labeltool.records import Verdict
from labeltool.rig.simulator import Screw, draw_screw, photograph_screw
from labeltool.rig.simulator.screw import DEFECTS


def shoot(screw, seed, **options):
    return photograph_screw(screw, np.random.default_rng(seed), **options)


def test_about_three_screws_in_ten_are_abnormal_and_the_belt_is_seldom_empty():
    rng = np.random.default_rng(0)
    screws = [draw_screw(rng) for _ in range(2000)]
    assert 0.26 < np.mean([screw.verdict == Verdict.ABNORMAL for screw in screws]) < 0.34
    assert 0 < np.mean([screw.fault == "empty" for screw in screws]) < 0.06
    assert {screw.defect for screw in screws} == {None, *DEFECTS}


@pytest.mark.parametrize(("abnormal", "verdict"), [(True, Verdict.ABNORMAL), (False, Verdict.NORMAL)])
def test_the_verdict_can_be_chosen_and_faults_left_out(abnormal, verdict):
    rng = np.random.default_rng(0)
    screws = [draw_screw(rng, abnormal=abnormal, faults=False) for _ in range(200)]
    assert {(screw.verdict, screw.fault) for screw in screws} == {(verdict, None)}


def test_a_seed_repeats_the_photo_and_its_box():
    first, again, other = (shoot(Screw("neck"), seed) for seed in (1, 1, 2))
    assert np.array_equal(first[0], again[0]) and first[1] == again[1] != other[1]


@pytest.mark.parametrize("size", [(800, 800), (640, 360), (150, 201)])
def test_one_dark_screw_lies_wholly_in_view(size):
    for seed in range(5):
        photo, box = shoot(Screw(), seed, size=size)
        assert (photo.shape, photo.dtype, box) == ((size[1], size[0], 3), np.uint8, None)
        dark = photo[..., 1] < 110
        assert 0.05 < dark.sum() / min(size) ** 2 < 0.12
        assert dark[2:-2, 2:-2].sum() == dark.sum()


@pytest.mark.parametrize("size", [(800, 800), (900, 600)])
@pytest.mark.parametrize("defect", DEFECTS)
def test_a_defect_is_small_plain_and_where_its_box_says(defect, size):
    for seed in range(4):
        (sound, _), (photo, box) = (shoot(screw, seed, size=size) for screw in (Screw(), Screw(defect)))
        changed = cv2.absdiff(sound, photo)[..., 1] > 30
        x, y, width, height = np.rint(np.multiply(box, size * 2)).astype(int)
        assert changed[y : y + height, x : x + width].sum() > max(60, 0.9 * changed.sum())
        assert width * height < 0.025 * min(size) ** 2


def test_an_empty_belt_shows_no_screw_and_has_no_box():
    photo, box = shoot(Screw("tip", "empty"), 0)
    assert photo.min() > 110 and box is None
