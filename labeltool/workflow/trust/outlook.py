"""The outlook: the gate's ruling on a version that passes or, failing that, on a retrain. The worker keeps it fresh."""

from labeltool.records import Progress, Record, Verdict
from labeltool.store import jobs, labels, rules, versions
from labeltool.store.jobs import Job
from labeltool.store.workspace import Workspace
from labeltool.workflow import background
from labeltool.workflow.trust.ruling import Ruling


class Outlook(Record):
    version: str | None
    """None for a retrain that has not been made."""
    ruling: Ruling
    counted: dict[Verdict, int]
    """The fair sample at the time."""


def latest(workspace: Workspace) -> Outlook | None:
    """It may be a few labels or a push behind, but is of today's versions, profile and rules."""
    job = jobs.last_finished(workspace, "outlook")
    return Outlook.model_validate_json(job.message) if job and job.arguments["setting"] == _setting(workspace) else None


def refresh(workspace: Workspace, *, retry: bool = False) -> Job:
    """Have it worked out again if anything has changed, one job at a time. Only `retry` repeats one that failed."""
    asked, last = _asked(workspace), background.latest(workspace, "outlook")
    if last and last.is_open and last.arguments["setting"] != asked["setting"]:
        background.cancel(workspace, last.id)
    elif last and (last.is_open or (last.arguments == asked and (last.state == "finished" or not retry))):
        return last
    return jobs.get(workspace, background.submit(workspace, "outlook", **asked))


def bring_up_to_date(workspace: Workspace, progress: Progress) -> None:
    background.wait_for(workspace, background.once(workspace, "outlook", **_asked(workspace)), progress)


def _asked(workspace: Workspace) -> dict[str, int | str]:
    on_rig = versions.live(workspace) or ""
    return {"up_to": labels.last_id(workspace), "on_rig": on_rig, "setting": _setting(workspace)}


def _setting(workspace: Workspace) -> str:
    return f"{versions.newest(workspace)} {workspace.setup.framing} {rules.load(workspace)}"
