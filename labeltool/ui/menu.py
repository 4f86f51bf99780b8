"""The pages, and who is offered each."""

from dataclasses import dataclass
from pathlib import Path

from labeltool.records import Role
from labeltool.resources import shipped
from labeltool.store.workspace import Workspace
from labeltool.workflow import rights


@dataclass(frozen=True)
class Entry:
    title: str
    icon: str
    group: str = ""
    role: Role = Role.TECHNICIAN
    kinds: tuple[str, ...] = ("cartridge", "part")

    def is_offered(self, workspace: Workspace) -> bool:
        return rights.allows(workspace, self.role) and workspace.profile.kind in self.kinds

    def meant_for(self, workspace: Workspace) -> str:
        """Why it is not offered."""
        return rights.HOLDERS[self.role] if workspace.profile.kind in self.kinds else f"a {self.kinds[0]} workspace"


MENU = {
    "home": Entry("Start", "home"),
    "capture": Entry("Capture", "photo_camera"),
    "label": Entry("Label", "label"),
    "train": Entry("Train", "model_training"),
    "review": Entry("Review", "fact_check", role=Role.REVIEWER),
    "rig": Entry("Rig", "precision_manufacturing"),
    "records": Entry("Records", "folder_open"),
    "photos": Entry("Photos", "add_photo_alternate", "More"),
    "lots": Entry("Lots", "inventory_2", "More", kinds=("cartridge",)),
    "setup": Entry("Set-up", "tune", "More", Role.ADMINISTRATOR),
    "people": Entry("People", "group", "More", Role.ADMINISTRATOR),
    "backup": Entry("Backup", "backup", "More", Role.ADMINISTRATOR),
}


def page_path(name: str) -> Path:
    return shipped("pages") / f"{name}.py"
