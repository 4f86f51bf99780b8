from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest
from skimage.color import deltaE_ciede2000, rgb2lab

from labeltool.profiles import built_in_profiles, load_profile
from labeltool.records import Verdict
from labeltool.rig.simulator import PAPER_PADS, crop_like_paper, draw_specimen, photograph, reference_photo, specimen_at
from labeltool.rig.simulator.optics import View
from labeltool.rig.simulator.specimens import developed_colour
from labeltool.vision.decode import decode

PROFILE, REFERENCE = load_profile(built_in_profiles()["cartridge"])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def held_still(monkeypatch):
    """Neutral pose and light, so that the pads lie in the profile's boxes."""
    monkeypatch.setattr("labeltool.rig.simulator.cartridge.draw_view", lambda _: View())


def lab(colours):
    return rgb2lab(np.asarray(colours, float) / 255)


def row(pad):
    return lab([level.rgb for level in pad.levels])


def centre(photo, box, scale=1):
    x, y, width, height = np.multiply(box, scale)
    return photo[int(y + height / 4) : int(y + height * 3 / 4), int(x + width / 4) : int(x + width * 3 / 4)]


def colour(photo, box, scale=1):
    return lab(np.median(centre(photo, box, scale), axis=(0, 1)))


def abnormal_pads(specimen):
    return {pad.name for pad in PROFILE.pads if not pad.level(specimen.levels[pad.name]).normal}


def positions_on_chart(specimens, pad, lot_shift):
    """Where a reader that trusts the chart would place each specimen's colour."""
    steps = np.arange(0, len(pad.levels) - 0.99, 0.05)
    path = np.stack([np.interp(steps, range(len(pad.levels)), channel) for channel in row(pad).T], axis=1)
    seen = lab([developed_colour(pad, specimen.positions[pad.name], lot_shift) for specimen in specimens])
    return steps[deltaE_ciede2000(*np.broadcast_arrays(seen[:, None], path[None])).argmin(axis=1)]


def test_the_shipped_reference_is_what_the_simulator_draws():
    difference = cv2.absdiff(decode(REFERENCE), reference_photo())
    # Blurring leaves out the sensor noise and JPEG's own, but not a shape or colour that has changed.
    assert cv2.blur(difference, (15, 15)).max() < 8, "Run python -m labeltool.rig.simulator"


def test_the_chart_is_marked_illustrative_and_its_swatches_are_easy_to_tell_apart():
    assert PROFILE.illustrative
    assert [pad.name for pad in PROFILE.pads] == ["SG", "pH", "OX", "CRE", "NI", "GL"]
    for pad in PROFILE.pads:
        assert deltaE_ciede2000(row(pad)[1:], row(pad)[:-1]).min() > 10, pad.name


def test_every_patch_is_one_flat_colour():
    reference = decode(REFERENCE)
    for x, y, width, height in PROFILE.patches:
        assert reference[y : y + height, x : x + width].std(axis=(0, 1)).max() < 4


def test_a_lot_without_shift_shows_the_colours_of_the_chart(held_still, rng):
    for pad in PROFILE.pads:
        for level in pad.levels:
            photo = photograph(specimen_at({pad.name: level.name}), rng, lot_shift=0)
            assert deltaE_ciede2000(colour(photo, pad.box), lab(level.rgb)) < 1.5


def test_a_five_megapixel_photo_shows_the_same_scene(held_still, rng):
    photo = photograph(specimen_at({}), rng, size=(2592, 1944), lot_shift=0)
    reference = decode(REFERENCE)
    assert photo.shape == (1944, 2592, 3)
    for box in (*PROFILE.patches, *(pad.box for pad in PROFILE.pads)):
        assert deltaE_ciede2000(colour(photo, box, 2.7), colour(reference, box)) < 2


def test_a_seed_repeats_a_photo():
    def photo(seed):
        rng = np.random.default_rng(seed)
        return photograph(draw_specimen(rng), rng)

    assert np.array_equal(photo(1), photo(1))
    assert not np.array_equal(photo(1), photo(2))


def test_any_pad_out_of_range_makes_a_specimen_abnormal():
    assert specimen_at({"pH": "4", "SG": "1.025"}).verdict == Verdict.NORMAL
    assert specimen_at({"pH": "3"}).verdict == specimen_at({"pH": "10"}).verdict == Verdict.ABNORMAL
    assert specimen_at({"CRE": "10"}).levels["CRE"] == "10"
    with pytest.raises(ValueError, match="use one of negative, positive"):
        specimen_at({"OX": "yes"})


