"""Set the tolerances and the calibration. They reach the rig at once, with no retrain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from labeltool.errors import LabeltoolError
from labeltool.profiles import Calibration, Dimension, Tolerances
from labeltool.store.workspace import Setup, Workspace
from labeltool.vision.calibration import Known, calibrate
from labeltool.vision.decode import decode, encode_jpeg
from labeltool.vision.dimensions import Gauged, Measurement, draw_edges, gauge
from labeltool.workflow.drafting import revised
from labeltool.workflow.pictures import SCREEN_SIDE
from labeltool.workflow.set_up import change_profile

WIDEST = 2
"""A greatest limit of more than this times the least is taken for a slip of the decimal point."""


@dataclass(frozen=True)
class Measured:
    measurement: Measurement
    gauged: Gauged
    """Under the saved calibration."""
    picture: bytes
    """A JPEG with the edges drawn."""


def measure_reference(workspace: Workspace, photo: bytes, *, pin: bool, linear: bool) -> Measured:
    """Nothing is stored."""
    from labeltool.vision.measure import measure  # It loads most of scipy, which is too slow for the app's start.

    region, saved, pixels = workspace.profile.region, workspace.profile.calibration, decode(photo)
    found = measure(pixels, region, pin=pin, linear=linear)
    as_saved = measure(pixels, region, pin=pin, linear=saved.linear) if saved and saved.linear != linear else found
    gauged = gauge([as_saved], saved, Tolerances())
    return Measured(found, gauged, encode_jpeg(draw_edges(pixels, found, SCREEN_SIDE)))


def save_tolerances(
    workspace: Workspace,
    thread: str | None,
    limits: Mapping[Dimension, tuple[float | None, float | None]],
    rejects_in_a_row: int,
) -> int:
    """A dimension whose limits are both None has none. Return the profile's new number."""
    given: dict[str, object] = {"thread": thread, "rejects_in_a_row": rejects_in_a_row}
    for name, (low, high) in limits.items():
        _check_limits(name, low, high)
        given[name] = None if low is None else {"low": low, "high": high}
    profile = revised(workspace.profile, tolerances=given)
    if profile == workspace.profile:
        raise LabeltoolError("Nothing has changed, so there is nothing to save.")
    said = [f"{name} {one.low:g} to {one.high:g} mm" for name, one in profile.tolerances.limits.items()]
    what = f"tolerances ({', '.join(said) or 'none'}; alarm at {rejects_in_a_row} rejects)"
    return change_profile(workspace, Setup(profile, None), what)


def save_calibration(workspace: Workspace, knowns: Sequence[Known]) -> int:
    calibration = calibrate(knowns)
    references = ", ".join(f"{known.dimension} {known.mm:g} mm" for known in knowns)
    return _calibrated(workspace, calibration, f"calibration ({calibration.mm_per_px:.6f} mm a pixel, by {references})")


def remove_calibration(workspace: Workspace) -> int:
    return _calibrated(workspace, None, "calibration removed")


def _check_limits(name: Dimension, low: float | None, high: float | None) -> None:
    if low is None and high is None:
        return
    if low is None or high is None:
        raise LabeltoolError(f"Give the {name} a least value and a greater one, or leave both empty.")
    if low >= high:
        raise LabeltoolError(f"The least {name}, {low:g} mm, must be below the greatest, {high:g} mm.")
    if 0 < WIDEST * low < high:
        raise LabeltoolError(f"A {name} of {low:g} to {high:g} mm would pass almost any part. Check the decimal point.")


def _calibrated(workspace: Workspace, calibration: Calibration | None, what: str) -> int:
    return change_profile(workspace, Setup(revised(workspace.profile, calibration=calibration), None), what)
