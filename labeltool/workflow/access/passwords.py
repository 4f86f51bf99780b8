"""Choose, keep and check passwords, and slow down whoever guesses at one."""

import hashlib
import secrets
import unicodedata
from functools import cache
from math import ceil

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from labeltool.errors import LabeltoolError, NotAllowedError
from labeltool.records import Actor, fold
from labeltool.store import accounts, audit, sessions
from labeltool.store.accounts import Account
from labeltool.store.workspace import Workspace

SHORTEST, LONGEST = 10, 200
FEWEST_DIFFERENT = 5
FREE_TRIES_A_NAME, FREE_TRIES_A_COMPUTER = 5, 20
FIRST_WAIT_S, LONGEST_WAIT_S = 15, 900

_hasher = PasswordHasher()


class TooManyTriesError(NotAllowedError):
    """No password was checked."""


def hash_new(name: str, password: str) -> str:
    if not SHORTEST <= len(password) <= LONGEST:
        raise LabeltoolError(f"A password needs {SHORTEST} to {LONGEST} characters. A few unrelated words make one.")
    if len(set(password)) < FEWEST_DIFFERENT or fold(password) == fold(name):
        raise LabeltoolError("That password is too easy to guess. A few unrelated words make a good one.")
    return _hasher.hash(_normalised(password))


def verify(workspace: Workspace, name: str, password: str, computer: str | None = None) -> Account:
    """An unknown name takes as long, is slowed as much and gets the same answer, so that names cannot be probed."""
    free_tries = {_source("name", name): FREE_TRIES_A_NAME}
    if computer:
        free_tries[_source("computer", computer)] = FREE_TRIES_A_COMPUTER
    _take_turn(workspace, free_tries)
    account = accounts.find(workspace, name)
    if not (_matches(account.password_hash if account else _decoy(), password) and account and account.enabled):
        # What was typed as an unknown name may be someone's password.
        guesser = workspace.acting_as(Actor(account.name if account else "(unknown name)"))
        audit.note(guesser, "was refused a sign-in", f"From {computer}" if computer else "")
        raise NotAllowedError("The name or the password is wrong, or the account is disabled.")
    for source in free_tries:
        sessions.forget_guesses(workspace, source)
    return account


def forgive(workspace: Workspace, name: str) -> None:
    sessions.forget_guesses(workspace, _source("name", name))


def _take_turn(workspace: Workspace, free_tries: dict[str, int]) -> None:
    """A try is counted before it is checked, or many at once would all be free. Each wait is twice the last."""
    with workspace.db.writing():
        for source, free in free_tries.items():
            count, since_s = sessions.guesses(workspace, source)
            wait_s = ceil(min(FIRST_WAIT_S * 2 ** (count - free), LONGEST_WAIT_S) - since_s)
            if count >= free and wait_s > 0:
                wait = f"{ceil(wait_s / 60)} minutes" if wait_s > 60 else f"{max(wait_s, 2)} seconds"
                raise TooManyTriesError(f"Too many wrong passwords. Wait {wait}, then try again.")
            sessions.count_guess(workspace, source)


def _source(kind: str, name: str) -> str:
    return hashlib.sha256(f"{kind} {fold(name)}".encode()).hexdigest()


def _matches(password_hash: str, password: str) -> bool:
    try:
        return _hasher.verify(password_hash, _normalised(password))
    except VerificationError:
        return False


def _normalised(password: str) -> str:
    """Keyboards differ in how they spell an accented letter."""
    return unicodedata.normalize("NFKC", password)


@cache
def _decoy() -> str:
    return _hasher.hash(secrets.token_hex())
