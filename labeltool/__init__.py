"""Teach an inspection rig: capture, label, retrain, review, push.

`labeltool.open(FOLDER)` and `labeltool.create(FOLDER, PROFILE)` give a `Lab`.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from labeltool.api import Lab, LabeltoolError, create, open, restore

__all__ = ["Lab", "LabeltoolError", "create", "open", "restore"]


def __getattr__(name: str) -> Any:
    """The API is loaded when it is first used, so that every command does not wait for it."""
    if name not in __all__:
        raise AttributeError(f"module 'labeltool' has no attribute {name!r}")
    from labeltool import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
