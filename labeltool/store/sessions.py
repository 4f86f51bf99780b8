"""Sign-ins, and failed attempts at one. A session is named by its token's hash, so the database holds no token."""

from time import time

from labeltool.records import Actor, Role, fold
from labeltool.store.workspace import Workspace

LONGEST_S = 24 * 3600
"""For a session however busy, and for remembering a wrong password."""


def start(workspace: Workspace, session: str, name: str, idle_s: float) -> None:
    workspace.db.run("DELETE FROM sessions WHERE min(idle_at, ends_at) <= ?", [time()])
    workspace.db.run(
        "INSERT INTO sessions VALUES (?, ?, ?, ?)", [session, fold(name), time() + idle_s, time() + LONGEST_S]
    )


def actor_of(workspace: Workspace, session: str) -> Actor | None:
    """With today's role. None once the session has ended."""
    row = workspace.db.row(
        """SELECT name, role FROM sessions JOIN accounts ON key = account
           WHERE token_hash = ? AND enabled AND min(idle_at, ends_at) > ?""",
        [session, time()],
    )
    return Actor(row["name"], Role(row["role"]), session) if row else None


def extend(workspace: Workspace, session: str | None, idle_s: float) -> None:
    workspace.db.run(
        "UPDATE sessions SET idle_at = ?1 + ?2 WHERE token_hash = ?3 AND idle_at > ?1", [time(), idle_s, session]
    )


def shorten_all(workspace: Workspace, idle_s: float) -> None:
    workspace.db.run("UPDATE sessions SET idle_at = min(idle_at, ?)", [time() + idle_s])


def end(workspace: Workspace, session: str | None) -> None:
    workspace.db.run("DELETE FROM sessions WHERE token_hash = ?", [session])


def end_those_of(workspace: Workspace, name: str, *, but: str | None = None) -> None:
    workspace.db.run("DELETE FROM sessions WHERE account = ? AND token_hash IS NOT ?", [fold(name), but])


def end_all(workspace: Workspace) -> None:
    workspace.db.run("DELETE FROM sessions")


def guesses(workspace: Workspace, source: str) -> tuple[int, float]:
    """How many there have been in a row, and the seconds since the last."""
    row = workspace.db.row("SELECT * FROM guesses WHERE source = ? AND last_at > ?", [source, time() - LONGEST_S])
    return (row["count"], abs(time() - row["last_at"])) if row else (0, 0.0)


def count_guess(workspace: Workspace, source: str) -> None:
    workspace.db.run("DELETE FROM guesses WHERE last_at <= ?", [time() - LONGEST_S])
    workspace.db.run(
        "INSERT INTO guesses VALUES (?1, 1, ?2) ON CONFLICT (source) DO UPDATE SET count = count + 1, last_at = ?2",
        [source, time()],
    )


def forget_guesses(workspace: Workspace, source: str | None = None) -> None:
    """Those from one source, or all."""
    workspace.db.run("DELETE FROM guesses WHERE source = coalesce(?, source)", [source])
