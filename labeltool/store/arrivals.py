"""File a photo under its specimen, and fix the specimen's side of the split."""

import hashlib
from dataclasses import dataclass

from labeltool.errors import BadPhotoError
from labeltool.records import Photo, Specimen, Split, fold
from labeltool.store import labels, photos
from labeltool.store.photos import Original
from labeltool.store.workspace import Workspace

ONE_TEST_IN = 5


@dataclass(frozen=True)
class Filing:
    """What is known of a photo besides its pixels."""

    name: str
    specimen: str | None = None
    group: str | None = None
    split: Split | None = None
    blind_share: float | None = None
    """For a capture: its chance of being read blind. Test specimens are among those."""


def add_photo(workspace: Workspace, original: Original | Photo, filing: Filing) -> tuple[Photo, bool]:
    """Return the photo, and whether it is new. Adding it again only adds what `filing` newly says."""
    with workspace.db.writing():
        known = photos.with_hash(workspace, original.sha256)
        if known is None and isinstance(original, Original):
            picture = f"picture:{original.info.picture_hash}"
            specimen_id = with_name(workspace, filing.specimen) or _new_specimen(workspace, filing, picture)
            workspace.take_aspect(original.info.width, original.info.height)
            photos.insert(workspace, original, filing.name, specimen_id)
            _link(workspace, specimen_id, picture)
            if _is_labelled_part(workspace, specimen_id):
                labels.set_unseen(workspace, photos.of_specimens(workspace, [specimen_id])[-1:], unseen=True)
        photo = known or photos.with_hash(workspace, original.sha256)
        assert photo is not None
        return _refile(workspace, photo, filing), known is None


def add_retake(workspace: Workspace, original: Original, name: str, earlier: Specimen) -> Photo:
    """A new specimen takes over the earlier one's ID, group, side and blindness. That keeps its photos and labels."""
    db = workspace.db
    with db.writing():
        db.run("UPDATE specimens SET name = NULL WHERE id = ?", [earlier.id])
        filing = Filing(name, earlier.name, earlier.group, earlier.split, blind_share=earlier.blind)
        photo, _ = add_photo(workspace, original, filing)
        join(workspace, earlier.id, photo.specimen_id)
        db.run(
            "UPDATE specimens SET superseded_by = :new WHERE id = :old OR superseded_by = :old",
            {"new": photo.specimen_id, "old": earlier.id},
        )
    return photo


def with_name(workspace: Workspace, name: str | None) -> int | None:
    """The specimen with this ID, in capitals or not: Caps Lock also changes what a scanner types."""
    sql = "SELECT id FROM specimens WHERE name = :name COLLATE NOCASE ORDER BY name != :name"
    return workspace.db.value(sql, {"name": name})


def rename(workspace: Workspace, specimen_id: int, name: str) -> None:
    workspace.db.run("UPDATE specimens SET name = ? WHERE id = ?", [name, specimen_id])


def newest_take(workspace: Workspace, specimen_id: int) -> int | None:
    return workspace.db.value("SELECT coalesce(superseded_by, id) FROM specimens WHERE id = ?", [specimen_id])


def _refile(workspace: Workspace, photo: Photo, filing: Filing) -> Photo:
    """Give a stored photo the name, specimen and group in `filing`."""
    photos.add_name(workspace, photo, filing.name)
    if filing.specimen:
        _name_specimen(workspace, photo.specimen_id, filing.specimen)
        photo = photos.get(workspace, photo.id)
    if filing.group:
        workspace.db.run(
            "UPDATE specimens SET group_name = ? WHERE id = ? AND group_name IS NULL", [filing.group, photo.specimen_id]
        )
        _link(workspace, photo.specimen_id, _group_key(filing.group))
    return photo


def _is_labelled_part(workspace: Workspace, specimen_id: int) -> bool:
    """A further view of a part may show a defect. One of a cartridge shows the same pads."""
    return workspace.profile.kind == "part" and bool(labels.history(workspace, specimen_id))


