"""The preparer on real photos, as they are and spoiled."""

import cv2
import numpy as np
import pandas as pd
import pytest

from benchmarks import ckd_dipstick
from labeltool.profiles import Level, Pad, Profile
from labeltool.vision import checks
from labeltool.vision.decode import decode, encode_jpeg
from labeltool.vision.geometry import quads_of, size_of
from labeltool.vision.prepare import Preparer
from tests.vision.strips import with_strip_moved, without_strip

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


@pytest.fixture(scope="module")
def dipstick(real_photos):
    folder = real_photos / "ckd-dipstick"
    profile = ckd_dipstick.strip_profile(real_photos, "dip_013")
    return Preparer(profile, (folder / "images/dip_013.jpg").read_bytes()), folder


def photo_and_pads(folder, name):
    pads = ckd_dipstick.read_pads(folder, name)
    centres = quads_of(pads[row] for row in ckd_dipstick.ROWS).mean(axis=1)
    return decode((folder / f"images/{name}.jpg").read_bytes()), centres, pads["ph"][2]


def centres_read(prepared, photo):
    return np.mean([region.corners for region in prepared.regions], axis=1) * size_of(photo)


def test_real_pads_are_read_inside_the_sources_boxes(real_photos):
    figures = ckd_dipstick.measure_centres(real_photos, "dip_085", every=5)
    assert figures["inside"] >= ckd_dipstick.CENTRES_TARGET
    assert figures["flagged"] <= 0.05


@pytest.mark.parametrize(
    ("name", "move"),
    [
        ("dip_073", {}),  # It lies nearly a whole pad further along.
        ("dip_094", {"down": 1.45}),
        ("dip_021", {"down": -1.45, "right": 0.5}),
        ("dip_107", {"degrees": 7}),
        ("dip_062", {"right": -2.5}),
    ],
)
def test_a_carelessly_laid_dipstick_is_followed(dipstick, name, move):
    preparer, folder = dipstick
    photo, centres, width = photo_and_pads(folder, name)
    photo, centres = with_strip_moved(photo, centres, width, **move)
    prepared = preparer.prepare(encode_jpeg(photo))
    assert prepared.problem is None
    assert np.abs(centres_read(prepared, photo) - centres).max() < width / 4


@pytest.mark.parametrize(
    "spoil",
    [
        without_strip,
        lambda *strip: without_strip(*strip, slot=(225, 225, 225)),
        lambda *strip: with_strip_moved(*strip, degrees=180)[0],
        lambda *strip: with_strip_moved(*strip, down=6)[0],
    ],
)
def test_a_dipstick_that_is_gone_bare_reversed_or_too_far_along_is_not_found(dipstick, spoil):
    preparer, folder = dipstick
    prepared = preparer.prepare(encode_jpeg(spoil(*photo_and_pads(folder, "dip_025"))))
    assert (prepared.problem, prepared.regions) == (checks.NO_STRIP, ())


def test_a_dipstick_that_has_lost_pads_is_caught(dipstick):
    preparer, folder = dipstick
    assert preparer.prepare((folder / "images/dip_134.jpg").read_bytes()).problem == checks.MISSING.format("glucose")


def test_dark_patches_do_not_make_pale_pads_look_missing(real_photos, dipstick):
    _, folder = dipstick
    dark = [each.box for each in ckd_dipstick.read_swatches(folder, "dip_013") if each.row in ("sg", "glucose")]
    profile = ckd_dipstick.strip_profile(real_photos).model_copy(update={"patches": tuple(dark)})
    preparer = Preparer(profile, (folder / "images/dip_013.jpg").read_bytes())
    for name in ("dip_013", "dip_056", "dip_083", "dip_110"):
        assert preparer.prepare((folder / f"images/{name}.jpg").read_bytes()).problem is None


@pytest.mark.parametrize("reference", ["clear_01", "red_10"])
def test_a_ph_strip_and_its_blank_are_read_whatever_the_references_dye(real_photos, reference):
    folder = real_photos / "smcr-ph"
    boxes = pd.read_csv(folder / "patches.csv").set_index(["file", "kind"]).sort_index()
    own = {kind: tuple(box) for kind, box in boxes.loc[f"images/{reference}.jpg"].T.to_dict("list").items()}
    profile = Profile(
        kind="cartridge",
        name="pH",
        reference="reference.jpg",
        pads=(PH.model_copy(update={"box": own["pad"]}),),
        patches=(own["black_ref"], own["white_ref"]),
        blank=own.get("catcher_white", (203, 300, 16, 30)),
    )
    preparer = Preparer(profile, (folder / f"images/{reference}.jpg").read_bytes())
    for name in ("blue_03", "blue_07", "blue_27", "red_01", "red_04", "red_20"):
        data, theirs = (folder / f"images/{name}.jpg").read_bytes(), boxes.loc[f"images/{name}.jpg"]
        photo, prepared = decode(data), preparer.prepare(data)
        assert prepared.problem is None, name
        # The pad is about 65 pixels wide, and the authors' box lies somewhere near its middle.
        assert np.abs(centres_read(prepared, photo) - quads_of([theirs.loc["pad"]]).mean(axis=1)).max() < 16
        x, y, width, height = theirs.loc["catcher_white"]
        assert np.abs(prepared.pixels[-1, 0] - np.median(photo[y : y + height, x : x + width], axis=(0, 1))).max() < 25
