"""What the worker does for each kind of job. Each task returns its result as text."""

from labeltool.learning import versions as making
from labeltool.learning.explain import explain as attribute
from labeltool.learning.network import Network
from labeltool.recipes import load_recipe
from labeltool.records import Method, Progress
from labeltool.store import versions
from labeltool.store.workspace import Workspace
from labeltool.workflow import cache
from labeltool.workflow.explain import answer_path, question_path


class Tasks:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._loaded: tuple[str, Network] | None = None

    def train(self, progress: Progress, *, recipe: str) -> str:
        draft = making.train(self._workspace, load_recipe(recipe), progress)
        progress(1, "Saving")
        versions.add(self._workspace, draft.manifest, draft.files)
        return draft.manifest.name

    def chart(self, progress: Progress) -> str:
        draft = making.chart_alone(self._workspace)
        versions.add(self._workspace, draft.manifest, draft.files)
        return draft.manifest.name

    def warm(self, progress: Progress) -> str:
        making.warm_up(self._workspace)
        return ""

    def explain(self, progress: Progress, *, version: str, method: str, stem: str) -> str:
        question = question_path(self._workspace, stem)
        if asked := cache.load(question):
            found = attribute(self._network(version), asked[0], Method(method))
            facts = {"strength": float(found.strength), "caption": found.caption}
            cache.save(answer_path(self._workspace, stem), found.values, facts)
            question.unlink(missing_ok=True)
        return stem

    def _network(self, version: str) -> Network:
        bundle = versions.bundle(self._workspace, version)
        if self._loaded is None or self._loaded[0] != bundle.digest:
            self._loaded = bundle.digest, making.load_network(self._workspace, bundle)
        return self._loaded[1]
