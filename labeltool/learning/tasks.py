"""What the worker does for each kind of job. Each task returns its result as text."""

from contextlib import suppress
from itertools import product

import torch
from pydantic_core import to_json

from labeltool.errors import LabeltoolError
from labeltool.learning import checking, refits
from labeltool.learning import versions as making
from labeltool.learning.curve import learning_curve
from labeltool.learning.explain import explain as attribute
from labeltool.learning.forecast import outlook_for
from labeltool.learning.lessons import Classroom
from labeltool.learning.looks import Looks
from labeltool.learning.map_audit import audit_maps
from labeltool.learning.network import Network
from labeltool.learning.ranking import FIRST_LOOK, first_rank, rank
from labeltool.learning.suspects import draw_up
from labeltool.recipes import default_recipe, load_recipe
from labeltool.records import Method, ModelInput, Progress, staged, unheard
from labeltool.store import drafts, findings, jobs, queue, reports, rules, specimens, versions
from labeltool.store.findings import Selection
from labeltool.store.jobs import Job
from labeltool.store.reports import Checks
from labeltool.store.workspace import Workspace
from labeltool.workflow import cache, features, predict
from labeltool.workflow.explain import answer_path, question_path, seen_by, stem_for
from labeltool.workflow.push import push_if_it_passes
from labeltool.workflow.queue import POOL, rank_again
from labeltool.workflow.retrain import compare, tested_specimens

PHOTOS_A_TRIM = 100
OVERLAYS_AHEAD = 50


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
        versions.add(classroom.workspace, draft.manifest, draft.files, {})
        return versions.CHART

    def explain(self, progress: Progress, *, version: str, method: str, stem: str) -> str:
        question = question_path(self._workspace, stem)
        if asked := cache.load(question):
            self._save_map(version, asked[0], Method(method), stem)
            question.unlink(missing_ok=True)
        return stem

    def train(self, progress: Progress, *, recipe: str = "", like: str | None = None) -> str:
        workspace = self._workspace
        if like:
            draft = making.train_again(workspace, like, progress)
        else:
            draft = making.train(Classroom(workspace, load_recipe(recipe), progress), progress)
        progress(1, "Saving")
        versions.add(workspace, draft.manifest, draft.files, draft.held_out)
        if rules.load(workspace).push_by_itself and not like:
            self.check(unheard, version=draft.manifest.name)
            self._make_chart(unheard)
            refits.get_ready(workspace, draft.manifest.name, unheard)
            push_if_it_passes(workspace, draft.manifest.name)
        self._test_newest(staged(progress, 1, 1))
        return draft.manifest.name

    def hold_out(self, progress: Progress, *, version: str) -> str:
        reports.save(self._workspace, version, refits.of_version(self._workspace, version, progress))
        return version

    def outlook(self, progress: Progress, *, up_to: int, on_rig: str, setting: str) -> str:
        self._make_chart(progress)
        return outlook_for(self._usual(progress), progress).model_dump_json()

    def check(self, progress: Progress, *, version: str) -> str:
        reports.save(self._workspace, version, checking.check(self._workspace, version, progress))
        return version

    def review(self, progress: Progress, *, version: str, stamp: str) -> str:
        draw_up(self._workspace, version, progress)
        jobs.add(self._workspace, "audit", {"version": version})
        return stamp

    def audit(self, progress: Progress, *, version: str) -> str:
        """First the overlays that a reviewer is about to ask for."""
        workspace = self._workspace
        ahead = specimens.load(workspace, findings.listed(workspace, Selection(version=version))[:OVERLAYS_AHEAD])
        for photo, method in product(specimens.photos_of(ahead), (Method.GRADCAM_PP, Method.IG)):
            progress(0, "Drawing overlays")
            stem = stem_for(workspace, version, photo.sha256, method)
            if not answer_path(workspace, stem).is_file() and (given := seen_by(workspace, version, photo))[0].regions:
                self._save_map(version, given[1], method, stem)
        if audit_maps(workspace, version, self._network(version), progress):
            draw_up(workspace, version, progress)
        return version

    def first_rank(self, progress: Progress, *, stamp: str) -> str:
        if not queue.is_ranked(self._workspace):
            queue.replace(self._workspace, first_rank(self._usual(progress), Looks(), progress), stamp)
        return stamp

    def rank(self, progress: Progress, *, stamp: str, count: int) -> str:
        queue.replace(self._workspace, rank(self._usual(progress), self._looks, count, progress), stamp)
        return stamp

    def prepare(self, progress: Progress, *, up_to: int) -> str:
        """Get ready for the next retrain. `up_to` is the id of the newest photo."""
        workspace, classroom = self._workspace, self._usual(progress)
        if not up_to:
            return ""
        labelled = [*specimens.labelled(workspace, "train"), *tested_specimens(workspace)]
        classroom.look_at(labelled, progress)
        if self._tidied_at is None:
            making.warm_up(classroom)
        self._test_newest(progress)
        checking.watch_drift(workspace, progress)
        self._look_ahead(classroom, progress)
        if self._tidied_at is None or up_to - self._tidied_at >= PHOTOS_A_TRIM:
            cache.trim(workspace, keep=specimens.photos_of(labelled), progress=progress)
            self._tidied_at = up_to
        return ""

    def curve(self, progress: Progress, *, stamp: int) -> str:
        return to_json(learning_curve(self._usual(progress), progress)).decode()

    def _look_ahead(self, classroom: Classroom, progress: Progress) -> None:
        """At unlabelled photos, in the order in which they will be drawn. The queue is then ranked with them all."""
        workspace = self._workspace
        ids = [*queue.unlabelled(workspace, "train", count=POOL), *queue.unlabelled(workspace, "test", count=POOL // 4)]
        waiting = specimens.load(workspace, ids)
        new = [one for one in specimens.photos_of(waiting) if not features.is_ready(workspace, classroom.backbone, one)]
        classroom.look_at(waiting, progress)
        if len(new) > FIRST_LOOK and queue.is_ranked(workspace):
            rank_again(workspace)

    def _make_chart(self, progress: Progress) -> None:
        """The gate may compare a version with it, and the worker cannot wait for itself."""
        if self._workspace.profile.has_chart and not versions.chart_is_made(self._workspace):
            self.chart(progress)

    def _test_newest(self, progress: Progress) -> None:
        """Work out what the Train page shows, so that it opens at once."""
        workspace = self._workspace
        newest, live = versions.newest(workspace), predict.on_rig(workspace)
        with suppress(LabeltoolError):  # A version that cannot be used is for that page to report.
            compare(workspace, [one for one in (newest, live) if one and predict.is_ready(workspace, one)], progress)
        if newest and not reports.load(workspace, newest, Checks):
            jobs.add(workspace, "check", {"version": newest})

    def _usual(self, progress: Progress) -> Classroom:
        return Classroom(self._workspace, default_recipe(self._workspace.profile), progress)

    def _save_map(self, version: str, pixels: ModelInput, method: Method, stem: str) -> None:
        found = attribute(self._network(version), pixels, method)
        facts = {"strength": float(found.strength), "caption": found.caption}
        cache.save(answer_path(self._workspace, stem), found.values, facts)

    def _network(self, version: str) -> Network:
        bundle = versions.bundle(self._workspace, version)
        if self._loaded is None or self._loaded[0] != bundle.digest:
            self._loaded = bundle.digest, making.load_network(self._workspace, bundle)
        return self._loaded[1]
