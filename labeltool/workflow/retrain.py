"""Train a new version, and see how it compares on the test set."""

from collections.abc import Sequence
from dataclasses import dataclass

from labeltool.errors import LabeltoolError
from labeltool.recipes import default_recipe, load_recipe
from labeltool.records import Progress, Verdict, unheard
from labeltool.stats.agreement import Agreement
from labeltool.store import jobs, specimens, versions
from labeltool.store.jobs import Job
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


def last_job(workspace: Workspace) -> Job | None:
    job = jobs.latest(workspace, "train")
    return job and background.look_at(workspace, job.id)


def account_of(workspace: Workspace, version: str) -> str:
    manifest = versions.bundle(workspace, version).manifest
    spoiled = f" {manifest.spoiled} more were left out for glare, blur or another fault." if manifest.spoiled else ""
    return f"{version} learned from {len(manifest.label_ids)} of the labels.{spoiled}"


def compare(workspace: Workspace, names: Sequence[str]) -> dict[str, Agreement]:
    """Each version against today's labels of the same test specimens."""
    tested = specimens.labelled(workspace, "test")
    truth = [specimen.label.verdict for specimen in tested if specimen.label and specimen.label.verdict]
    photos = [photo for specimen in tested for photo in specimen.photos]
    results = {}
    for name in names:
        said = predict.read_stored(workspace, name, photos)
        results[name] = Agreement.of(truth, [said[predict.worst_view(specimen, said).id] for specimen in tested])
    return results
