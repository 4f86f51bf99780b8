"""Who may do what. Every function that writes on a person's behalf asks here first."""

from labeltool.errors import NotAllowedError
from labeltool.records import Answer, Role, Specimen
from labeltool.store.workspace import Workspace


def allows(workspace: Workspace, role: Role) -> bool:
    """For a page to know what to offer."""
    return workspace.actor.role >= role


def require(workspace: Workspace, role: Role) -> None:
    if not allows(workspace, role):
        raise NotAllowedError(f"Only someone with the rights of a {role.name.lower()} can do that.")


def check_answer(workspace: Workspace, specimen: Specimen, answer: Answer) -> None:
    require(workspace, Role.REVIEWER if answer.source == "review" else Role.TECHNICIAN)
