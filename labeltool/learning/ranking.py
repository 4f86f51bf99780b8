"""Work out the order of the labelling queue."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import leaves_list, linkage

from labeltool.learning.lessons import Classroom, Lesson, chance_of_abnormal
from labeltool.learning.looks import Look, Looks
from labeltool.learning.network import Network
from labeltool.learning.picking import pick
from labeltool.records import Progress, Specimen, staged
from labeltool.store import queue, specimens
from labeltool.store.queue import Place
from labeltool.workflow import features
from labeltool.workflow.queue import POOL, reach

LABELS_TO_TRUST = 2
"""Of each verdict, before a model's doubts say more than looks do."""
FIRST_LOOK = 24
"""Specimens that a first order waits for. A later one takes those that are ready, and twice this many more."""
SPOILED = "it is spoiled, and needs a person to say so"


def rank(classroom: Classroom, looks: Looks, count: int, progress: Progress) -> list[Place]:
    """A model is fitted to the labels so far for this alone: it makes no version."""
    workspace = classroom.workspace
    waiting = specimens.load(workspace, queue.unlabelled(workspace, "train", count=max(POOL, count)))
    unready = [one.id for one in waiting if not _is_ready(classroom, one)]
    left_for_later = set(unready[2 * FIRST_LOOK :])
    waiting = [one for one in waiting if one.id not in left_for_later]
    labelled = specimens.labelled(workspace, "train", most=POOL // 2)
    return _order(classroom, looks, waiting, labelled, count, progress)


def first_rank(classroom: Classroom, looks: Looks, progress: Progress) -> list[Place]:
    """A quick order, by looks alone, for photos that have just arrived."""
    waiting = specimens.load(classroom.workspace, queue.unlabelled(classroom.workspace, "train", count=FIRST_LOOK))
    return _order(classroom, looks, waiting, [], FIRST_LOOK, progress)


def _is_ready(classroom: Classroom, specimen: Specimen) -> bool:
    return all(features.is_ready(classroom.workspace, classroom.backbone, photo) for photo in specimen.photos)


def _order(
    classroom: Classroom,
    looks: Looks,
    waiting: Sequence[Specimen],
    labelled: Sequence[Specimen],
    count: int,
    progress: Progress,
) -> list[Place]:
    if not waiting:
        return []
    lessons = classroom.lessons(labelled, staged(progress, 0, 0.2))
    classroom.look_at(waiting, staged(progress, 0.2, 0.6))
    network = judge(classroom, lessons, staged(progress, 0.6, 0.7))
    looks.learn(classroom, [*waiting, *labelled])
    weighed = _weigh(classroom, looks, network, waiting, staged(progress, 0.7, 1))
    within = waiting[: reach(classroom.workspace)]
    pool = [specimen for specimen in within if specimen.id in weighed]
    known = [looks.of(lesson.photo, lesson.example.pixels) for lesson in lessons[:POOL]]
    reasons = _choose(pool, weighed, known, count) if pool else {}
    if len(reasons) == len(pool):
        reasons |= {specimen.id: SPOILED for specimen in within if specimen.id not in weighed}
    likeness = _likeness([one for one in waiting if one.id in weighed and len(one.photos) == 1], weighed)
    place = {specimen_id: number for number, specimen_id in enumerate(reasons)}
    return [Place(one.id, place.get(one.id), reasons.get(one.id), likeness.get(one.id)) for one in waiting]


Weighed = tuple[Look, float | None]
"""A specimen's oddest look, and its chance of abnormal if there is a model to say."""


def judge(classroom: Classroom, lessons: Sequence[Lesson], progress: Progress) -> Network | None:
    """The model whose doubts order the queue, once there are labels enough."""
    abnormal = sum(lesson.example.abnormal for lesson in lessons)
    enough = min(abnormal, len(lessons) - abnormal) >= LABELS_TO_TRUST
    return classroom.fitted(lessons, progress) if enough else None


def _weigh(
    classroom: Classroom, looks: Looks, network: Network | None, waiting: Sequence[Specimen], progress: Progress
) -> dict[int, Weighed]:
    weighed = {}
    for done, specimen in enumerate(waiting):
        progress(done / len(waiting), "Choosing what to label")
        if views := classroom.usable(specimen):
            look = max((looks.of(photo, pixels) for photo, _, pixels in views), key=lambda look: look.oddness)
            chance = chance_of_abnormal(network, [pixels for *_, pixels in views]) if network else None
            weighed[specimen.id] = look, chance
    return weighed


def _choose(pool: Sequence[Specimen], weighed: dict[int, Weighed], known: Sequence[Look], count: int) -> dict[int, str]:
    seen = [*(weighed[specimen.id][0] for specimen in pool), *known]
    chances = [weighed[specimen.id][1] for specimen in pool]
    picks = pick(
        np.stack([look.embedding for look in seen]),
        np.array([look.oddness for look in seen]),
        np.arange(len(seen)) >= len(pool),
        count,
        scores=None if chances[0] is None else np.array(chances + [0] * len(known)),
    )
    return {pool[one.index].id: one.reason for one in picks}


def _likeness(pool: Sequence[Specimen], weighed: dict[int, Weighed]) -> dict[int, int]:
    """Those that the model would call normal come first, so that a page mostly holds one verdict."""
    if len(pool) < 2:
        return {specimen.id: 0 for specimen in pool}
    embeddings: NDArray[np.float32] = np.stack([weighed[specimen.id][0].embedding for specimen in pool])
    order = [pool[index] for index in leaves_list(linkage(embeddings, "ward"))]
    order.sort(key=lambda specimen: (weighed[specimen.id][1] or 0) > 0.5)
    return {specimen.id: number for number, specimen in enumerate(order)}
