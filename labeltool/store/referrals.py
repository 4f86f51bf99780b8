"""Photos that the rig or a check wants a person to look at."""

from typing import Literal

from labeltool.records import Photo
from labeltool.store.specimens import CURRENT
from labeltool.store.workspace import Workspace


def refer(workspace: Workspace, photo: Photo, page: Literal["label", "review"], why: str) -> None:
    """It comes early on that page until someone has dealt with it. `why` completes "Picked because"."""
    workspace.db.run("INSERT OR IGNORE INTO referrals VALUES (?, ?, ?)", [photo.id, page, why])


def for_review(workspace: Workspace) -> dict[int, str]:
    """Reasons by specimen id, newest first. Confirming a capture does not count as dealing with it."""
    rows = workspace.db.rows(
        f"""SELECT specimen_id, why FROM referrals CROSS JOIN photos ON photos.id = photo_id
            CROSS JOIN specimens ON specimens.id = specimen_id
            WHERE page = 'review' AND {CURRENT} AND NOT EXISTS (
                SELECT 1 FROM standing_labels WHERE specimen_id = specimens.id AND source NOT IN ('capture', 'second')
            ) ORDER BY photo_id DESC"""
    )
    return {row["specimen_id"]: row["why"] for row in rows}
