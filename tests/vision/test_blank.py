"""The blank: a wetted area with no reagent, whose colour is shown in a band under the tiles."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from labeltool.errors import LabeltoolError
from labeltool.learning.drift import odd_ways
from labeltool.profiles import Pad, Profile, built_in_profiles, fault_of_new, load_profile
from labeltool.records import Verdict
from labeltool.vision import checks
from labeltool.vision.decode import decode, encode_jpeg, encode_png
from labeltool.vision.lots import as_on_chart
from labeltool.vision.prepare import STRIP, TILE, Preparer
from labeltool.workflow.trust.evidence import audit

SIX_PADS, REFERENCE = load_profile(built_in_profiles()["cartridge"])
PROFILE = SIX_PADS.model_copy(update={"pads": SIX_PADS.pads[:5], "blank": SIX_PADS.pads[5].box})
AMBER = (210, 160, 60)


@pytest.fixture(scope="module")
def preparer():
    return Preparer(PROFILE, REFERENCE)


def wetted(colour):
    x, y, width, height = PROFILE.blank
    return cv2.rectangle(decode(REFERENCE), (x, y), (x + width, y + height), colour, -1)


def test_the_band_shows_the_blank_in_the_references_light(preparer):
    prepared = preparer.prepare(encode_jpeg((np.rot90(wetted(AMBER)) * (0.95, 0.8, 0.7)).astype(np.uint8)))
    assert prepared.problem is None
    assert len(prepared.regions) == 5
    assert prepared.pixels.shape == (*preparer.shape, 3) == (TILE + STRIP, 5 * TILE, 3)
    assert np.abs(prepared.pixels[TILE:] - np.array(AMBER)).max() <= 5


def test_glare_on_the_blank_is_named(preparer):
    photo = cv2.circle(wetted(AMBER), (749, 397), 5, (255, 255, 255), -1)
    assert preparer.prepare(encode_jpeg(photo)).problem == checks.GLARE_ON_BLANK


def test_a_lots_chart_leaves_the_blank_alone(preparer):
    prepared = preparer.prepare(encode_jpeg(wetted(AMBER)))
    shifted = as_on_chart(prepared, PROFILE, {pad.name: ["#404040"] * len(pad.levels) for pad in PROFILE.pads})
    assert (shifted.pixels[:TILE] != prepared.pixels[:TILE]).any()
    assert (shifted.pixels[TILE:] == prepared.pixels[TILE:]).all()


def test_with_no_reference_the_blank_lies_under_the_patches():
    pad = Pad(name="pH", box=(0, 0, 20, 20))
    profile = Profile(kind="cartridge", name="Boxes", pads=(pad,), patches=((20, 0, 20, 20),), blank=(40, 0, 20, 20))
    colours = np.array([[(40, 120, 60), (230, 230, 230), AMBER]], np.uint8)
    photo, preparer = colours.repeat(20, axis=0).repeat(20, axis=1), Preparer(profile, None)
    prepared = preparer.prepare(encode_png(photo))
    assert prepared.problem is None
    assert (prepared.pixels == colours[0].repeat((TILE, STRIP, STRIP), axis=0)[:, None]).all()
    assert preparer.prepare(encode_png(photo[:, :50])).problem == checks.TOO_SMALL.format("the blank")


def test_a_blank_in_the_wrong_place_is_refused():
    assert fault_of_new(PROFILE) is None
    for box, name in ((PROFILE.pads[1].box, "pad pH"), (PROFILE.patches[2], "patch 3")):
        assert f"the blank lies on {name};" in fault_of_new(PROFILE.model_copy(update={"blank": box}))
    with pytest.raises(LabeltoolError, match=r"the blank.*outside the reference photo"):
        Preparer(PROFILE.model_copy(update={"blank": (5000, 0, 9, 9)}), REFERENCE)


def test_a_pad_cannot_take_the_name_of_anothers_column_of_values():
    pads = (Pad(name="pH", box=(0, 0, 9, 9)), Pad(name="PH Value", box=(20, 0, 9, 9)))
    assert "rename either pad" in fault_of_new(Profile(kind="cartridge", name="Two", pads=pads))


def test_evidence_on_the_blank_is_off_target_and_counts_for_no_pad(preparer):
    seen, reading = preparer.prepare(REFERENCE), SimpleNamespace(verdict=Verdict.ABNORMAL, pads=())

    def audited(on_blank):
        values = np.zeros(preparer.shape, np.float32)
        values[0, TILE], values[-1, 0] = 1 - on_blank, on_blank
        return audit(PROFILE, None, seen, SimpleNamespace(values=values, strength=1), reading, None)

    assert audited(0.75).off_target
    assert "75% of the evidence is on the blank" in audited(0.75).sentence
    assert not audited(0.25).off_target
    assert audited(0.25).shares == {"SG": 0, "pH": 0.75, "OX": 0, "CRE": 0, "NI": 0}


def test_a_darker_sample_is_no_drift(preparer):
    pictures = (preparer.prepare(encode_jpeg(wetted(sample))).pixels for sample in (AMBER, (90, 40, 20)))
    usual, dark = ([(decode(REFERENCE), pixels)] * 5 for pixels in pictures)
    assert odd_ways(usual, dark, len(PROFILE.pads)) == {}
