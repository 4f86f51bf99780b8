"""Photos of a developed cartridge in the rig's slot."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from labeltool.profiles import Box
from labeltool.records import Rgb
from labeltool.rig.simulator.artwork import CONTROL_Y, SCENE, STRIPS, TEST_Y, backdrop
from labeltool.rig.simulator.optics import Size, View, draw_view, expose
from labeltool.rig.simulator.relief import Rect, depth_inside, grain, grown, window
from labeltool.rig.simulator.specimens import Fault, Specimen, developed_colour, profile, specimen_at

PAPER_PADS = ("pH", "OX", "GL")
"""The pads that Tufo et al. (2024) kept in their photos."""
PAPER_CROP: Box = (597, 222, 215, 225)

LINE_ABSORBANCE = np.array([0.3, 0.72, 0.55])
"""The share of red, green and blue that a full line of colloidal gold takes away."""
DRUG_POSITIVE_SHARE = 0.1


def photograph(specimen: Specimen, rng: np.random.Generator, *, size: Size = SCENE, lot_shift: float = 1.0) -> Rgb:
    """A photo in a pose and light of its own. With a `lot_shift` of 0 the lot matches its chart; 1 is the demo's."""
    scale = min(size[0] / SCENE[0], size[1] / SCENE[1])
    view = _spoiled(draw_view(rng), specimen.fault, rng)
    return expose(_scene(specimen, rng, scale, lot_shift), view, size, rng)


def reference_photo() -> Rgb:
    """A normal cartridge that matches its chart, in neutral light and pose."""
    rng = np.random.default_rng(1)
    return expose(_scene(specimen_at({}), rng, 1.0, 0.0), View(defocus=0.0005), SCENE, rng)


def crop_like_paper(specimen: Specimen, rng: np.random.Generator, *, lot_shift: float = 1.0) -> Rgb:
    """The `PAPER_PADS` on black, 215 wide and 225 high. The paper kept only good photos, so any fault is left out."""
    scene = _scene(replace(specimen, fault=None), rng, 1.0, lot_shift)
    crop = window(PAPER_CROP, 1)
    photo = expose(scene[crop], replace(draw_view(rng), vignette=0, defocus=0.002), PAPER_CROP[2:], rng)
    kept = np.zeros(scene.shape, np.uint8)
    for pad in profile().pads:
        x, y, width, height = pad.box
        kept[window((x - 22, y - 39, width + 44, height + 64), 1)] |= pad.name in PAPER_PADS
    return photo * kept[crop]


def _spoiled(view: View, fault: Fault | None, rng: np.random.Generator) -> View:
    match fault:
        case "glare":
            x, y, width, height = profile().pads[rng.integers(len(profile().pads))].box
            spot = (x + width * rng.uniform(0.4, 0.6), y + height * rng.uniform(0.4, 0.6), width * 0.3)
            return replace(view, glare=(spot[0] / SCENE[0], spot[1] / SCENE[0], spot[2] / SCENE[0]))
        case "blur":
            return replace(view, defocus=0.005)
        case "dark":
            return replace(view, exposure=0.06)
        case "bright":
            return replace(view, exposure=2.6)
    return view


def _scene(specimen: Specimen, rng: np.random.Generator, scale: float, lot_shift: float) -> Rgb:
    if specimen.fault == "empty":
        return backdrop(scale, loaded=False)
    scene = backdrop(scale, loaded=True).copy()
    for strip in STRIPS.values():
        _run_strip(scene, strip, scale, rng)
    for pad in profile().pads:
        _soak_pad(scene, pad.box, developed_colour(pad, specimen.positions[pad.name], lot_shift), scale, rng)
    return scene


def _run_strip(scene: Rgb, strip: Rect, scale: float, rng: np.random.Generator) -> None:
    """A control line, a test line unless the drug is present, and the dye that lingers near the well."""
    rows, columns = window(strip, scale)
    y = np.arange(rows.start, rows.stop)[:, None] / scale + rng.uniform(-2, 2)
    test = 0 if rng.random() < DRUG_POSITIVE_SHARE else rng.uniform(0.25, 0.8)
    dye = rng.uniform(0.04, 0.14) * np.exp((y - strip[1] - strip[3]) / 40)
    for centre, strength in ((CONTROL_Y, rng.uniform(0.7, 0.95)), (TEST_Y, test)):
        dye += strength * np.exp(-(np.abs((y - centre) / 3.4) ** 3))
    dye = dye * (1 + 0.07 * grain(scene[rows, columns].shape, (2 * scale, 3 * scale), rng))
    scene[rows, columns] = np.clip(scene[rows, columns] * (1 - dye[..., None] * LINE_ABSORBANCE), 0, 255)


def _soak_pad(scene: Rgb, box: Box, colour: NDArray[np.float32], scale: float, rng: np.random.Generator) -> None:
    """Fibrous paper with a ragged edge. The dye lies unevenly and gathers at the rim, so deep colours mottle most."""
    where = window(grown(box, 2), scale)
    shape = scene[where].shape
    inside = depth_inside(grown(box, 2), 4, scale) - 1.5 + 0.25 * grain(shape, (3 * scale, 3 * scale), rng)
    blotches, fibres = (grain(shape, (cell * scale, cell * scale), rng) for cell in (7, 1.5))
    dye = 1 + 0.03 * blotches + 0.02 * fibres + 0.2 * np.exp(-np.maximum(inside, 0) / 2.5)
    paper = 255 * (colour / 255) ** dye[..., None] * (1 - 0.015 * fibres[..., None])
    cover = np.clip(inside * scale + 0.5, 0, 1)[..., None]
    scene[where] = np.rint(np.clip(cover * paper + (1 - cover) * scene[where], 0, 255))
