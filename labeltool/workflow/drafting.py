"""Start, keep and drop the draft of a cartridge's set-up."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from pydantic import ValidationError

from labeltool.errors import LabeltoolError
from labeltool.profiles import Level, Pad, Profile
from labeltool.records import Role
from labeltool.store import drafts
from labeltool.store.workspace import Setup, Workspace
from labeltool.vision.decode import examine
from labeltool.vision.swatches import PATCH, Spot
from labeltool.workflow import rights
from labeltool.workflow.draft import BLANK, PAD, Draft


def current(workspace: Workspace) -> Draft:
    """The work in progress, unless the pads have been changed under it. Otherwise a fresh copy of the profile."""
    rights.require(workspace, Role.ADMINISTRATOR)
    with suppress(ValidationError):
        draft = Draft.model_validate_json(drafts.load(workspace) or "")
        if _scene(workspace.setup_numbered(draft.base)) == _scene(workspace.setup):
            return draft
    keep(workspace, draft := _copy_of_profile(workspace))
    return draft


def has_changes(workspace: Workspace, draft: Draft) -> bool:
    return draft != _copy_of_profile(workspace).but(uid=draft.uid, base=draft.base, step=draft.step)


def keep(workspace: Workspace, draft: Draft) -> None:
    rights.require(workspace, Role.ADMINISTRATOR)
    drafts.save(workspace, draft.model_dump_json().encode())


def change(workspace: Workspace, edit: Callable[[Draft], Draft]) -> None:
    keep(workspace, edit(current(workspace)))


def keep_photo(workspace: Workspace, photo: bytes) -> str:
    rights.require(workspace, Role.ADMINISTRATOR)
    return drafts.keep(workspace, photo)


def discard(workspace: Workspace) -> None:
    rights.require(workspace, Role.ADMINISTRATOR)
    drafts.discard(workspace)


@lru_cache(maxsize=2)
def size_of(photo: bytes) -> tuple[int, int]:
    info = examine(photo)
    return info.width, info.height


def revised(profile: Profile, **changes: Any) -> Profile:
    try:
        return Profile.model_validate(profile.model_dump() | changes)
    except ValidationError as error:
        fault = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise LabeltoolError(f"{fault[0].upper()}{fault[1:]}.") from error


def _scene(setup: Setup) -> tuple[object, ...]:
    return setup.reference, setup.profile.pads, setup.profile.patches, setup.profile.blank


def pad_id(index: int) -> str:
    return f"pad {index}"


def by_id(profile: Profile) -> dict[str, Any]:
    """Its pads and levels, under the ids that a draft of it gives them."""
    found: dict[str, Pad | Level] = {}
    for index, pad in enumerate(profile.pads):
        found |= {pad_id(index): pad} | {f"{pad_id(index)}/{at}": level for at, level in enumerate(pad.levels)}
    return found


def _copy_of_profile(workspace: Workspace) -> Draft:
    profile, reference, window = workspace.profile, workspace.reference, workspace.profile.read_window
    draft = Draft(
        base=workspace.profile_number, name=profile.name, window=(window.low, window.high) if window else (None, None)
    )
    if reference is None:
        return draft
    boxes = [(pad_id(index), PAD, pad.box) for index, pad in enumerate(profile.pads)]
    boxes += [(f"patch {index}", PATCH, box) for index, box in enumerate(profile.patches)]
    boxes += [(BLANK, BLANK, profile.blank)] if profile.blank else []
    return draft.but(
        reference=drafts.keep(workspace, reference),
        boxes=tuple(Spot.over(box, size_of(reference), id=key, tool=tool) for key, tool, box in boxes),
        names={key: part.name for key, part in by_id(profile).items()},
        normal={key: part.normal for key, part in by_id(profile).items() if isinstance(part, Level)},
    )
