"""Change the profile. Each change is a new version, and models and results keep the one that they were made under."""

from labeltool.errors import LabeltoolError
from labeltool.records import Role
from labeltool.store import audit, readings, versions
from labeltool.store.workspace import Setup, Workspace
from labeltool.vision.prepare import Preparer
from labeltool.workflow import rights


def change_profile(workspace: Workspace, setup: Setup, what: str, *, role: Role = Role.ADMINISTRATOR) -> int:
    """`what` tells the audit log what changed, and `role` is the least that may change it. Return the new number."""
    rights.require(workspace, role)
    if setup.profile.kind != workspace.profile.kind:
        raise LabeltoolError(f"This workspace is for a {workspace.profile.kind}. Make another for a different kind.")
    Preparer(setup.profile, setup.reference)
    with workspace.db.writing():
        number = workspace.add_setup(setup)
        readings.forget(workspace, versions.CHART)
        audit.note(workspace, "changed the profile", f"Version {number}: {what}")
    return number
