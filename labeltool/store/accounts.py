"""Accounts. One is never renamed or deleted, because labels and the audit log carry its name."""

from dataclasses import dataclass, field

from labeltool.records import Role, fold, now
from labeltool.store.database import Row
from labeltool.store.workspace import Workspace

SETTING = "accounts"


@dataclass(frozen=True)
class Account:
    name: str
    role: Role
    password_hash: str = field(repr=False)
    enabled: bool = True
    signed_in_at: str | None = None


def are_on(workspace: Workspace) -> bool:
    return workspace.setting(SETTING) == "on"


def switch(workspace: Workspace, *, on: bool) -> None:
    workspace.set_setting(SETTING, "on" if on else "off")


def find(workspace: Workspace, name: str) -> Account | None:
    row = workspace.db.row("SELECT * FROM accounts WHERE key = ?", [fold(name)])
    return _account(row) if row else None


def every(workspace: Workspace) -> list[Account]:
    return [_account(row) for row in workspace.db.rows("SELECT * FROM accounts ORDER BY NOT enabled, key")]


def save(workspace: Workspace, account: Account) -> None:
    workspace.db.run(
        """INSERT INTO accounts (key, name, role, enabled, password_hash) VALUES (?1, ?2, ?3, ?4, ?5)
           ON CONFLICT (key) DO UPDATE SET role = ?3, enabled = ?4, password_hash = ?5""",
        [fold(account.name), account.name, int(account.role), account.enabled, account.password_hash],
    )


def note_sign_in(workspace: Workspace, name: str) -> None:
    workspace.db.run("UPDATE accounts SET signed_in_at = ? WHERE key = ?", [now(), fold(name)])


def _account(row: Row) -> Account:
    return Account(row["name"], Role(row["role"]), row["password_hash"], bool(row["enabled"]), row["signed_in_at"])
