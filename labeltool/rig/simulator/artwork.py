"""The parts of the scene that never change: the rig's slot, and the cartridge's housing and print."""

from functools import lru_cache

import numpy as np

from labeltool.records import Rgb
from labeltool.rig.simulator.relief import Rect, Relief, grown
from labeltool.rig.simulator.specimens import profile

SCENE = (960, 720)
HOUSING: Rect = (120, 88, 720, 544)
STRIPS: dict[str, Rect] = {
    name: (190 + 60 * index, 232, 24, 196) for index, name in enumerate(("AMP", "BZO", "COC", "OPI", "THC"))
}
CONTROL_Y, TEST_Y = 292, 352

PLASTIC = (218, 218, 214)
PAPER = (226, 226, 223)
INK = (44, 46, 54)
BLUE = (34, 72, 128)
PATCH_INKS = (
    *((grey, grey, grey) for grey in (226, 192, 156, 120, 84, 48)),
    *((184, 62, 58), (216, 192, 66), (70, 144, 82), (62, 156, 184), (56, 74, 150), (174, 78, 142)),
)
"""In the order of the profile's patches."""


@lru_cache(maxsize=4)
def backdrop(scale: float, *, loaded: bool) -> Rgb:
    """The slot, empty or with a cartridge whose pads and lines are still to be painted. Shared, so read-only."""
    relief = Relief(SCENE, scale)
    _slot(relief)
    if loaded:
        for part in (_housing, _heading, _drug_strips, _sample_well, _pad_wells, _lot_sticker):
            part(relief)
    picture = relief.shaded()
    picture.flags.writeable = False
    return picture


def _slot(relief: Relief) -> None:
    bed, slot = (0, 0, *SCENE), grown(HOUSING, 14)
    relief.paint(bed, (66, 69, 74))
    relief.paint(grown(slot, -3), (50, 52, 57), radius=40)
    relief.roughen(bed, 0.022, cell=(70, 1.2))
    relief.roughen(bed, 0.015, cell=(110, 80))
    relief.mould(slot, -9, radius=44, bevel=6)
    for x in (58, 874):
        for y in (130, 562):
            _screw(relief, (x, y, 28, 28))


def _screw(relief: Relief, head: Rect) -> None:
    relief.mould(grown(head, 4), -4, radius=18, bevel=3)
    relief.paint(head, (128, 130, 134), radius=14)
    relief.mould(head, 5, radius=14, bevel=7)
    relief.paint(grown(head, -9), (40, 41, 44), radius=3)
    relief.mould(grown(head, -8), -4, radius=4, bevel=2)


def _housing(relief: Relief) -> None:
    relief.paint(HOUSING, PLASTIC, radius=32)
    relief.roughen(HOUSING, 0.005, cell=(1.5, 1.5), radius=32)
    relief.roughen(HOUSING, 0.004, cell=(120, 90), radius=32)
    relief.mould(HOUSING, 17, radius=32, bevel=13)
    # The groove where the lid meets the base.
    relief.mould(grown(HOUSING, -17), -1.2, radius=18, bevel=1.5)
    relief.mould(grown(HOUSING, -20), 1.2, radius=15, bevel=1.5)
    # The marks that the mould's ejector pins leave.
    for x, y in ((150, 588), (796, 588), (482, 446)):
        relief.mould((x, y, 14, 14), -0.6, radius=7, bevel=1.5)
    for y in range(232, 420, 14):
        relief.mould((499, y, 16, 6), 1.3, radius=3, bevel=3)


def _heading(relief: Relief) -> None:
    relief.paint((156, 120, 648, 48), BLUE, radius=7)
    relief.roughen((156, 120, 648, 48), 0.018, cell=(1.5, 1.5), radius=7)
    relief.write((174, 144), "Multi-Drug Urine Screen", 27, PAPER, anchor="lm")
    relief.write((788, 136), "5 drugs + 6 validity pads", 14, PAPER, anchor="rm")
    relief.write((788, 154), "SIMULATED. NOT A MEDICAL DEVICE", 10, (178, 198, 226), anchor="rm")


def _drug_strips(relief: Relief) -> None:
    for (name, strip), cut_off in zip(STRIPS.items(), (500, 300, 150, 2000, 50), strict=True):
        middle = strip[0] + strip[2] / 2
        relief.write((middle, 196), name, 18, BLUE)
        relief.write((middle, 213), str(cut_off), 11, INK)
        relief.mould(grown(strip, 7), -5, radius=10, bevel=7)
        relief.paint(strip, (234, 228, 222), radius=3)
        relief.roughen(strip, 0.012, cell=(1.3, 3), radius=3)
    for x in (166, 478):
        relief.write((x, CONTROL_Y), "C", 18, INK)
        relief.write((x, TEST_Y), "T", 18, INK)
    relief.write((318, 453), "C + T: negative     C only: presumptive positive", 12, INK)
    relief.write((318, 470), "No C line: invalid     Read at 5 min", 12, INK)


def _sample_well(relief: Relief) -> None:
    well = (216, 498, 212, 84)
    wick = grown(well, -19)
    relief.mould(grown(well, 6), 2, radius=48, bevel=4)
    relief.mould(well, -11, radius=42, bevel=20)
    relief.paint(wick, (226, 212, 156), radius=23)
    relief.roughen(wick, 0.03, cell=(2.5, 1.3), radius=23)
    relief.roughen(wick, 0.02, cell=(16, 12), radius=23)
    relief.write((186, 540), "S", 26, INK)
    relief.write((462, 532), "Add", 12, INK)
    relief.write((462, 548), "2 mL", 12, INK)


def _pad_wells(relief: Relief) -> None:
    for pad in profile().pads:
        x, y, width, _ = pad.box
        relief.write((x + width / 2, y - 24), pad.name, 18, BLUE)
        relief.mould(grown(pad.box, 11), -4, radius=9, bevel=6)
        relief.paint(grown(pad.box, 5), PAPER, radius=3)
        relief.mould(grown(pad.box, 1.5), 2, radius=3, bevel=2)
    for patch in profile().patches:
        relief.paint(grown(patch, 8), INK)
    for patch, ink in zip(profile().patches, PATCH_INKS, strict=True):
        relief.paint(grown(patch, 6), ink)
        relief.roughen(grown(patch, 6), 0.008, cell=(1.5, 1.5))


def _lot_sticker(relief: Relief) -> None:
    sticker = (532, 506, 254, 88)
    relief.paint(sticker, PAPER, radius=5)
    relief.mould(sticker, 0.7, radius=5, bevel=1.5)
    edges = 546 + 2 * np.cumsum(np.random.default_rng(0).choice([1, 1, 2, 3], 80))
    for left, right in edges.reshape(-1, 2):
        if right < 774:
            relief.paint((left, 516, right - left, 36), INK)
    relief.write((546, 565), "LOT 4K27-0815", 13, INK, anchor="lm")
    relief.write((772, 565), "REF MD-506", 13, INK, anchor="rm")
    relief.write((546, 582), "Single use. Store at 2-30 °C", 11, INK, anchor="lm")
