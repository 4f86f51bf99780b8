"""Photos that the rig or a check wants a person to look at."""

from typing import Literal

from labeltool.records import Photo
from labeltool.store.workspace import Workspace


def refer(workspace: Workspace, photo: Photo, page: Literal["label", "review"], why: str) -> None:
    """It comes early on that page until someone has dealt with it. `why` completes "Picked because"."""
    workspace.db.run("INSERT OR IGNORE INTO referrals VALUES (?, ?, ?)", [photo.id, page, why])
