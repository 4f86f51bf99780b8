"""Check what the rig depends on, and say what to fix."""

from labeltool.errors import LabeltoolError, RigError
from labeltool.rig.checkup import attempt, check_disk, check_hardware
from labeltool.rig.client import RigClient, is_remote, is_running
from labeltool.rig.hardware import open_hardware
from labeltool.rig.messages import Check, Status
from labeltool.store import versions
from labeltool.store.workspace import Workspace
from labeltool.workflow import local_rig, predict


def examine(workspace: Workspace) -> list[Check]:
    """A running rig examines its own hardware. With none, the hardware that was last chosen is opened for a moment."""
    status = local_rig.status(workspace)
    found = [*_check_rig(workspace), _check_model(workspace, status), check_disk("disk", workspace.folder)]
    if workspace.profile.kind == "part" and status and status.line.board:
        found += _check_line(workspace, status)
    return found


def _check_rig(workspace: Workspace) -> list[Check]:
    try:
        if is_remote(workspace.rig) or is_running(workspace.rig):
            rig = RigClient(workspace.rig)
            return [Check(subject="rig", state="ok", message=f"It answers at {rig.address.url}."), *rig.checks()]
        with open_hardware(local_rig.cameras_of(workspace), local_rig.port_of(workspace)) as hardware:
            message = "It is not running. The app starts it, or run `labeltool rig`."
            return [Check(subject="rig", state="ok", message=message), *check_hardware(hardware)]
    except LabeltoolError as error:
        return [Check(subject="rig" if isinstance(error, RigError) else "camera", state="fault", message=str(error))]


def _check_model(workspace: Workspace, status: Status | None) -> Check:
    version = predict.on_rig(workspace)
    if version is None:
        return Check(subject="model", state="warning", message="None has been pushed. Train one, and push it.")
    if status and status.version not in (None, version):
        message = f"The rig runs {status.version}, but {version} is live. Push it again."
        return Check(subject="model", state="fault", message=message)

    def look() -> str:
        if version != versions.CHART:
            bundle = versions.bundle(workspace, version)
            bundle.rig_files()
            predict.classifier_for(workspace, version).check_samples(bundle)
        return f"The live version is {predict.describe(version)}."

    return attempt("model", look)


def _check_line(workspace: Workspace, status: Status) -> list[Check]:
    found = []
    if alarm := status.line.alarm:
        found.append(f"{alarm.message} Then acknowledge the alarm on the Rig page.")
    if not workspace.profile.calibration:
        found.append("There is no calibration, so parts are sorted on defects only. Calibrate on the Set-up page.")
    return [Check(subject="line", state="warning", message=message) for message in found]
