from dataclasses import replace

import numpy as np
import pytest

from labeltool.errors import LabeltoolError
from labeltool.learning import instances
from labeltool.learning.networks import score
from labeltool.profiles import Pad
from tests.learning.drawings import CROPS, accuracy, chart, crop, crops, fitted, read, shifted_lot


def test_it_learns_wandering_pads_from_as_many_crops_as_the_paper_had(colour_reader):
    assert accuracy(colour_reader, crops(90, 90, seed=1)) >= 0.97


def test_ordinary_photos_are_seldom_strange(colour_reader):
    pixels = np.stack([example.pixels for example in crops(50, 50, seed=1)])
    assert (score(colour_reader, pixels)["strangeness"] > 1).mean() <= 0.03


def test_photos_unlike_any_in_training_are_strange(colour_reader):
    picture = crop(np.random.default_rng(1))
    stained = picture.copy()
    stained[18:30, 18:30] = (200, 0, 200)
    for odd in (np.zeros_like(picture), np.full_like(picture, 128), picture // 3, picture[::-1], stained):
        assert read(colour_reader, odd)["strangeness"][0] > 1


@pytest.mark.parametrize(("abnormal", "normal"), [(0, 10), (10, 0), (0, 0)])
def test_a_missing_class_gets_a_plain_message(abnormal, normal):
    with pytest.raises(LabeltoolError, match=f"it has {normal} normal and {abnormal} abnormal"):
        fitted(crops(abnormal, normal, seed=0), CROPS)


@pytest.mark.parametrize("normal", [1, 10])
def test_a_single_abnormal_photo_is_learned(normal):
    examples = crops(1, normal, seed=0)
    assert accuracy(fitted(examples, CROPS), examples) == 1


def test_photos_all_of_one_family_still_train():
    examples = [replace(example, family=7) for example in crops(1, 5, seed=0)]
    assert accuracy(fitted(examples, CROPS), examples) == 1


def test_pads_with_no_chart_are_learned_from_more_photos_than_are_held_at_once(monkeypatch):
    monkeypatch.setattr(instances, "CHUNK", 40)
    profile = chart(*(Pad(name=name, box=(0, 0, 8, 8)) for name in "abc"))
    assert accuracy(fitted(shifted_lot(100, seed=0), profile), shifted_lot(100, seed=1)) >= 0.97


def test_one_large_group_does_not_widen_what_passes_for_familiar():
    examples = crops(20, 20, seed=0)
    network = fitted([replace(one, family=0) if one.family % 20 else one for one in examples], CROPS)
    assert network.odd_cell.limit == pytest.approx(fitted(examples, CROPS).odd_cell.limit, rel=0.2)
    assert np.isfinite(network.held_out).sum() == 1
