"""Draw up Review's list for a version."""

import hashlib
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from labeltool.records import Call, Concern, Progress, Specimen, Verdict
from labeltool.store import findings, map_checks, opinions, specimens
from labeltool.store.findings import Finding
from labeltool.store.workspace import Workspace
from labeltool.workflow import retrain

WEIGHED = 5000
"""The latest labels, and as many second opinions. It bounds the work, however many there are."""
SAMPLE = 10
"""Specimens that are listed by chance alone, to catch what the model and the label both have wrong."""


def draw_up(workspace: Workspace, version: str, progress: Progress) -> None:
    second = {
        one: (first.verdict, other.verdict) for one, (first, other) in opinions.pairs(workspace, most=WEIGHED).items()
    }
    ids = dict.fromkeys([*specimens.last_labelled(workspace, WEIGHED), *second])
    labelled = [one for one in specimens.load(workspace, list(ids)) if one.label]
    unseen = retrain.held_out_calls(workspace, version, labelled)
    # A filter by pad needs every reading, and those of pads are quick.
    to_read = [one for one in labelled if one.id not in unseen or workspace.profile.has_chart]
    calls = retrain.calls_on(workspace, version, to_read, progress) | unseen
    doubts, suspect = weigh_labels(
        [_verdict(one) for one in labelled], np.array([calls[one.id].score for one in labelled])
    )
    astray = {check.photo_id for check in map_checks.of(workspace, version) if check.off_target}
    sample = _sample(version, labelled)
    found = []
    for specimen, doubt, is_suspect in zip(labelled, doubts, suspect, strict=True):
        call, people = calls[specimen.id], second.get(specimen.id, ())
        concerns = _of_verdicts(_verdict(specimen), call, people) | {
            Concern.SUSPECT: is_suspect,
            Concern.OFF_TARGET: any(photo.id in astray for photo in specimen.photos),
            Concern.SAMPLED: specimen.id in sample,
        }
        found.append(
            Finding(
                specimen_id=specimen.id,
                verdict=call.verdict,
                score=call.score,
                held_out=specimen.id in unseen,
                doubt=doubt,
                concerns=tuple(concern for concern in Concern if concerns[concern]),
            )
        )
    findings.replace(workspace, version, found)


def weigh_labels(verdicts: Sequence[Verdict], scores: NDArray) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """How suspect each label is from 0 to 1, and which are probably wrong, by confident learning."""
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores

    read = np.array([verdict != Verdict.UNREADABLE for verdict in verdicts], bool)
    given = np.array([verdict == Verdict.ABNORMAL for verdict in verdicts], int)[read]
    chances = np.stack([1 - scores, scores], axis=1)[read]
    doubts, suspect = np.zeros(len(read)), np.zeros(len(read), bool)
    if np.bincount(given, minlength=2).min() < 2:  # cleanlab needs some of each verdict.
        doubts[read] = abs(given - chances[:, 1])
    else:
        doubts[read] = 1 - get_label_quality_scores(given, chances)
        suspect[read] = find_label_issues(given, chances, n_jobs=1)
    return doubts, suspect


def _of_verdicts(label: Verdict, call: Call, people: Collection[Verdict | None]) -> dict[Concern, bool]:
    missed_by_model = call.verdict == Verdict.NORMAL != label
    missed_by_person = label == Verdict.NORMAL and Verdict.ABNORMAL in people
    return {
        Concern.FALSE_NORMAL: missed_by_model or missed_by_person,
        Concern.DISAGREES: call.verdict not in (label, Verdict.UNSURE),
        Concern.UNSURE: call.verdict == Verdict.UNSURE and label != Verdict.UNREADABLE,
        Concern.DISPUTED: len(set(people)) > 1,
    }


def _sample(version: str, labelled: Sequence[Specimen]) -> set[int]:
    by_lot = sorted((one.id for one in labelled), key=lambda one: hashlib.sha256(f"{version} {one}".encode()).digest())
    return set(by_lot[:SAMPLE])


def _verdict(specimen: Specimen) -> Verdict:
    assert specimen.label is not None and specimen.label.verdict is not None
    return specimen.label.verdict
