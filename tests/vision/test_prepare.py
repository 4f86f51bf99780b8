import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest

from labeltool.errors import BadPhotoError, LabeltoolError
from labeltool.profiles import Pad, Profile, built_in_profiles, load_profile
from labeltool.rig.simulator import crop_like_paper, draw_specimen, photograph, specimen_at
from labeltool.vision import checks
from labeltool.vision.decode import decode, encode_jpeg, encode_png
from labeltool.vision.geometry import quads_of, resize, scaled, size_of
from labeltool.vision.prepare import TILE, WHOLE, Preparer

PROFILE, REFERENCE = load_profile(built_in_profiles()["cartridge"])
CROPS = Profile(kind="cartridge", name="Crops")
BOXES = CROPS.model_copy(update={"pads": (Pad(name="pH", box=(10, 10, 20, 20)),)})


@pytest.fixture(scope="module")
def preparer():
    return Preparer(PROFILE, REFERENCE)


def photo_of(fault=None, seed=0, **options):
    return photograph(replace(specimen_at({}), fault=fault), np.random.default_rng(seed), lot_shift=0, **options)


def colours(prepared):
    return np.median(prepared.pixels.reshape(TILE, -1, TILE, 3), axis=(0, 2))


def painted(preparer, photo, pad, share, colour):
    quad = np.array(preparer.locate(photo)[pad]) * size_of(photo)
    return cv2.fillConvexPoly(photo.copy(), scaled(quad, share).round().astype(np.int32), colour)


@pytest.mark.parametrize(("turns", "size"), [(0, (2592, 1944)), (1, (960, 720)), (2, (1280, 720)), (3, (400, 300))])
def test_tiles_show_the_pads_in_the_references_light(preparer, turns, size):
    photo = np.rot90(photo_of(seed=turns, size=size), turns) * (0.95, 0.8, 0.7)
    prepared = preparer.prepare(encode_jpeg(photo.astype(np.uint8)))
    assert prepared.problem is None
    assert prepared.pixels.shape == (*preparer.shape, 3) == (TILE, 6 * TILE, 3)
    np.testing.assert_allclose(colours(prepared), colours(preparer.prepare(REFERENCE)), atol=6)


def test_a_small_cartridge_in_a_large_photo_is_read(preparer):
    photo = np.pad(photo_of(), ((900, 900), (1200, 1200), (0, 0)), constant_values=70)
    assert preparer.prepare(encode_jpeg(photo)).problem is None


def test_regions_and_live_boxes_say_where_the_pads_are(preparer):
    photo = decode(REFERENCE)
    boxes = quads_of(pad.box for pad in PROFILE.pads) / size_of(photo)
    regions = preparer.prepare(REFERENCE).regions
    np.testing.assert_allclose(preparer.locate(photo), boxes, atol=0.001)
    np.testing.assert_allclose([region.corners for region in regions], scaled(boxes, 0.5), atol=0.001)
    assert regions[1].box == (TILE, 0, TILE, TILE)
    assert preparer.locate(photo_of("empty")) == ()


def test_every_thread_and_process_gets_the_same_pixels(preparer):
    photos = [encode_jpeg(photo_of(seed=seed)) for seed in range(3)]
    expected = [preparer.prepare(photo).pixels.tobytes() for photo in photos]
    with ThreadPoolExecutor(4) as pool:
        assert [each.pixels.tobytes() for each in pool.map(preparer.prepare, photos * 3)] == expected * 3
    script = """
import sys, cv2
from labeltool.profiles import built_in_profiles, load_profile
from labeltool.vision.prepare import Preparer
cv2.setNumThreads(1)
preparer = Preparer(*load_profile(built_in_profiles()["cartridge"]))
sys.stdout.buffer.write(preparer.prepare(sys.stdin.buffer.read()).pixels.tobytes())
"""
    other = subprocess.run([sys.executable, "-c", script], input=photos[0], capture_output=True, check=True)
    assert other.stdout == expected[0]


@pytest.mark.parametrize(
    ("fault", "start"),
    [
        ("empty", checks.NO_CARTRIDGE),
        ("blur", checks.BLURRED),
        ("dark", checks.TOO_DARK),
        ("bright", checks.TOO_BRIGHT),
        ("glare", "Glare on the "),
    ],
)
def test_a_spoiled_photo_is_told_what_to_fix(preparer, fault, start):
    for seed in range(2):
        prepared = preparer.prepare(encode_jpeg(photo_of(fault, seed)))
        assert prepared.problem.startswith(start)
        assert prepared.pixels.shape == (*preparer.shape, 3)
        assert bool(prepared.regions) == (fault != "empty")