def test_specimens_are_mostly_normal_or_out_on_one_pad_and_seldom_have_a_fault(rng):
    specimens = [draw_specimen(rng) for _ in range(1000)]
    pads_out = Counter(len(abnormal_pads(specimen)) for specimen in specimens)
    faults = Counter(specimen.fault for specimen in specimens)
    assert 500 < pads_out[0] < 600 and pads_out[1] > 3 * pads_out[2] > 0
    assert 20 < faults["glare"] < 60 and 20 < faults["empty"] < 60


def test_a_draw_can_be_held_to_a_verdict_and_to_some_pads(rng):
    assert {draw_specimen(rng, abnormal=False).verdict for _ in range(50)} == {Verdict.NORMAL}
    specimens = [draw_specimen(rng, abnormal=True, faults=False, pads=PAPER_PADS) for _ in range(100)]
    assert {(specimen.verdict, specimen.fault) for specimen in specimens} == {(Verdict.ABNORMAL, None)}
    assert set().union(*map(abnormal_pads, specimens)) == set(PAPER_PADS)


def test_the_chart_misreads_the_demo_lot_both_ways_and_a_shift_of_each_scale_cures_it(rng):
    specimens = [draw_specimen(rng) for _ in range(500)]
    truth = np.array([specimen.verdict == Verdict.ABNORMAL for specimen in specimens])

    def called_abnormal(lot_shift, *, corrected=False):
        calls = np.zeros(len(specimens), bool)
        for pad in PROFILE.pads:
            seen = positions_on_chart(specimens, pad, lot_shift)
            if corrected:
                seen = np.polyval(np.polyfit(seen, [specimen.positions[pad.name] for specimen in specimens], 1), seen)
            nearest = np.clip(np.rint(seen), 0, len(pad.levels) - 1).astype(int)
            calls |= ~np.array([level.normal for level in pad.levels])[nearest]
        return calls

    by_chart = called_abnormal(1)
    assert (called_abnormal(0) == truth).all()
    assert 0.74 < (by_chart == truth).mean() < 0.86
    assert (by_chart & ~truth).sum() > 15 and (~by_chart & truth).sum() > 15
    assert (called_abnormal(1, corrected=True) == truth).mean() > 0.98


def test_the_palest_pads_do_not_clip_in_the_brightest_ordinary_light(monkeypatch, rng):
    view = View(exposure=1.0, cast=(1.07, 1.02, 0.93), gradient=(0.12, 0.12), vignette=0.1, defocus=0.0004)
    monkeypatch.setattr("labeltool.rig.simulator.cartridge.draw_view", lambda _: view)
    photo = photograph(specimen_at({"NI": "0", "CRE": "0", "pH": "4"}), rng)
    assert max(centre(photo, pad.box).max() for pad in PROFILE.pads) < 250


def test_each_fault_shows_in_the_photo(held_still, rng):
    def grey(fault):
        return cv2.cvtColor(photograph(replace(specimen_at({}), fault=fault), rng), cv2.COLOR_RGB2GRAY)

    def burnt_pads(photo):
        return sum((centre(photo, pad.box) > 250).mean() > 0.25 for pad in PROFILE.pads)

    white = PROFILE.patches[0]
    assert (burnt_pads(grey(None)), burnt_pads(grey("glare"))) == (0, 1)
    assert centre(grey("bright"), white).mean() > 250
    assert centre(grey("dark"), white).mean() < 70
    assert centre(grey("empty"), white).mean() < 70
    assert cv2.Laplacian(grey("blur"), cv2.CV_32F).var() < cv2.Laplacian(grey(None), cv2.CV_32F).var() / 5


def test_a_crop_shows_the_three_pads_of_the_paper_on_black():
    def crop(levels):
        return crop_like_paper(specimen_at(levels), np.random.default_rng(0))

    plain = crop({})
    assert plain.shape == (225, 215, 3)
    assert 0.3 < (plain == 0).all(axis=2).mean() < 0.6
    assert np.array_equal(plain, crop({"SG": "1.000", "CRE": "0", "NI": "over 15"}))
    for levels in ({"pH": "2"}, {"OX": "positive"}, {"GL": "positive"}):
        assert (cv2.absdiff(plain, crop(levels)).max(axis=2) > 30).sum() > 40 * 40
