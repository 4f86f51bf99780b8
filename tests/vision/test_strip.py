"""Loose strips, and fixed cartridges that resemble them, drawn on a printed white card."""

from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labeltool.profiles import Level, Pad, Profile
from labeltool.vision import checks
from labeltool.vision.decode import encode_png
from labeltool.vision.geometry import quads_of, scaled
from labeltool.vision.prepare import TILE, Preparer

SIZE, WIDTH, PITCH = (720, 480), 30, 44
CARD, BACKING, FINGER = (232, 230, 224), (244, 244, 246), (215, 165, 140)
NEGATIVE = ((226, 214, 170), (110, 190, 200), (228, 200, 190), (235, 150, 60), (210, 205, 90), (230, 220, 60))
POSITIVE = ((200, 90, 110), (110, 70, 40), (120, 40, 90), (40, 110, 130), (70, 150, 120), (40, 80, 50))


def card():
    photo, rng = np.full((*SIZE[::-1], 3), CARD, np.uint8), np.random.default_rng(0)
    for top in (30, 60, 90, 120, 385, 415, 445):
        words = "".join(rng.choice(list("ABEFGHKMRSTXZ2457  "), 45))
        cv2.putText(photo, words, (10, top), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (40, 40, 40), 2)
    return photo


def boxes(count):
    return [(340 - count * PITCH // 2 + index * PITCH, 235, WIDTH, WIDTH) for index in range(count)]


def fill(photo, box, colour):
    x, y, width, height = box
    photo[y : y + height, x : x + width] = colour


def photo_of(colours, right=0, down=0, degrees=0, blank=None):
    """A strip that lies across the card with its handle to the right, and its pads' centres."""
    layer, pads = np.zeros((*SIZE[::-1], 3), np.uint8), boxes(len(colours))
    length = len(colours) * PITCH + 130
    fill(layer, (pads[0][0] - 6, 233, length + 4, WIDTH + 4), 190)  # Its shadow.
    fill(layer, (pads[0][0] - 4, 235, length, WIDTH), BACKING)
    for box, colour in zip(boxes(len(colours)), colours, strict=True):
        fill(layer, box, colour)
    if blank:
        fill(layer, (pads[-1][0] + PITCH, 235, WIDTH, WIDTH), blank)
    move = cv2.getRotationMatrix2D((340, 250), degrees, 1) + np.array([[0, 0, right], [0, 0, down]])
    layer = cv2.warpAffine(layer, move, SIZE, flags=cv2.INTER_NEAREST)
    photo = cv2.GaussianBlur(np.where(layer.any(axis=2, keepdims=True), layer, card()), (0, 0), 0.7)
    return photo, quads_of(pads).mean(axis=1) @ move[:, :2].T + move[:, 2]


def profile_of(pad_boxes, *, chart=True, **more):
    def levels(index):
        low, high = (f"#{bytes(row[index]).hex()}" for row in (NEGATIVE, POSITIVE))
        return (Level(name="-", colour=low, normal=True), Level(name="+", colour=high, normal=False)) * chart

    pads = tuple(Pad(name=f"P{index}", box=box, levels=levels(index)) for index, box in enumerate(pad_boxes))
    return Profile(kind="cartridge", name="Drawn", reference="reference.png", pads=pads, **more)


@cache
def preparer_for(count):
    return Preparer(profile_of(boxes(count)), encode_png(photo_of(NEGATIVE[:count])[0]))


def colours_read(prepared):
    return np.median(prepared.pixels[:TILE].reshape(TILE, -1, TILE, 3), axis=(0, 2))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.sampled_from([1, 2, 3, 6]).flatmap(lambda count: st.lists(st.booleans(), min_size=count, max_size=count)),
    st.integers(-100, 100),
    st.integers(-70, 70),
    st.integers(-8, 8),
)
def test_a_strip_is_read_right_wherever_it_lies_or_not_at_all(positive, right, down, degrees):
    colours = [(NEGATIVE, POSITIVE)[each][index] for index, each in enumerate(positive)]
    prepared = preparer_for(len(colours)).prepare(encode_png(photo_of(colours, right, down, degrees)[0]))
    if len(colours) > 2 or prepared.problem is None:
        assert prepared.problem is None
        np.testing.assert_allclose(colours_read(prepared), colours, atol=3)


@pytest.mark.parametrize(("right", "down"), [(0, 45), (20, -12), (-70, 25)])
def test_a_strip_with_one_pad_is_followed_and_shown_in_the_live_view(right, down):
    photo, centres = photo_of(POSITIVE[:1], right, down, 4)
    prepared = preparer_for(1).prepare(encode_png(photo))
    assert prepared.problem is None
    np.testing.assert_allclose(colours_read(prepared), POSITIVE[:1], atol=3)
    np.testing.assert_allclose(np.mean(preparer_for(1).locate(photo), axis=1) * SIZE, centres, atol=4)


@pytest.mark.parametrize("count", [1, 3, 6])
def test_a_card_with_no_strip_says_so(count):
    prepared = preparer_for(count).prepare(encode_png(cv2.GaussianBlur(card(), (0, 0), 0.7)))
    assert (prepared.problem, prepared.regions) == (checks.NO_STRIP, ())
    assert preparer_for(count).locate(card()) == ()


@pytest.mark.parametrize("pad", [0, 3, 5])
def test_a_pad_that_fell_off_a_moved_strip_is_named(pad):
    colours = [BACKING if index == pad else colour for index, colour in enumerate(NEGATIVE)]
    assert preparer_for(6).prepare(encode_png(photo_of(colours, 30, 20)[0])).problem == checks.MISSING.format(f"P{pad}")


def test_a_finger_on_a_moved_strip_is_caught():
    photo, centres = photo_of(NEGATIVE, 30, 20)
    x, y = centres[2].astype(int).tolist()
    cv2.line(photo, (x, y - 10), (x, y + 80), FINGER, 54)
    assert preparer_for(6).prepare(encode_png(photo)).problem == checks.COVERED.format("P2")


def test_the_blank_moves_with_its_strip():
    profile = profile_of(boxes(3), blank=(boxes(3)[-1][0] + PITCH, 235, WIDTH, WIDTH))
    preparer = Preparer(profile, encode_png(photo_of(NEGATIVE[:3], blank=(240, 236, 220))[0]))
    for sample in ((220, 170, 70), (240, 240, 240)):
        prepared = preparer.prepare(encode_png(photo_of(POSITIVE[:3], -40, 35, 5, blank=sample)[0]))
        assert prepared.problem is None
        np.testing.assert_allclose(prepared.pixels[-1, 0], sample, atol=3)


def test_rough_boxes_are_read_at_their_pads_centres():
    rough = [(x + 5 * (-1) ** index, y + 5, width, height) for index, (x, y, width, height) in enumerate(boxes(6))]
    photo, centres = photo_of(NEGATIVE)
    prepared = Preparer(profile_of(rough), encode_png(photo)).prepare(encode_png(photo))
    np.testing.assert_allclose(np.mean([each.corners for each in prepared.regions], axis=1) * SIZE, centres, atol=2.5)


def cassette(marks, colours):
    photo = card()
    fill(photo, (190, 222, 300, 56), 150)
    fill(photo, (194, 226, 292, 48), BACKING)
    for box, colour in zip(marks, colours, strict=True):
        fill(photo, box, colour)
    return encode_png(cv2.GaussianBlur(photo, (0, 0), 0.7))


@pytest.mark.parametrize("marks", [boxes(3), [(x, 226, 10, 48) for x in (290, 330, 370)]], ids=["zones", "lines"])
@pytest.mark.parametrize("boxed", [slice(3), slice(1, 2)], ids=["all", "one"])
def test_a_fixed_cassette_is_read_in_place_when_a_mark_fades_beside_one_like_it(marks, boxed):
    red = POSITIVE[0]
    preparer = Preparer(profile_of(marks[boxed], chart=False), cassette(marks, [red] * 3))
    prepared = preparer.prepare(cassette(marks, [red, BACKING, red]))
    assert prepared.problem is None
    read = np.array([region.corners for region in prepared.regions]) * SIZE
    np.testing.assert_allclose(read, scaled(quads_of(marks[boxed]), 0.5), atol=1)


@pytest.mark.parametrize(
    "odd",
    [
        [(340, 250, 1, 1)],
        [(0, 0, 720, 200)],
        [(0, 0, 20, 20), (700, 460, 20, 20)],
        [(300, 235, 30, 30), (316, 235, 30, 30)],
        [(20, 250, 2, 2), (700, 250, 2, 2)],
    ],
)
def test_any_boxes_can_be_prepared(odd):
    preparer = Preparer(profile_of(odd), encode_png(photo_of(NEGATIVE)[0]))
    assert preparer.prepare(encode_png(photo_of(POSITIVE, 20, 20)[0])).pixels.shape == (*preparer.shape, 3)
