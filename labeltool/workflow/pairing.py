"""Use a rig on another machine."""

from labeltool.errors import RigError
from labeltool.records import Role
from labeltool.rig.client import RigClient, is_remote
from labeltool.rig.messages import REMOTE
from labeltool.store import audit
from labeltool.store.files import write_whole
from labeltool.store.workspace import Workspace
from labeltool.workflow import local_rig, rights
from labeltool.workflow.sorting import collecting


def paired_with(workspace: Workspace) -> str | None:
    try:
        return RigClient(workspace.rig).address.url if is_remote(workspace.rig) else None
    except RigError:
        return "an address that cannot be read"


def pair(workspace: Workspace, place: str, code: str) -> None:
    """`place` is HOST:PORT. Nothing changes unless that rig answers to the code."""
    from labeltool.rig.pairing import address_for  # Loads cryptography, which the app seldom needs.

    rights.require(workspace, Role.ADMINISTRATOR)
    address = address_for(place, code)
    rig = RigClient(workspace.rig, address)
    rig.status()
    _leave(workspace)
    rig.remove_model()  # It may be another workspace's. This one's is sent before a capture or a start of the line.
    local_rig.stop(workspace)
    write_whole(workspace.rig / REMOTE, address.model_dump_json().encode(), private=True)
    audit.note(workspace, "paired with a rig", address.url)


def unpair(workspace: Workspace) -> None:
    rights.require(workspace, Role.ADMINISTRATOR)
    if not (url := paired_with(workspace)):
        raise RigError("No rig is paired.")
    _leave(workspace)
    (workspace.rig / REMOTE).unlink()
    audit.note(workspace, "unpaired a rig", url)


def _leave(workspace: Workspace) -> None:
    """Take what the present rig still holds, if it answers."""
    while status := local_rig.status(workspace):
        if status.line.is_moving:
            raise RigError("The line is running. Stop it first.")
        collecting.collect(workspace)
        if not status.line.waiting:
            return
