"""Photos of made-up specimens whose truth is known, for the demo and the tests."""

from labeltool.rig.simulator.cartridge import PAPER_PADS, crop_like_paper, photograph, reference_photo
from labeltool.rig.simulator.screw import Screw, draw_screw, photograph_screw
from labeltool.rig.simulator.specimens import Fault, Specimen, draw_specimen, specimen_at

__all__ = [
    "PAPER_PADS",
    "Fault",
    "Screw",
    "Specimen",
    "crop_like_paper",
    "draw_screw",
    "draw_specimen",
    "photograph",
    "photograph_screw",
    "reference_photo",
    "specimen_at",
]
