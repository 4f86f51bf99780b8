"""Millimetres a pixel, from photos of things whose size is known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import ValidationError

from labeltool.errors import LabeltoolError
from labeltool.profiles import Calibration, Dimension
from labeltool.vision.dimensions import Measurement, Span

_APART = 1.4
"""The ratio of sizes from which two references also tell the edge's offset."""
_DISAGREE = "These references do not agree. Check each one's size, and that the camera did not move between them."


@dataclass(frozen=True)
class Known:
    """A photo of a gauge pin or of a measured part, and the true size of one of its dimensions."""

    measurement: Measurement
    dimension: Dimension
    mm: float

    def __post_init__(self) -> None:
        if self.dimension not in self.measurement.px:
            raise LabeltoolError(self.measurement.problem or f"That photo shows no {self.dimension}.")
        if not 0.01 <= self.mm <= 1000:
            raise LabeltoolError(f"Give the true {self.dimension} in millimetres, from 0.01 to 1000.")

    @property
    def px(self) -> Span:
        return self.measurement.px[self.dimension]


def calibrate(knowns: Sequence[Known]) -> Calibration:
    """Fit pixels = millimetres / scale + offset, by weighted least squares."""
    cameras = {(known.measurement.size, known.measurement.linear) for known in knowns}
    if len(cameras) != 1:
        raise LabeltoolError("Calibrate with one or more photos, all of one size and from the rig's first camera.")
    mm, px, doubt = np.array([(known.mm, known.px.value, max(known.px.uncertainty, 0.01)) for known in knowns]).T
    has_edges = np.array([known.dimension != "pitch" for known in knowns])
    with_offset = has_edges.any() and mm[has_edges].max() >= _APART * mm[has_edges].min()
    design = np.column_stack([mm, has_edges] if with_offset else [mm]) / doubt[:, None]
    solver = np.linalg.pinv(design)
    fitted = solver @ (px / doubt)
    offset = fitted[1] if with_offset else 0
    if np.abs(design @ fitted - px / doubt).max() > 2 or abs(offset) > 5 or fitted[0] <= 0:
        raise LabeltoolError(_DISAGREE)
    share, (size, linear) = np.linalg.norm(solver[0]) / fitted[0], cameras.pop()
    try:
        return Calibration(mm_per_px=1 / fitted[0], size=size, edge_px=offset, linear=linear, uncertainty=share)
    except ValidationError as error:
        raise LabeltoolError("That size cannot be measured well enough to calibrate from. Use a gauge pin.") from error
