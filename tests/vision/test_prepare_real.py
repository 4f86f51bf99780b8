"""The preparer on real photos, as they are and spoiled."""

import cv2
import numpy as np
import pytest

from labeltool.profiles import Level, Pad, Profile
from labeltool.vision import checks
from labeltool.vision.decode import decode, encode_jpeg
from labeltool.vision.prepare import Preparer

PH = Pad(
    name="pH",
    box=(203, 387, 16, 30),
    levels=(Level(name="5", colour="#d8c820", normal=True), Level(name="8.5", colour="#3c8850", normal=False)),
)
BLACK, WHITE = (307, 221, 42, 30), (324, 276, 16, 30)
GLUCOSE = Pad(name="glucose", box=(747, 147, 46, 38))
SWATCHES = ((958, 82, 46, 38), (598, 150, 45, 38), (600, 326, 45, 38), (601, 386, 45, 38), (603, 563, 45, 38))


def preparer_for(reference, pad, patches):
    profile = Profile(kind="cartridge", name="Real", reference=reference.name, pads=(pad,), patches=patches)
    return Preparer(profile, reference.read_bytes())


@pytest.fixture(scope="module", params=["smcr-ph", "ckd-dipstick"])
def real_set(request, real_photos):
    folder = real_photos / request.param / "images"
    if request.param == "smcr-ph":
        preparer = preparer_for(folder / "clear_01.jpg", PH, (BLACK, WHITE))
    else:
        preparer = preparer_for(folder / "dip_013.jpg", GLUCOSE, SWATCHES)
    return preparer, sorted(folder.glob("*.jpg"))


def test_ordinary_photos_pass(real_set):
    preparer, paths = real_set
    prepared = [preparer.prepare(path.read_bytes()) for path in paths[::2]]
    assert all(each.regions for each in prepared)
    assert np.mean([each.problem is not None for each in prepared]) <= 0.05


def test_a_quarter_turn_does_not_change_the_colour(real_set):
    preparer, paths = real_set
    photo = decode(paths[20].read_bytes())
    tiles = [preparer.prepare(encode_jpeg(np.rot90(photo, turns))).pixels for turns in range(4)]
    assert np.ptp(np.mean(tiles, axis=(1, 2)), axis=0).max() < 3


@pytest.mark.parametrize(
    ("spoil", "start"),
    [
        (lambda photo, pad: cv2.GaussianBlur(photo, (0, 0), 5), checks.BLURRED),
        (lambda photo, pad: photo // 3, checks.TOO_DARK),
        (lambda photo, pad: cv2.convertScaleAbs(photo, alpha=1.6), checks.TOO_BRIGHT),
        (lambda photo, pad: cv2.circle(photo, pad, 5, (255, 255, 255), -1), "Glare on the "),
        (lambda photo, pad: cv2.circle(photo, pad, 70, (215, 165, 140), -1), "The "),
    ],
)
def test_spoiled_photos_are_caught(real_set, spoil, start):
    preparer, paths = real_set
    for path in paths[5::30]:
        photo = decode(path.read_bytes())
        pad = (np.mean(preparer.locate(photo)[0], axis=0) * photo.shape[1::-1]).astype(int).tolist()
        assert (preparer.prepare(encode_jpeg(spoil(photo, pad))).problem or "").startswith(start), path.name


@pytest.mark.parametrize("patches", [(BLACK, WHITE), (WHITE,), ()])
def test_an_empty_holder_is_caught_though_it_matches_the_reference(real_photos, patches):
    preparer = preparer_for(real_photos / "smcr-ph/images/clear_01.jpg", PH, patches)
    problems = [preparer.prepare(path.read_bytes()).problem for path in real_photos.glob("smcr-ph/backgrounds/*.jpg")]
    assert len(problems) == 3
    assert all(problems)


def test_thumbnails_pass_with_no_reference(real_photos):
    preparer = Preparer(Profile(kind="cartridge", name="Thumbnails"), None)
    paths = sorted(real_photos.glob("naamii-pad/images/**/*.png"))[::20]
    assert {preparer.prepare(path.read_bytes()).problem for path in paths} == {None}
