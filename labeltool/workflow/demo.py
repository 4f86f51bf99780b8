"""What sets the demo apart from a real workspace."""

from labeltool.errors import NotAllowedError
from labeltool.records import Role
from labeltool.store.workspace import Workspace
from labeltool.workflow import rights

DEMO_SETTING = "demo"


def is_demo(workspace: Workspace) -> bool:
    return workspace.setting(DEMO_SETTING) is not None


def switch_role(workspace: Workspace, role: Role) -> None:
    """For every tab and route, until it is switched again. It means nothing while accounts are on."""
    if not is_demo(workspace):
        raise NotAllowedError("Only the demo can switch role. Turn accounts on to give people roles.")
    workspace.set_setting(rights.GUEST_ROLE_SETTING, role.name)


def camera_for(workspace: Workspace) -> str:
    return "simulator:screw" if workspace.profile.kind == "part" else "simulator"
