"""Who may do what. Every function that writes on a person's behalf asks here first."""

from labeltool.errors import NotAllowedError
from labeltool.records import Answer, Label, Role, Specimen, fold
from labeltool.store import accounts, labels, sessions, specimens
from labeltool.store.workspace import Workspace

GUEST = "guest"
"""The session of someone who uses the app while accounts are off. It ends when they are turned on."""
GUEST_ROLE_SETTING = "guest role"
HOLDERS = {
    Role.TECHNICIAN: "a technician",
    Role.REVIEWER: "a reviewer or an administrator",
    Role.ADMINISTRATOR: "an administrator",
}


class SignInError(NotAllowedError):
    """The same request may succeed once the right person has signed in."""

    def __init__(self, message: str = "You are signed out. Sign in again to carry on.") -> None:
        super().__init__(message)


def allows(workspace: Workspace, role: Role) -> bool:
    """For a page to know what to offer."""
    return workspace.actor.role >= role


def require(workspace: Workspace, role: Role) -> None:
    if role_now(workspace) < role:
        raise NotAllowedError(f"Only {HOLDERS[role]} can do that.")


def is_signed_in(workspace: Workspace) -> bool:
    return workspace.actor.session not in (None, GUEST)


def role_now(workspace: Workspace) -> Role:
    """From the database, since a handle may be older than a sign-out or a change of role."""
    session = workspace.actor.session
    if session is None:
        return workspace.actor.role
    if session == GUEST and not accounts.are_on(workspace):
        return guest_role(workspace)
    if actor := sessions.actor_of(workspace, session):
        return actor.role
    raise SignInError


def guest_role(workspace: Workspace) -> Role:
    """Every right, unless the demo has been switched to another role."""
    return Role[workspace.setting(GUEST_ROLE_SETTING) or Role.ADMINISTRATOR.name]


def check_name(workspace: Workspace, name: str) -> None:
    """Without accounts a name is only what someone typed, and a label given under an earlier one keeps it."""
    if is_signed_in(workspace) and not _same_person(name, workspace.actor.name):
        raise SignInError(f"{workspace.actor.name} is signed in here. Only {name} can save under that name.")


def check_answer(workspace: Workspace, specimen: Specimen, answer: Answer) -> None:
    check_name(workspace, answer.person)
    require(workspace, Role.REVIEWER if answer.source == "review" or answer.action == "reread" else Role.TECHNICIAN)
    if role_now(workspace) < Role.REVIEWER:
        changed = _changed_by(workspace, specimen, answer)
        if changed and not _same_person(changed.person, answer.person):
            raise NotAllowedError(f"{changed.person} has labelled this. Only {HOLDERS[Role.REVIEWER]} can change that.")


def _same_person(one: str, other: str) -> bool:
    return fold(one) == fold(other)


def _changed_by(workspace: Workspace, specimen: Specimen, answer: Answer) -> Label | None:
    """The label that it would undo or correct. A second opinion corrects none, nor does a blind reading on request."""
    if answer.action == "undo":
        return labels.with_uid(workspace, answer.undoes)
    if answer.source == "second" or (answer.shown_version is None and specimens.awaits_reread(workspace, specimen.id)):
        return None
    return specimen.label
