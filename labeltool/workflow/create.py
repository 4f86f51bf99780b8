"""Make a workspace."""

from pathlib import Path

from labeltool.errors import BadPhotoError, LabeltoolError
from labeltool.profiles import Profile, built_in_profiles, load_profile
from labeltool.store.workspace import Workspace
from labeltool.vision.prepare import Preparer

BLANK_CARTRIDGE = Profile(kind="cartridge", name="Cartridge")


def create_workspace(folder: Path, profile_name: str) -> Workspace:
    """`profile_name` is a built-in profile or the path of a TOML file. Nothing is written unless it is usable."""
    built_in = built_in_profiles()
    path = built_in.get(profile_name.casefold(), Path(profile_name))
    if not path.is_file():
        raise LabeltoolError(f"There is no profile {profile_name}. Give a TOML file, or one of: {', '.join(built_in)}.")
    profile, reference = load_profile(path)
    try:
        Preparer(profile, reference)
    except BadPhotoError as error:
        raise LabeltoolError(f"The reference photo {profile.reference} cannot be used. {error}") from error
    return Workspace.create(folder, profile, reference)


def create_to_set_up(folder: Path, subject: str) -> Workspace:
    """For the Set-up page to fill in. It needs a workspace first, to have a rig to take photos with."""
    return Workspace.create(folder, starting_profile(subject), None)


def starting_profile(subject: str) -> Profile:
    """For a `cartridge`, a `screw` or a `surface`."""
    return BLANK_CARTRIDGE if subject == "cartridge" else load_profile(built_in_profiles()[subject])[0]
