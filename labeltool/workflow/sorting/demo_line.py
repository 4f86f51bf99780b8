"""Give the screw demo a sorting line: the stand-in board, and a calibration and tolerances for its screws."""

from labeltool.rig.hardware import SIMULATOR
from labeltool.rig.simulator.conveyor import CALIBRATION, TIMING, TOLERANCES
from labeltool.store.workspace import Setup, Workspace
from labeltool.workflow.local_rig import BOARD_SETTING
from labeltool.workflow.sorting.collecting import TIMING_SETTING


def set_up(workspace: Workspace) -> None:
    """Only once, so that what a person changes afterwards stays."""
    if workspace.profile.kind != "part" or workspace.setting(BOARD_SETTING) is not None:
        return
    measured = workspace.profile.model_copy(update={"calibration": CALIBRATION, "tolerances": TOLERANCES})
    with workspace.db.writing():
        workspace.add_setup(Setup(measured, None))
        workspace.set_setting(TIMING_SETTING, TIMING.model_dump_json())
        workspace.set_setting(BOARD_SETTING, SIMULATOR)
