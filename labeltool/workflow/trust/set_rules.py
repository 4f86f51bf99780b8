"""Change the lab's rules for trusting a model."""

from typing import Any

from labeltool.records import Role
from labeltool.store import audit, opinions, rules
from labeltool.store.rules import Rules
from labeltool.store.workspace import Workspace
from labeltool.workflow import rights


def set_rules(workspace: Workspace, **changes: Any) -> None:
    rights.require(workspace, Role.ADMINISTRATOR)
    with workspace.db.writing():
        old = dict(rules.load(workspace))
        new = Rules(**old | changes)
        if changed := [
            f"{name.replace('_', ' ')} from {old[name]} to {value}" for name, value in new if value != old[name]
        ]:
            rules.save(workspace, new)
            audit.note(workspace, "changed the rules", ", ".join(changed))
        if not new.second_opinions:
            opinions.drop_wanted(workspace)