def _group_key(group: str) -> str:
    return f"group:{group.casefold()}"


def _new_specimen(workspace: Workspace, filing: Filing, picture: str) -> int:
    """With no side given, a specimen takes that of its relatives, or else one drawn by hash."""
    group = _group_key(filing.group) if filing.group else None
    relatives_side = workspace.db.value(
        "SELECT split FROM links JOIN specimens ON id = specimen_id WHERE key IN (?, ?)", [group, picture]
    )
    lot = _lot(group or filing.specimen or picture)
    blind = filing.blind_share is not None and lot < filing.blind_share
    drawn_side = "test" if lot < 1 / ONE_TEST_IN and (blind or filing.blind_share is None) else "train"
    specimen_id = workspace.db.run(
        "INSERT INTO specimens (name, split, family, draw, blind) VALUES (?, ?, 0, ?, ?)",
        [filing.specimen, filing.split or relatives_side or drawn_side, _draw(f"order of {picture}"), blind],
    )
    workspace.db.run("UPDATE specimens SET family = id WHERE id = ?", [specimen_id])
    return specimen_id


def _lot(text: str) -> float:
    """Evenly spread from 0 to 1. The lowest fifth are those whose hash divides by five."""
    rest, fifth = divmod(_draw(text), ONE_TEST_IN)
    return (fifth + rest % 1000 / 1000) / ONE_TEST_IN


def _draw(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:6])


def _link(workspace: Workspace, specimen_id: int, key: str) -> None:
    workspace.db.run("INSERT OR IGNORE INTO links VALUES (?, ?)", [key, specimen_id])
    join(workspace, specimen_id, workspace.db.value("SELECT specimen_id FROM links WHERE key = ?", [key]))


def join(workspace: Workspace, one: int, other: int) -> None:
    """Make one family of two specimens. If that joins both sides of the split, the test members leave the test set."""
    db = workspace.db
    families = db.rows("SELECT DISTINCT family, split FROM specimens WHERE id IN (?, ?) ORDER BY family", [one, other])
    if len(families) < 2:
        return
    older, newer = families
    if older["split"] != newer["split"]:
        leaving = older if older["split"] == "test" else newer
        db.run("UPDATE specimens SET split = 'train' WHERE family = ?", [leaving["family"]])
        for specimen_id in db.column("SELECT id FROM specimens WHERE family = ?", [leaving["family"]]):
            labels.settle(workspace, specimen_id)
    db.run("UPDATE specimens SET family = ? WHERE family = ?", [older["family"], newer["family"]])


def _name_specimen(workspace: Workspace, specimen_id: int, name: str) -> None:
    """Name a nameless specimen or, if the name is taken, make its photos further views of that specimen."""
    db = workspace.db
    old_name = db.value("SELECT name FROM specimens WHERE id = ?", [specimen_id])
    if old_name and fold(old_name) == fold(name):
        return
    if old_name is not None:
        raise BadPhotoError(f"The same photo is already filed under specimen {old_name}. Check which is right.")
    target = with_name(workspace, name)
    if target is None:
        rename(workspace, specimen_id, name)
        return
    if db.value("SELECT count(DISTINCT label_verdict) FROM specimens WHERE id IN (?, ?)", [specimen_id, target]) > 1:
        raise BadPhotoError(f"This photo and specimen {name} have different labels. Correct one in Review first.")
    for labelled, other in ((specimen_id, target), (target, specimen_id)):
        if _is_labelled_part(workspace, labelled) and not _is_labelled_part(workspace, other):
            labels.set_unseen(workspace, photos.of_specimens(workspace, [other]), unseen=True)
    join(workspace, specimen_id, target)
    db.run("UPDATE photos SET specimen_id = ? WHERE specimen_id = ?", [target, specimen_id])
    db.run("UPDATE links SET specimen_id = ? WHERE specimen_id = ?", [target, specimen_id])
    db.run("DELETE FROM specimens WHERE id = ?", [specimen_id])
    labels.settle(workspace, target)
