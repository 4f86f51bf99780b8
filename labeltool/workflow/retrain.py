"""Train a new version, and see how it compares on the test set."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter

from labeltool.errors import LabeltoolError
from labeltool.recipes import default_recipe, load_recipe, recipes_for
from labeltool.records import Course, CurvePoint, Progress, Verdict, unheard
from labeltool.stats.agreement import Agreement
from labeltool.store import labels, queue, specimens, versions
from labeltool.store.workspace import Workspace
from labeltool.workflow import background, predict


@dataclass(frozen=True)
class LabelCounts:
    normal: int
    abnormal: int

    @property
    def total(self) -> int:
        return self.normal + self.abnormal


def label_counts(workspace: Workspace) -> dict[str, LabelCounts]:
    """For `train` and for `test`."""
    count = {(tally.split, tally.verdict): tally.count for tally in specimens.tallies(workspace)}
    return {
        split: LabelCounts(count.get((split, Verdict.NORMAL), 0), count.get((split, Verdict.ABNORMAL), 0))
        for split in ("train", "test")
    }


def start(workspace: Workspace, recipe: str | None = None) -> int:
    """Hand the training to the worker, and return its job."""
    chosen = load_recipe(recipe) if recipe else default_recipe(workspace.profile)
    if not chosen.suits(workspace.profile):
        names = ", ".join(one.name for one in recipes_for(workspace.profile))
        raise LabeltoolError(f"The recipe {chosen.name} needs a {chosen.needs}. Here, choose one of: {names}.")
    if not label_counts(workspace)["train"].total:
        raise LabeltoolError("There are no labels to learn from, outside the test set. Label some photos first.")
    return background.submit(workspace, "train", recipe=chosen.name)


def retrain(workspace: Workspace, recipe: str | None = None, progress: Progress = unheard) -> str:
    """Train, wait, and return the new version's name."""
    job_id = start(workspace, recipe)
    try:
        return background.wait_for(workspace, job_id, progress)
    except KeyboardInterrupt:
        background.cancel(workspace, job_id)
        raise


def learning_curve(workspace: Workspace, progress: Progress = unheard) -> list[CurvePoint]:
    """For the default recipe and today's labels. It is worked out once for them."""
    stamp, last = queue.last_label_id(workspace), background.latest(workspace, "curve")
    fresh = last and last.arguments["stamp"] == stamp and last.state not in ("failed", "cancelled")
    job_id = last.id if last and fresh else background.submit(workspace, "curve", stamp=stamp)
    return TypeAdapter(list[CurvePoint]).validate_json(background.wait_for(workspace, job_id, progress))


def account_of(workspace: Workspace, version: str) -> str:
    manifest = versions.bundle(workspace, version).manifest
    spoiled = f" {manifest.spoiled} more were left out for glare, blur or another fault." if manifest.spoiled else ""
    verdicts = {label.verdict for label in labels.with_ids(workspace, manifest.label_ids)}
    one_sided = (
        f" All were {verdicts.pop()}: label some of the other kind before relying on it." if len(verdicts) == 1 else ""
    )
    return f"{version} learned from {len(manifest.label_ids)} of the labels.{one_sided}{spoiled}"


def course_of(workspace: Workspace, version: str) -> Course | None:
    return versions.bundle(workspace, version).manifest.course


def compare(workspace: Workspace, names: Sequence[str], progress: Progress = unheard) -> dict[str, Agreement]:
    """Each version against today's labels of the same test specimens."""
    tested = specimens.labelled(workspace, "test")
    truth = [specimen.label.verdict for specimen in tested if specimen.label and specimen.label.verdict]
    photos = specimens.photos_of(tested)
    results = {}
    for name in names:
        said = predict.read_stored(workspace, name, photos, progress)
        results[name] = Agreement.of(truth, [said[predict.worst_view(specimen, said).id] for specimen in tested])
    return results