@pytest.mark.parametrize("pad", range(6))
def test_glare_and_cover_are_seen_on_dark_and_pale_pads_alike(preparer, pad):
    photo, name = photo_of(), PROFILE.pads[pad].name
    for share, colour, problem in ((0.2, (255,) * 3, checks.GLARE), (2, (215, 210, 190), checks.COVERED)):
        assert preparer.prepare(encode_jpeg(painted(preparer, photo, pad, share, colour))).problem == problem.format(
            name
        )


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda photo: photo[:, :730], checks.OUT_OF_VIEW.format("The OX pad")),
        (lambda photo: cv2.blur(photo, (1, 15)), checks.BLURRED),
        (lambda photo: (photo * (1, 0.75, 0.45)).astype(np.uint8), checks.WRONG_LIGHT),
        (lambda photo: cv2.rectangle(photo, (535, 464), (785, 486), (120,) * 3, -1), checks.WRONG_PATCHES),
    ],
)
def test_other_faults_of_the_scene(preparer, spoil, problem):
    assert preparer.prepare(encode_jpeg(spoil(decode(REFERENCE)))).problem == problem


def test_one_glared_patch_does_no_harm(preparer):
    prepared = preparer.prepare(encode_jpeg(cv2.circle(decode(REFERENCE), (638, 475), 11, (255,) * 3, -1)))
    assert prepared.problem is None
    np.testing.assert_allclose(colours(prepared), colours(preparer.prepare(REFERENCE)), atol=2)


def test_with_no_pads_the_whole_picture_is_aligned_and_corrected():
    preparer = Preparer(PROFILE.model_copy(update={"pads": ()}), REFERENCE)
    prepared = preparer.prepare(encode_jpeg((np.rot90(decode(REFERENCE)) * (0.9, 0.8, 0.7)).astype(np.uint8)))
    assert prepared.problem is None
    assert np.abs(prepared.pixels - resize(decode(REFERENCE), (WHOLE, WHOLE)).astype(float)).mean() < 4
    np.testing.assert_allclose(prepared.regions[0].corners, [(0, 1), (0, 0), (1, 0), (1, 1)], atol=0.005)


def test_crops_on_black_pass_with_their_colour_untouched():
    rng = np.random.default_rng(0)
    for _ in range(10):
        crop = crop_like_paper(draw_specimen(rng), rng)
        prepared = Preparer(CROPS, None).prepare(encode_png(crop))
        assert prepared.problem is None
        assert prepared.pixels.shape == (WHOLE, WHOLE, 3)
        np.testing.assert_allclose(prepared.pixels.mean(axis=(0, 1)), crop.mean(axis=(0, 1)), atol=1)


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda crop: crop // 8, checks.TOO_DARK),
        (lambda crop: cv2.convertScaleAbs(crop, alpha=1.6), checks.TOO_BRIGHT),
        (lambda crop: np.full_like(crop, 128), checks.BLANK),
        (lambda crop: cv2.circle(crop, (62, 58), 8, (255,) * 3, -1), checks.GLARE_SOMEWHERE),
    ],
)
def test_spoiled_crops_are_caught(spoil, problem):
    crop = crop_like_paper(specimen_at({}), np.random.default_rng(0))
    assert Preparer(CROPS, None).prepare(encode_png(spoil(crop))).problem == problem


def test_with_no_reference_boxes_are_in_the_photos_own_pixels():
    photo = np.zeros((40, 50, 3), np.uint8)
    photo[10:30, 10:30] = (200, 120, 40)
    prepared = Preparer(BOXES, None).prepare(encode_png(photo))
    assert prepared.problem is None
    assert (prepared.pixels == (200, 120, 40)).all()
    small = Preparer(BOXES, None).prepare(encode_png(photo[:25]))
    assert (small.regions, small.problem) == ((), checks.TOO_SMALL.format("the pH pad"))


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (500, 2)])
def test_any_picture_that_decodes_is_prepared(preparer, shape):
    data = encode_png(np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8))
    for each in (preparer, Preparer(CROPS, None), Preparer(BOXES, None)):
        assert each.prepare(data).pixels.shape == (*each.shape, 3)


def test_bytes_that_are_no_photo_are_refused(preparer):
    with pytest.raises(BadPhotoError):
        preparer.prepare(b"not a photo")


def test_a_box_outside_the_reference_is_refused_by_name():
    with pytest.raises(LabeltoolError, match=r"pad OX.*outside the reference photo, which is 700 x 720"):
        Preparer(PROFILE, encode_png(decode(REFERENCE)[:, :700]))


def test_every_problem_has_a_short_cause():
    messages = [text for name, text in vars(checks).items() if name.isupper() and isinstance(text, str)]
    assert all(checks.cause_of(message.format("pH (new)")) for message in messages)
    assert checks.cause_of(checks.GLARE.format("blank")) == "Glare"
    assert checks.cause_of("The pH pad is off the chart.") is None
