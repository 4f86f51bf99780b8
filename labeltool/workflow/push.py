"""Put a version on the rig."""

import threading

from labeltool.errors import LabeltoolError, RigError
from labeltool.records import Role
from labeltool.rig.client import RigClient
from labeltool.rig.messages import Status
from labeltool.store import versions
from labeltool.store.workspace import Workspace
from labeltool.workflow import background, predict, rights

_pushing = threading.Lock()


def push(workspace: Workspace, version: str | None = None) -> str:
    """Push this version, else the newest, and return its name. If the rig refuses it, the old one stays."""
    rights.require(workspace, Role.REVIEWER)
    name = predict.choose_version(workspace, version) if version else versions.newest(workspace)
    if name is None or name == versions.CHART:
        raise LabeltoolError("There is no trained version to push. Train one first.")
    bundle, rig = versions.bundle(workspace, name), RigClient(workspace.rig)
    with _pushing:
        try:
            rig.install(bundle)
        except RigError as error:
            raise RigError(f"{name} was not pushed. {error}") from error
        versions.record_push(workspace, name, workspace.actor.name)
    return name


def supply(workspace: Workspace, rig: RigClient, *, wait: bool) -> Status:
    """Give a rig that has no model the live version or, before any push, the chart alone."""
    with _pushing:
        status, version = rig.status(), predict.on_rig(workspace)
        if status.version or version is None:
            return status
        if not wait and not predict.is_ready(workspace, version):
            background.submit(workspace, "chart")
            return status
        rig.install(predict.bundle_for(workspace, version))
        return rig.status()
