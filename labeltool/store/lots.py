"""Lots of cartridges or parts, and an administrator's leave to use one that is stopped."""

import json
from datetime import date, datetime

from labeltool.errors import LabeltoolError
from labeltool.records import LotChart, Photo, Record, now
from labeltool.store.workspace import Setup, Workspace

FEW_READINGS = 5
"""How many confirmed readings a new lot needs before it counts as tried."""


class Lot(Record):
    id: int
    name: str
    expires: date | None
    """The last day on which it may be used."""
    chart: LotChart | None
    """It never changes, so a stored photo is always read as the rig read it."""
    profile: int
    """The version of the profile that its chart was picked under."""
    is_open: bool


class Override(Record):
    at: datetime
    person: str
    reason: str


def add(workspace: Workspace, name: str, expires: date | None, chart: LotChart | None) -> Lot:
    values = [name, expires and expires.isoformat(), chart and json.dumps(chart), workspace.profile_number]
    sql = "INSERT INTO lots (name, expires, chart, profile) VALUES (?, ?, ?, ?)"
    return get(workspace, workspace.db.run(sql, values))


def get(workspace: Workspace, lot_id: int) -> Lot:
    found = _where(workspace, "id = ?", lot_id)
    if not found:
        raise LabeltoolError("That lot is not in this workspace. Reload the page.")
    return found[0]


def every(workspace: Workspace) -> list[Lot]:
    """Oldest first."""
    return _where(workspace, "id > ?", 0)


def open_lots(workspace: Workspace) -> list[Lot]:
    return _where(workspace, "is_open = ?", True)


def open_named(workspace: Workspace, name: str) -> Lot | None:
    return next(iter(_where(workspace, "is_open AND name = ?", name)), None)


def close(workspace: Workspace, lot: Lot) -> None:
    workspace.db.run("UPDATE lots SET is_open = 0 WHERE id = ?", [lot.id])


def set_expiry(workspace: Workspace, lot: Lot, expires: date) -> None:
    workspace.db.run("UPDATE lots SET expires = ? WHERE id = ?", [expires.isoformat(), lot.id])


def chart_of(workspace: Workspace, photo: Photo) -> LotChart | None:
    """The chart of the lot that this photo was captured under, if it has its own and that fits this handle's set-up."""
    lot_id = workspace.db.value("SELECT lot_id FROM captures WHERE photo_id = ? ORDER BY rowid DESC", [photo.id])
    return chart_under(workspace, get(workspace, lot_id), workspace.setup) if lot_id else None


def chart_under(workspace: Workspace, lot: Lot, setup: Setup) -> LotChart | None:
    """Its colours are in one reference photo's light and in the order of one set of levels, and fit no other."""
    return lot.chart if lot.chart and _basis(workspace.setup_numbered(lot.profile)) == _basis(setup) else None


def _basis(setup: Setup) -> object:
    return setup.reference, {pad.name: [level.name for level in pad.levels] for pad in setup.profile.pads}


def confirmed_readings(workspace: Workspace, lot: Lot) -> int:
    """Specimens that a person has called normal or abnormal, counted no further than `FEW_READINGS`."""
    sql = "SELECT count(*) FROM (SELECT 1 FROM results WHERE lot_id = ? AND resolved = 1 LIMIT ?)"
    return workspace.db.value(sql, [lot.id, FEW_READINGS])


def untested_lots(workspace: Workspace) -> list[str]:
    """The names of open lots that have neither a labelled test specimen nor a few confirmed readings."""
    tested = "SELECT 1 FROM results JOIN specimens USING (id) WHERE lot_id = ? AND resolved = 1 AND split = 'test'"
    return [
        lot.name
        for lot in open_lots(workspace)
        if confirmed_readings(workspace, lot) < FEW_READINGS and not workspace.db.value(tested, [lot.id])
    ]


def add_override(workspace: Workspace, lot: Lot, reason: str) -> None:
    workspace.db.run(
        "INSERT INTO overrides (lot_id, at, person, reason) VALUES (?, ?, ?, ?)",
        [lot.id, now(), workspace.actor.name, reason],
    )


def latest_override(workspace: Workspace, lot: Lot) -> Override | None:
    row = workspace.db.row("SELECT * FROM overrides WHERE lot_id = ? ORDER BY id DESC LIMIT 1", [lot.id])
    return Override(**row) if row else None


def _where(workspace: Workspace, condition: str, value: object) -> list[Lot]:
    rows = workspace.db.rows(f"SELECT * FROM lots WHERE {condition} ORDER BY id", [value])
    return [Lot(**row | {"chart": json.loads(row["chart"] or "null")}) for row in rows]
