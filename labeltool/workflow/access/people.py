"""Look after the accounts. Each change takes effect at once, and goes in the audit log."""

from dataclasses import replace

from labeltool.errors import LabeltoolError
from labeltool.records import Role
from labeltool.store import accounts, audit, sessions
from labeltool.store.accounts import Account
from labeltool.store.workspace import Workspace
from labeltool.workflow import rights
from labeltool.workflow.access import passwords, sign_in

LONGEST_NAME = 100
LONGEST_IDLE_MINUTES = 720


def make_administrator(workspace: Workspace, name: str, password: str) -> None:
    """Turn accounts on with this administrator. It is also the way back in for one who is locked out."""
    rights.require(workspace, Role.ADMINISTRATOR)
    account = _new_account(name, Role.ADMINISTRATOR, password)
    with workspace.db.writing():
        rights.require(workspace, Role.ADMINISTRATOR)
        if not accounts.are_on(workspace):
            accounts.switch(workspace, on=True)
            audit.note(workspace, "turned accounts on")
        accounts.save(workspace, account)
        sessions.end_those_of(workspace, name)
        sessions.forget_guesses(workspace)
        audit.note(workspace, "made an administrator", account.name)


def turn_off(workspace: Workspace, password: str) -> None:
    """The accounts are kept, for when they are turned on again."""
    rights.require(workspace, Role.ADMINISTRATOR)
    passwords.verify(workspace, workspace.actor.name, password)
    with workspace.db.writing():
        accounts.switch(workspace, on=False)
        sessions.end_all(workspace)
        audit.note(workspace, "turned accounts off")


def add(workspace: Workspace, name: str, role: Role, password: str) -> None:
    rights.require(workspace, Role.ADMINISTRATOR)
    account = _new_account(name, role, password)
    with workspace.db.writing():
        if taken := accounts.find(workspace, name):
            raise LabeltoolError(f"{taken.name} already has an account. Add an initial to tell two people apart.")
        accounts.save(workspace, account)
        audit.note(workspace, "added an account", f"{account.name}, {role.name.lower()}")


def set_role(workspace: Workspace, name: str, role: Role) -> None:
    with workspace.db.writing():
        rights.require(workspace, Role.ADMINISTRATOR)
        account = _get(workspace, name)
        _save_leaving_an_administrator(workspace, replace(account, role=role))
        audit.note(workspace, "changed a role", f"{account.name}: {account.role.name.lower()} to {role.name.lower()}")


def set_enabled(workspace: Workspace, name: str, *, enabled: bool) -> None:
    with workspace.db.writing():
        rights.require(workspace, Role.ADMINISTRATOR)
        account = _get(workspace, name)
        _save_leaving_an_administrator(workspace, replace(account, enabled=enabled))
        if not enabled:
            sessions.end_those_of(workspace, name)
        audit.note(workspace, "enabled an account" if enabled else "disabled an account", account.name)


def reset_password(workspace: Workspace, name: str, password: str) -> None:
    rights.require(workspace, Role.ADMINISTRATOR)
    _set_password(workspace, name, password, "reset a password")


def change_own_password(workspace: Workspace, old: str, new: str) -> None:
    rights.require(workspace, Role.TECHNICIAN)
    passwords.verify(workspace, workspace.actor.name, old)
    _set_password(workspace, workspace.actor.name, new, "changed their password")


def set_idle_minutes(workspace: Workspace, minutes: int) -> None:
    rights.require(workspace, Role.ADMINISTRATOR)
    if not 1 <= minutes <= LONGEST_IDLE_MINUTES:
        raise LabeltoolError(f"The idle time is {minutes} minutes. Use 1 to {LONGEST_IDLE_MINUTES}.")
    with workspace.db.writing():
        workspace.set_setting(sign_in.IDLE_SETTING, str(minutes))
        sessions.shorten_all(workspace, minutes * 60)
        audit.note(workspace, "changed the idle time", f"{minutes} minutes")


def _new_account(name: str, role: Role, password: str) -> Account:
    name = " ".join(name.split())
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise LabeltoolError(f"A name needs 1 to {LONGEST_NAME} characters, none of them invisible.")
    return Account(name, role, passwords.hash_new(name, password))


def _get(workspace: Workspace, name: str) -> Account:
    if account := accounts.find(workspace, name):
        return account
    raise LabeltoolError(f"{name} has no account. Check the name on the People page.")


def _save_leaving_an_administrator(workspace: Workspace, account: Account) -> None:
    accounts.save(workspace, account)
    if not any(other.enabled and other.role == Role.ADMINISTRATOR for other in accounts.every(workspace)):
        raise LabeltoolError(f"{account.name} is the last administrator. Make someone else one first.")


def _set_password(workspace: Workspace, name: str, password: str, action: str) -> None:
    """Whoever signed in with the old one is signed out, apart from the browser that changes it."""
    password_hash = passwords.hash_new(name, password)
    with workspace.db.writing():
        account = _get(workspace, name)
        accounts.save(workspace, replace(account, password_hash=password_hash))
        sessions.end_those_of(workspace, name, but=workspace.actor.session)
        passwords.forgive(workspace, name)
        audit.note(workspace, action, account.name)
