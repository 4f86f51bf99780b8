import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labeltool.errors import LabeltoolError
from labeltool.profiles import built_in_profiles, load_profile
from labeltool.vision.align import Aligner
from labeltool.vision.decode import decode
from labeltool.vision.geometry import outline, project, quads_of, size_of

PROFILE, REFERENCE_FILE = load_profile(built_in_profiles()["cartridge"])
REFERENCE = decode(REFERENCE_FILE)
PADS, PATCHES = quads_of(pad.box for pad in PROFILE.pads), quads_of(PROFILE.patches)


@pytest.fixture(scope="module")
def aligner():
    return Aligner(REFERENCE, PADS, PATCHES)


@settings(max_examples=15)
@given(st.floats(0, 360), st.floats(0.4, 1.5), st.floats(-0.2, 0.2))
def test_pads_are_found_at_any_angle_size_and_tilt(aligner, degrees, zoom, tilt):
    warp = np.vstack([cv2.getRotationMatrix2D((0, 0), degrees, zoom), (tilt / REFERENCE.shape[1], 0, 1)])
    frame = project(outline(size_of(REFERENCE))[0], warp)
    warp[:2] -= frame.min(axis=0)[:, None] * warp[2]
    photo = cv2.warpPerspective(REFERENCE, warp, np.ptp(frame, axis=0).astype(int).tolist())
    assert np.abs(aligner.find(photo).place(PADS) - project(PADS, warp)).max() < 1 + zoom


def test_the_cartridge_is_followed_when_the_background_stays_still(aligner):
    photo = REFERENCE.copy()
    photo[170:610, 490:800] = REFERENCE[150:590, 510:820]
    np.testing.assert_allclose(aligner.find(photo).place(PADS), PADS + np.array([-20, 20]), atol=1.5)


def test_a_mirror_image_is_refused(aligner):
    assert aligner.find(REFERENCE[:, ::-1].copy()) is None
    assert aligner.find(REFERENCE[::-1].copy()) is None


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 3), (300, 400)])
def test_nothing_is_found_in_noise(aligner, shape):
    assert aligner.find(np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)) is None


def test_a_reference_with_nothing_but_its_pads_is_refused():
    plain = np.random.default_rng(0).normal(200, 2, REFERENCE.shape).astype(np.uint8)
    for quad in PADS:
        cv2.fillConvexPoly(plain, quad.astype(np.int32), (40, 120, 60))
    with pytest.raises(LabeltoolError, match="too plain"):
        Aligner(plain, PADS, PATCHES)
