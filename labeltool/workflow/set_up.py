"""Change the profile. Each change is a new version, and models and results keep the one that they were made under."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from labeltool.errors import LabeltoolError
from labeltool.profiles import Area
from labeltool.records import Prepared, Reading, Role
from labeltool.rig.classifier import Classifier
from labeltool.store import audit, drafts, evidence, photos, profile_history, readings, versions
from labeltool.store.workspace import Setup, Workspace, aspect_of
from labeltool.vision.prepare import Preparer
from labeltool.workflow import background, predict, renaming, rights
from labeltool.workflow.create import BLANK_CARTRIDGE, starting_profile
from labeltool.workflow.drafting import revised, size_of
from labeltool.workflow.outcome import Outcome
from labeltool.workflow.preparing import preparer_for

PARTS_OF_A_PROFILE = {
    "name": "name",
    "pads": "pads and chart",
    "patches": "constant patches",
    "blank": "blank",
    "region": "region",
    "excluded": "excluded areas",
    "read_window": "read window",
}


@dataclass(frozen=True)
class Trial:
    seen: Prepared
    reading: Reading | None
    """By the chart alone, if there is one."""


def change_profile(workspace: Workspace, setup: Setup, what: str, *, role: Role = Role.ADMINISTRATOR) -> int:
    """`what` tells the audit log what changed, and `role` is the least that may change it. Return the new number."""
    rights.require(workspace, role)
    if setup.profile.kind != workspace.profile.kind and not is_empty(workspace):
        raise LabeltoolError(f"This workspace is for a {workspace.profile.kind}. Make another for a different kind.")
    Preparer(setup.profile, setup.reference)
    with workspace.db.writing():
        number = workspace.add_setup(setup)
        readings.forget(workspace, versions.CHART)
        audit.note(workspace, profile_history.CHANGED, f"Version {number}: {what}")
    return number


def is_empty(workspace: Workspace) -> bool:
    return not (photos.last_id(workspace) or workspace.profile.pads)


def start_afresh(workspace: Workspace, subject: str) -> int:
    """For whoever chose the wrong thing to inspect."""
    if not is_empty(workspace):
        raise LabeltoolError("This workspace already has photos or pads. Make another to inspect something else.")
    number = change_profile(workspace, Setup(starting_profile(subject), None), f"started afresh, for a {subject}")
    drafts.discard(workspace)
    return number


def differences(workspace: Workspace, setup: Setup) -> list[str]:
    """In words, what saving this would change."""
    changed = [
        words
        for part, words in PARTS_OF_A_PROFILE.items()
        if getattr(setup.profile, part) != getattr(workspace.profile, part)
    ]
    return ["reference photo"] * (setup.reference != workspace.reference) + changed


def save_draft(workspace: Workspace, outcome: Outcome, accepted: Sequence[str] = ()) -> int:
    """`accepted` are the warnings of `renaming.consequences` that the person has seen."""
    if unseen := [warning for warning in renaming.consequences(workspace, outcome) if warning not in accepted]:
        raise LabeltoolError(f"Nothing was saved, because this has not been accepted: {unseen[0]}")
    number = _save(workspace, outcome.setup)
    evidence.note_standards(workspace, (standard.photo for standard in outcome.draft.standards_in_use))
    drafts.discard(workspace)
    return number


def with_region(workspace: Workspace, region: Area | None, photo: bytes) -> Setup:
    """Excluded areas go, since they lie in the old region's picture."""
    profile = workspace.profile
    if region == profile.region:
        return workspace.setup
    aspect = None if profile.align else aspect_of(size_of(photo), region)
    return Setup(revised(profile, region=region, aspect=aspect, excluded=()), None)


def save_region(workspace: Workspace, region: Area | None, photo: bytes) -> int:
    return _save(workspace, with_region(workspace, region, photo))


def try_on(workspace: Workspace, setup: Setup, photo: bytes) -> Trial:
    """Read a photo just as the rig would under this set-up. Neither is stored."""
    rights.require(workspace, Role.ADMINISTRATOR)
    classifier = chart_reader(workspace, setup)
    return Trial(preparer_for(workspace.pinned(setup)).prepare(photo), classifier.read(photo) if classifier else None)


def chart_reader(workspace: Workspace, setup: Setup) -> Classifier | None:
    """What the rig would run under this set-up before any push. None if it has no chart."""
    if not setup.profile.has_chart:
        return None
    trying = workspace.pinned(setup)
    if not versions.chart_is_made(trying):
        background.wait_for(workspace, background.submit(workspace, "chart", trial=drafts.keep_trial(workspace, setup)))
    return predict.classifier_for(trying, versions.CHART)


@lru_cache(maxsize=2)
def reference_problem(photo: bytes) -> str | None:
    """Why it would make a poor reference, so that nobody finds out only after marking it."""
    try:
        Preparer(BLANK_CARTRIDGE, photo)
    except LabeltoolError:
        return "This photo is too plain to line others up with. Use a sharp one that shows print around the pads."
    return Preparer(BLANK_CARTRIDGE, None).prepare(photo).problem


def outdated_version(workspace: Workspace) -> str | None:
    """The version on the rig, else the newest, if it sees photos otherwise than today's profile does."""
    version = versions.live(workspace) or versions.newest(workspace)
    return (
        version if version and versions.bundle(workspace, version).setup().framing != workspace.setup.framing else None
    )


def _save(workspace: Workspace, setup: Setup) -> int:
    if not (changed := differences(workspace, setup)):
        raise LabeltoolError("Nothing has changed, so there is nothing to save.")
    number = change_profile(workspace, setup, ", ".join(changed))
    background.get_ready(workspace)
    return number
