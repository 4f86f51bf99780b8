"""Sign in and out, and tell who is asking."""

import hashlib
import secrets

from labeltool.records import Actor, Role
from labeltool.store import accounts, audit, sessions
from labeltool.store.workspace import Workspace, default_person
from labeltool.workflow import rights
from labeltool.workflow.access import passwords

PERSON_SETTING = "person"
IDLE_SETTING = "idle minutes"
IDLE_MINUTES = 30


def sign_in(workspace: Workspace, name: str, password: str, computer: str) -> str:
    """Return the token for the browser to keep."""
    account, token = passwords.verify(workspace, name, password, computer), secrets.token_urlsafe(32)
    with workspace.db.writing():
        current = accounts.find(workspace, name)
        if not (accounts.are_on(workspace) and current and current.password_hash == account.password_hash):
            raise rights.SignInError("This account has just been changed. Try again.")
        sessions.start(workspace, _session_of(token), account.name, idle_minutes(workspace) * 60)
        accounts.note_sign_in(workspace, account.name)
        audit.note(workspace.acting_as(Actor(account.name)), "signed in", f"From {computer}")
    return token


def sign_out(workspace: Workspace) -> None:
    with workspace.db.writing():
        sessions.end(workspace, workspace.actor.session)
        audit.note(workspace, "signed out")


def identify(workspace: Workspace, token: str | None, name: str | None = None) -> Workspace:
    """The handle of whoever holds this token or, while accounts are off, goes by this name or the last one picked."""
    if not accounts.are_on(workspace):
        name = name or workspace.setting(PERSON_SETTING) or default_person()
        return workspace.acting_as(Actor(name, rights.guest_role(workspace), rights.GUEST))
    if actor := sessions.actor_of(workspace, _session_of(token or "")):
        return workspace.acting_as(actor)
    raise rights.SignInError


def pick_name(workspace: Workspace, name: str) -> None:
    rights.require(workspace, Role.TECHNICIAN)
    workspace.set_setting(PERSON_SETTING, name)


def note_activity(workspace: Workspace) -> None:
    """For a key or a click only. Pages ask the server for things all day with nobody there."""
    if rights.is_signed_in(workspace):
        sessions.extend(workspace, workspace.actor.session, idle_minutes(workspace) * 60)


def idle_minutes(workspace: Workspace) -> int:
    return int(workspace.setting(IDLE_SETTING) or IDLE_MINUTES)


def _session_of(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
