"""What to know about a version besides its scores: shortcuts, leaks, and what has changed since it was trained."""

import numpy as np

from labeltool.errors import LabeltoolError
from labeltool.profiles import Area
from labeltool.records import Progress, Role, unheard
from labeltool.store import arrivals, audit, intake, lots, photos, reports, versions
from labeltool.store.reports import Checks, Drift, Leak, Shortcut
from labeltool.store.workspace import Setup, Workspace
from labeltool.workflow import background, retrain, rights
from labeltool.workflow.drafting import revised
from labeltool.workflow.set_up import change_profile

THIRDS = (("top", "", "bottom"), ("left", "", "right"))


def of_version(workspace: Workspace, version: str, progress: Progress = unheard) -> Checks:
    """The worker makes these once, just after the retrain."""
    return background.report_on(workspace, version, Checks, "check", progress)


def cautions(workspace: Workspace, version: str, progress: Progress = unheard) -> list[str]:
    """Reasons to distrust its test figures. They block no push, apart from one that the tool would make by itself."""
    found, said = of_version(workspace, version, progress), []
    if found.shortcut and found.shortcut.area:
        said.append(
            f"Shortcut: the background alone gives the label away, most of all at the {place_of(found.shortcut.area)}. "
            "The model may be right for the wrong reason."
        )
    if leaks := open_leaks(workspace, found):
        said.append(f"Leak: {len(leaks)} of the test photos are near-duplicates of training photos.")
    if versions.bundle(workspace, version).setup().framing != workspace.setup.framing:
        said.append(f"The profile has changed since {version} was trained. Retrain to use the change.")
    if untested := lots.untested_lots(workspace):
        said.append(f"No model has been tested on lot {', '.join(untested)}. Confirm some of its readings.")
    return said


def place_of(area: Area) -> str:
    left, top, right, bottom = area
    middles = (top + bottom) / 2, (left + right) / 2
    return " ".join(names[int(3 * at)] for names, at in zip(THIRDS, middles, strict=True)).strip() or "middle"


def open_leaks(workspace: Workspace, found: Checks) -> list[Leak]:
    homes = intake.homes(workspace, (leak.test_photo_id for leak in found.leaks))
    return [leak for leak in found.leaks if homes[leak.test_photo_id].split == "test"]


def close_leaks(workspace: Workspace, version: str) -> None:
    """Each pair becomes one family, and so its test member leaves the test set."""
    rights.require(workspace, Role.REVIEWER)
    leaks = open_leaks(workspace, of_version(workspace, version))
    with workspace.db.writing():
        for leak in leaks:
            pair = (
                photos.get(workspace, photo_id).specimen_id for photo_id in (leak.test_photo_id, leak.training_photo_id)
            )
            arrivals.join(workspace, *pair)
        audit.note(workspace, "took near-duplicates out of the test set", f"{len(leaks)}, found by {version}'s check")


def exclude_and_retrain(workspace: Workspace, version: str, areas: tuple[Area, ...]) -> None:
    """Grey out just these areas of the prepared picture, for every version from now on."""
    shortcut = of_version(workspace, version).shortcut
    for area in set(areas) - set(workspace.profile.excluded):
        if shortcut is None or not _is_background(shortcut, area):
            raise LabeltoolError(
                f"Nothing was excluded: the box at the {place_of(area)} covers where the part lies in some photos, "
                "so it would hide defects. Box only the background."
            )
    profile = revised(workspace.profile, excluded=areas)
    what = f"excluded {', '.join(f'the {place_of(area)}' for area in areas) or 'nothing'}"
    change_profile(workspace, Setup(profile, workspace.reference), what, role=Role.REVIEWER)
    retrain.start(workspace, versions.bundle(workspace, version).manifest.recipe.name)


def drift(workspace: Workspace) -> Drift | None:
    """As the worker last found it, for the version on the rig."""
    live = versions.live(workspace)
    return reports.load(workspace, live, Drift) if live else None


def _is_background(shortcut: Shortcut, area: Area) -> bool:
    """By the cells whose middles it covers. The part's own cells have a margin around it."""
    clear = np.array(shortcut.background)
    left, top, right, bottom = np.rint(np.multiply(area, len(clear))).astype(int)
    return bool(clear[top : max(bottom, top + 1), left : max(right, left + 1)].all())
