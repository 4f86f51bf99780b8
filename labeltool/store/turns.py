"""How each specimen came up for labelling: `drawn` in its turn, or `picked` ahead of it.

Every specimen has a fixed place in a random order, its `draw`. Those labelled in that order are a fair sample. One
that a model picked is not, until the order reaches its place: then it would have been drawn anyway.
"""

import json
from collections.abc import Iterable
from typing import Literal

from labeltool.store.workspace import Workspace

Turn = Literal["drawn", "picked"]

_THESE = "id IN (SELECT value FROM json_each(:ids)) AND label_id IS NULL"


def note(workspace: Workspace, specimen_ids: Iterable[int], turn: Turn) -> None:
    """Record why these are being offered. The last offer before a specimen's label is the one that stands."""
    given = {"ids": json.dumps(list(specimen_ids)), "turn": turn}
    workspace.db.run(f"UPDATE specimens SET turn = :turn WHERE {_THESE} AND turn IS NOT :turn", given)


def furthest_drawn(workspace: Workspace, specimen_ids: Iterable[int]) -> int:
    """The last place in the order among these, of the training specimens that were drawn and have no label yet."""
    sql = f"SELECT max(draw) FROM specimens NOT INDEXED WHERE {_THESE} AND split = 'train' AND turn = 'drawn'"
    return workspace.db.value(sql, {"ids": json.dumps(list(specimen_ids))}) or 0


def catch_up(workspace: Workspace, reached: int) -> None:
    """Count as drawn the labelled picks that lie before this place, or before every unlabelled specimen."""
    workspace.db.run(
        """UPDATE specimens INDEXED BY specimens_that_were_picked SET turn = 'drawn'
           WHERE turn = 'picked' AND label_id IS NOT NULL AND draw < max(?, coalesce((
               SELECT draw FROM specimens WHERE label_id IS NULL AND split = 'train' AND superseded_by IS NULL
               ORDER BY draw LIMIT 1
           ), 1 << 62))""",
        [reached],
    )
