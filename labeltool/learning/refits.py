"""Grouped cross-validation of the whole training: each fold is judged by a network, slope and band made without it."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from labeltool.errors import LabeltoolError
from labeltool.learning import versions as making
from labeltool.learning.lessons import Classroom, Lesson
from labeltool.learning.network import score
from labeltool.records import Call, Photo, Progress, staged
from labeltool.rig.classifier import decide
from labeltool.store import reports, specimens, versions
from labeltool.store.bundle import LESSONS
from labeltool.store.reports import HeldOut
from labeltool.store.workspace import Workspace
from labeltool.vision.prepare import REVISION
from labeltool.workflow import cache, features
from labeltool.workflow.preparing import prepared
from labeltool.workflow.trust import sample

FOLDS = 5
RELEASE = metadata.version("labeltool")
CHECKING = "Checking the model on photos that it has not seen"

_CALLS = TypeAdapter(dict[int, Call])


def get_ready(workspace: Workspace, version: str, progress: Progress) -> None:
    """Do what the gate would ask the worker for, since the worker cannot wait for itself."""
    if sample.needs_refits(workspace) and not reports.load(workspace, version, HeldOut):
        reports.save(workspace, version, of_version(workspace, version, progress))


def of_version(workspace: Workspace, version: str, progress: Progress) -> HeldOut:
    """Empty for a network that is too slow to fit again, and for a version that does not record its lessons."""
    bundle = versions.bundle(workspace, version)
    classroom, miss_rate = making.classroom_of(workspace, bundle, progress), bundle.manifest.miss_rate
    if LESSONS not in bundle.manifest.files or miss_rate is None or not classroom.new_network().quick:
        return HeldOut(folds={}, calls={})
    lessons = classroom.lessons(making.taught_to(workspace, bundle), staged(progress, 0, 0.1))
    return cross_validate(classroom, lessons, miss_rate, staged(progress, 0.1, 1))


def cross_validate(classroom: Classroom, lessons: Sequence[Lesson], miss_rate: float, progress: Progress) -> HeldOut:
    by_family = deal_folds([(one.example.family, one.label.id, one.example.abnormal) for one in lessons])
    folds = {one.photo.specimen_id: by_family[one.example.family] for one in lessons}
    calls: dict[int, Call] = {}
    for fold in sorted(set(folds.values())):
        rest = [one for one in lessons if by_family[one.example.family] != fold]
        held = specimens.load(classroom.workspace, [one for one in folds if folds[one] == fold])
        stage = staged(progress, fold / FOLDS, (fold + 1) / FOLDS)
        calls |= refit_and_judge(classroom, rest, miss_rate, specimens.photos_of(held), stage)
    return HeldOut(folds=folds, calls=calls)


def deal_folds(examples: Sequence[tuple[int, int, bool]]) -> dict[int, int]:
    """Each family's fold, from (family, label id, abnormal). Each verdict is shared out as evenly as families allow.

    Families are dealt in the order of their first labels, so that new ones do not reshuffle the rest. If they did,
    looking again after every label would soon find a lucky deal.
    """
    counts: dict[int, Counter[bool]] = defaultdict(Counter)
    for family, _, abnormal in sorted(examples, key=lambda example: example[1]):
        counts[family][abnormal] += 1
    loads, folds = np.zeros((2, FOLDS)), {}
    for family, count in counts.items():
        folds[family] = int(loads[int(count[True] > 0)].argmin())
        loads[:, folds[family]] += count[False], count[True]
    return folds


def refit_and_judge(
    classroom: Classroom, lessons: Sequence[Lesson], miss_rate: float, judged: Sequence[Photo], progress: Progress
) -> dict[int, Call]:
    """By photo id: what the rig would say with a version made from these lessons. Nothing, if they are too few.

    It is cached, so a retrain need not repeat what was worked out for the guide.
    """
    path = _path(classroom, lessons, miss_rate, judged)
    if found := cache.load(path):
        return _CALLS.validate_python(found[1])
    if not lessons or not judged:
        return {}
    try:
        network = classroom.fitted(lessons, lambda done, _: progress(0.8 * done, CHECKING))
    except LabeltoolError:  # Too few of one verdict.
        return {}
    workspace, manifest, calls = (
        classroom.workspace,
        making.manifest_for(classroom, "", network, lessons, miss_rate),
        {},
    )
    for done, photo in enumerate(judged):
        progress(0.8 + 0.2 * done / len(judged), CHECKING)
        seen = prepared(workspace, photo)
        outputs = score(network, features.model_input(workspace, classroom.backbone, photo, seen)[None])
        reading = decide(manifest, seen, {name: values[0] for name, values in outputs.items()})
        calls[photo.id] = Call(verdict=reading.verdict, score=reading.score)
    cache.save(path, np.zeros(0), _CALLS.dump_python(calls))
    return calls


def _path(classroom: Classroom, lessons: Sequence[Lesson], miss_rate: float, judged: Sequence[Photo]) -> Path:
    made_by = RELEASE, REVISION, classroom.recipe, classroom.workspace.setup.framing, miss_rate
    taught = [(one.photo.id, one.label.uid, one.example.family) for one in lessons]
    digest = hashlib.sha256(repr((made_by, taught, [photo.sha256 for photo in judged])).encode()).hexdigest()
    return classroom.workspace.cache / "refits" / digest[:2] / f"{digest}.npz"
