"""Train a new version, and see how it compares on the test set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter

from labeltool.errors import LabeltoolError
from labeltool.recipes import default_recipe, load_recipe, recipes_for
from labeltool.records import Call, Course, CurvePoint, Progress, Role, Specimen, Verdict, unheard
from labeltool.stats.agreement import Agreement
from labeltool.store import audit, jobs, labels, readings, specimens, versions
from labeltool.store.bundle import LESSONS
from labeltool.store.workspace import Workspace
from labeltool.workflow import background, predict, rights

MOST_TESTED = 500
"""Of each verdict. More would narrow the intervals by little, and slow every comparison."""


@dataclass(frozen=True)
class LabelCounts:
    normal: int
    abnormal: int

    @property
    def total(self) -> int:
        return self.normal + self.abnormal


@dataclass(frozen=True)
class Curve:
    points: list[CurvePoint]
    is_current: bool
    """No label has been given since it was drawn."""


def label_counts(workspace: Workspace) -> dict[str, LabelCounts]:
    """For `train` and for `test`."""
    count = {(tally.split, tally.verdict): tally.count for tally in specimens.tallies(workspace)}
    return {
        split: LabelCounts(count.get((split, Verdict.NORMAL), 0), count.get((split, Verdict.ABNORMAL), 0))
        for split in ("train", "test")
    }


def start(workspace: Workspace, recipe: str | None = None, *, like: str | None = None) -> int:
    """Hand the training to the worker, and return its job. `like` names a version to train again just as it was."""
    rights.require(workspace, Role.TECHNICIAN)
    if like:
        return _start_again(workspace, predict.trained_version(workspace, like))
    chosen = load_recipe(recipe) if recipe else default_recipe(workspace.profile)
    if not chosen.suits(workspace.profile):
        names = ", ".join(one.name for one in recipes_for(workspace.profile))
        raise LabeltoolError(f"The recipe {chosen.name} needs a {chosen.needs}. Here, choose one of: {names}.")
    if not label_counts(workspace)["train"].total:
        raise LabeltoolError("There are no labels to learn from, outside the test set. Label some photos first.")
    audit.note(workspace, "started a retrain", chosen.title)
    return background.submit(workspace, "train", recipe=chosen.name)


def _start_again(workspace: Workspace, version: str) -> int:
    if LESSONS not in versions.bundle(workspace, version).manifest.files:
        raise LabeltoolError(f"{version} does not record the order of its lessons. Retrain in the usual way.")
    audit.note(workspace, "started a retrain", f"Just as {version}")
    return background.submit(workspace, "train", like=version)


def retrain(
    workspace: Workspace, recipe: str | None = None, progress: Progress = unheard, *, like: str | None = None
) -> str:
    """Train, wait, and return the new version's name."""
    job_id = start(workspace, recipe, like=like)
    try:
        return background.wait_for(workspace, job_id, progress)
    except KeyboardInterrupt:
        background.cancel(workspace, job_id)
        raise


def cancel(workspace: Workspace, job_id: int) -> None:
    rights.require(workspace, Role.TECHNICIAN)
    background.cancel(workspace, job_id)


def draw_curve(workspace: Workspace, progress: Progress = unheard) -> None:
    """For the default recipe and today's labels. It takes as long as a few retrains."""
    background.wait_for(workspace, background.submit(workspace, "curve", stamp=labels.last_id(workspace)), progress)


def learning_curve(workspace: Workspace) -> Curve | None:
    """As it was last drawn."""
    job = jobs.last_finished(workspace, "curve")
    if job is None:
        return None
    points = TypeAdapter(list[CurvePoint]).validate_json(job.message)
    return Curve(points, is_current=job.arguments["stamp"] == labels.last_id(workspace))


def account_of(workspace: Workspace, version: str) -> str:
    manifest = versions.bundle(workspace, version).manifest
    spoiled = f" {manifest.spoiled} more were left out for faults such as glare or a damaged file." * bool(
        manifest.spoiled
    )
    verdicts = labels.verdicts_of(workspace, manifest.label_ids)
    one_sided = (
        f" All were {verdicts.pop()}: label some of the other kind before relying on it." if len(verdicts) == 1 else ""
    )
    bounded = f" It takes the latest {specimens.MOST_TAUGHT:,} of a verdict." * (
        len(manifest.label_ids) > specimens.MOST_TAUGHT
    )
    return f"{version} learned from {len(manifest.label_ids):,} of the labels.{bounded}{one_sided}{spoiled}"


def course_of(workspace: Workspace, version: str) -> Course | None:
    return versions.bundle(workspace, version).manifest.course


def compare(workspace: Workspace, names: Sequence[str], progress: Progress = unheard) -> dict[str, Agreement]:
    """Each version against today's labels of the same test specimens."""
    tested = tested_specimens(workspace)
    return {name: agreement(tested, calls_on(workspace, name, tested, progress)) for name in names}


def tested_specimens(workspace: Workspace) -> list[Specimen]:
    return specimens.labelled(workspace, "test", most=MOST_TESTED)


def calls_on(
    workspace: Workspace, version: str, chosen: Sequence[Specimen], progress: Progress = unheard
) -> dict[int, Call]:
    """By specimen id."""
    views = specimens.photos_of(chosen)
    said = readings.calls(workspace, version, (photo.id for photo in views))
    said.update(predict.read_stored(workspace, version, [photo for photo in views if photo.id not in said], progress))
    return predict.worst_calls(chosen, said)


def held_out_calls(workspace: Workspace, version: str, chosen: Sequence[Specimen]) -> dict[int, Call]:
    """By specimen id, for those that the version learned from: what it would have said without their labels."""
    unseen = versions.held_out(workspace, version)
    views = {one.id: [unseen[photo.id] for photo in one.photos if photo.id in unseen] for one in chosen}
    return {one: max(calls, key=lambda call: call.score) for one, calls in views.items() if calls}


def agreement(chosen: Sequence[Specimen], calls: Mapping[int, Call]) -> Agreement:
    known = [
        (one.label.verdict, calls[one.id]) for one in chosen if one.id in calls and one.label and one.label.verdict
    ]
    return Agreement.of([verdict for verdict, _ in known], [call for _, call in known])
