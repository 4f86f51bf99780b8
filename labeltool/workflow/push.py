"""Put a version on the rig, through the gate, or take one back."""

from contextlib import suppress

from filelock import FileLock

from labeltool.errors import LabeltoolError, RigError, StoreError
from labeltool.records import Actor, Progress, Role, unheard
from labeltool.rig.client import RigClient
from labeltool.rig.messages import Status
from labeltool.store import audit, pushes, rules
from labeltool.store.pushes import Push, Way
from labeltool.store.versions import CHART
from labeltool.store.workspace import Workspace
from labeltool.workflow import background, predict, rights
from labeltool.workflow.trust import checks, gate

AUTOMATIC = Actor("labeltool, by itself")


def push(
    workspace: Workspace,
    version: str | None = None,
    *,
    reason: str = "",
    override: bool = False,
    progress: Progress = unheard,
) -> str:
    """Push this version, else the newest, and return its name. If the gate or the rig refuses it, the old one stays.

    With too little evidence it goes as a trial. `override` lifts the gate's block or, if there is none, the trial.
    """
    rights.require(workspace, Role.REVIEWER)
    name = predict.trained_version(workspace, version)
    if override and not reason.strip():
        raise LabeltoolError("An override needs a reason, which is kept on record.")
    found = gate.assess(workspace, name, progress)
    faults, lacking = found.ruling.faults, found.ruling.lacking
    if faults and not override:
        raise LabeltoolError(f"{name} was not pushed. {found.summary} Then retrain, or override with a reason.")
    way: Way = "passed" if found.passes else "override" if override else "trial"
    trial = bool(lacking and (faults or not override))
    _put(workspace, name, way, trial=trial, reason=reason.strip(), said=found.summary)
    return name


def push_if_it_passes(workspace: Workspace, version: str) -> None:
    """For a lab that has asked for that. A failure goes to the audit log, since nobody is waiting to hear of it."""
    itself = workspace.acting_as(AUTOMATIC)
    try:
        if rules.load(itself).push_by_itself and gate.assess(itself, version).passes:
            if cautions := checks.cautions(itself, version):
                raise LabeltoolError(" ".join(cautions))
            push(itself, version, reason="The gate passed")
    except LabeltoolError as error:
        audit.note(itself, f"did not push {version}", str(error))


def way_back(workspace: Workspace) -> str | None:
    """What a rollback would put on the rig."""
    *earlier, _ = [CHART if workspace.profile.has_chart else None, *(one.version for one in pushes.standing(workspace))]
    return earlier[-1] if earlier else None


def rollback(workspace: Workspace, *, reason: str = "") -> str:
    """Put back what ran before, as it ran then and with no gate. Doing it again goes further back."""
    rights.require(workspace, Role.REVIEWER)
    name, spells = way_back(workspace), pushes.standing(workspace)
    if name is None:
        raise LabeltoolError("There is no earlier version to go back to.")
    trial = name != CHART and spells[-2].trial
    _put(workspace, name, "rollback", trial=trial, reason=reason.strip(), said=f"Back from {spells[-1].version}.")
    return name


def describe(last: Push) -> str:
    trial = " as a trial: a person confirms each of its verdicts" if last.trial else ""
    return f"The rig runs {predict.describe(last.version)}{trial}."


def supply(workspace: Workspace, rig: RigClient, *, wait: bool) -> Status:
    """See that the rig runs what the record says: the version last pushed or, before any push, the chart alone."""
    with _pushing(workspace):
        status, version, last = rig.status(), predict.on_rig(workspace), pushes.last(workspace)
        trial = bool(last and last.trial)
        if version is None:
            return status
        if not wait and not predict.is_ready(workspace, version):
            background.submit(workspace, "chart")
            return status
        if (status.digest, status.trial) == (predict.digest_of(workspace, version), trial):
            return status
        rig.install(predict.bundle_for(workspace, version), trial=trial)
        return rig.status()


def _put(workspace: Workspace, name: str, way: Way, *, trial: bool, reason: str, said: str) -> None:
    bundle = predict.bundle_for(workspace, name)
    with _pushing(workspace):
        try:
            RigClient(workspace.rig).install(bundle, trial=trial)
        except RigError as error:
            raise RigError(f"{name} was not pushed. {error}") from error
        try:
            with workspace.db.writing():
                pushes.add(workspace, name, way, trial=trial, reason=reason, gate=said)
                audit.note(workspace, f"put {name} on the rig", f"{way.title()}: {said} {reason}".strip())
        except StoreError:
            _take_back(workspace)
            raise


def _take_back(workspace: Workspace) -> None:
    """A running line would otherwise sort by a version that is on no record."""
    with suppress(LabeltoolError, OSError):
        rig, last = RigClient(workspace.rig), pushes.last(workspace)
        rig.remove_model()
        if (version := predict.on_rig(workspace)) and predict.is_ready(workspace, version):
            rig.install(predict.bundle_for(workspace, version), trial=bool(last and last.trial))


def _pushing(workspace: Workspace) -> FileLock:
    """Between the rig's taking a version and the record's saying so, nobody may compare the two."""
    return FileLock(workspace.folder / "push.lock")
