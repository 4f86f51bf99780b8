"""Work out what the gate would say of a retrain, without making a version."""

from contextlib import suppress

from labeltool.errors import DamagedModelError
from labeltool.learning import refits
from labeltool.learning.lessons import Classroom
from labeltool.records import Progress, staged
from labeltool.store import pushes, rules, specimens, versions
from labeltool.store.workspace import Workspace
from labeltool.workflow import predict
from labeltool.workflow.trust import gate, sample
from labeltool.workflow.trust.gate import Gate
from labeltool.workflow.trust.outlook import Outlook
from labeltool.workflow.trust.ruling import Ruling

OUTGROWN = 0.8
"""A version that has learned from less than this share of the labels is worth retraining before it is pushed."""


def outlook_for(classroom: Classroom, progress: Progress) -> Outlook:
    """Of a version that passes, unless a retrain from many more labels would too. Otherwise of a retrain."""
    counted, standing = sample.tally(sample.fair_sample(classroom.workspace)), _standing(classroom, progress)
    if standing is None or _is_outgrown(classroom.workspace, standing.candidate):
        retrained = forecast(classroom, progress)
        if standing is None or retrained.status == "passed":
            return Outlook(version=None, ruling=retrained, counted=counted)
    return Outlook(version=standing.candidate, ruling=standing.ruling, counted=counted)


def forecast(classroom: Classroom, progress: Progress) -> Ruling:
    """It makes the very fits that a retrain and its gate would, so it differs only by the model on the rig."""
    workspace = classroom.workspace
    with workspace.db.writing():  # So that no label arrives between the two.
        labelled, cases = specimens.labelled(workspace, "train"), sample.fair_sample(workspace)
    lessons, miss_rate = classroom.lessons(labelled, staged(progress, 0, 0.2)), rules.load(workspace).miss_rate
    taught = {lesson.example.family for lesson in lessons}
    new = specimens.load(workspace, [case.specimen_id for case in cases if case.family not in taught])
    said = refits.refit_and_judge(classroom, lessons, miss_rate, specimens.photos_of(new), staged(progress, 0.2, 0.35))
    calls = predict.worst_calls(new, said) if said else {}
    if len(new) < len(cases):
        held = refits.cross_validate(classroom, lessons, miss_rate, staged(progress, 0.35, 1))
        calls |= gate.held_out_calls(held, labelled)
    return gate.rule_on(workspace, cases, calls)


def _standing(classroom: Classroom, progress: Progress) -> Gate | None:
    """The gate on the newest version or else the live one, if it passes or a retrain would only repeat it."""
    workspace = classroom.workspace
    for version in filter(None, dict.fromkeys([versions.newest(workspace), versions.live(workspace)])):
        with suppress(DamagedModelError):
            if versions.bundle(workspace, version).setup().framing == workspace.setup.framing:
                refits.get_ready(workspace, version, progress)
                if (found := gate.assess(workspace, version, progress)).passes or _would_repeat(classroom, version):
                    return found
    return None


def _is_outgrown(workspace: Workspace, version: str) -> bool:
    if pushes.in_full_use(workspace, version):
        return False
    manifest = versions.bundle(workspace, version).manifest
    taught = len(manifest.label_ids) + manifest.spoiled
    return taught < OUTGROWN * len(specimens.labelled(workspace, "train"))


def _would_repeat(classroom: Classroom, version: str) -> bool:
    """Whether a retrain would only make this version again."""
    workspace = classroom.workspace
    manifest, labelled = versions.bundle(workspace, version).manifest, specimens.labelled(workspace, "train")
    given = {one.label.id for one in labelled if one.label}
    return (
        (manifest.recipe, manifest.miss_rate) == (classroom.recipe, rules.load(workspace).miss_rate)
        and given >= set(manifest.label_ids)
        and len(given) == len(manifest.label_ids) + manifest.spoiled
    )
