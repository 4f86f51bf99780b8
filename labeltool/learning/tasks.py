"""What the worker does for each kind of job. Each task returns its result as text."""

import torch
from pydantic_core import to_json

from labeltool.learning import versions as making
from labeltool.learning.curve import learning_curve
from labeltool.learning.explain import explain as attribute
from labeltool.learning.lessons import Classroom
from labeltool.learning.looks import Looks
from labeltool.learning.network import Network
from labeltool.learning.ranking import rank
from labeltool.recipes import default_recipe, load_recipe
from labeltool.records import Method, Progress
from labeltool.store import drafts, queue, specimens, versions
from labeltool.store.jobs import Job
from labeltool.store.workspace import Workspace
from labeltool.workflow import cache
from labeltool.workflow.explain import answer_path, question_path
from labeltool.workflow.queue import POOL

PHOTOS_A_TRIM = 100


class Tasks:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._loaded: tuple[str, Network] | None = None
        self._looks = Looks()
        self._tidied_at: int | None = None

    def run(self, job: Job, progress: Progress) -> str:
        """A job may run in the middle of another, and must neither take on nor change that one's state in torch."""
        with torch.enable_grad(), torch.random.fork_rng(devices=[]):
            return getattr(self, job.kind)(progress, **job.arguments)

    def chart(self, progress: Progress, *, trial: str | None = None) -> str:
        """`trial` names a set-up that is being tried and is not saved yet."""
        workspace = self._workspace.pinned(drafts.trial(self._workspace, trial) if trial else None)
        classroom = Classroom(workspace, default_recipe(workspace.profile), progress)
        draft = making.chart_alone(classroom)
        versions.add(classroom.workspace, draft.manifest, draft.files)
        return versions.CHART

    def explain(self, progress: Progress, *, version: str, method: str, stem: str) -> str:
        question = question_path(self._workspace, stem)
        if asked := cache.load(question):
            found = attribute(self._network(version), asked[0], Method(method))
            facts = {"strength": float(found.strength), "caption": found.caption}
            cache.save(answer_path(self._workspace, stem), found.values, facts)
            question.unlink(missing_ok=True)
        return stem

    def train(self, progress: Progress, *, recipe: str) -> str:
        draft = making.train(Classroom(self._workspace, load_recipe(recipe), progress), progress)
        progress(1, "Saving")
        return self._keep(draft)

    def rank(self, progress: Progress, *, stamp: str, count: int) -> str:
        queue.replace(self._workspace, rank(self._usual(progress), self._looks, count, progress), stamp)
        return stamp

    def prepare(self, progress: Progress, *, up_to: int) -> str:
        """Get ready for the next retrain. `up_to` is the id of the newest photo."""
        workspace, classroom = self._workspace, self._usual(progress)
        if not up_to:
            return ""
        labelled = [*specimens.labelled(workspace, "train"), *specimens.labelled(workspace, "test")]
        classroom.look_at(labelled, progress)
        if self._tidied_at is None:
            making.warm_up(classroom)
        waiting = queue.unlabelled(workspace, count=POOL), queue.next_free(workspace, "test", count=POOL // 4, held=[])
        classroom.look_at(specimens.load(workspace, [*waiting[0], *waiting[1]]), progress)
        if self._tidied_at is None or up_to - self._tidied_at >= PHOTOS_A_TRIM:
            cache.trim(workspace, keep=specimens.photos_of(labelled))
            self._tidied_at = up_to
        return ""

    def curve(self, progress: Progress, *, stamp: int) -> str:
        return to_json(learning_curve(self._usual(progress), progress)).decode()

    def _usual(self, progress: Progress) -> Classroom:
        return Classroom(self._workspace, default_recipe(self._workspace.profile), progress)

    def _keep(self, draft: making.Draft) -> str:
        versions.add(self._workspace, draft.manifest, draft.files)
        return draft.manifest.name

    def _network(self, version: str) -> Network:
        bundle = versions.bundle(self._workspace, version)
        if self._loaded is None or self._loaded[0] != bundle.digest:
            self._loaded = bundle.digest, making.load_network(self._workspace, bundle)
        return self._loaded[1]
