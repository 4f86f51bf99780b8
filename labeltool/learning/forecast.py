"""Work out what the gate would say of a retrain, without making a version."""

from labeltool.learning import refits
from labeltool.learning.lessons import Classroom
from labeltool.records import Progress, staged
from labeltool.store import rules, specimens, versions
from labeltool.workflow import predict
from labeltool.workflow.trust import gate, sample
from labeltool.workflow.trust.ruling import Ruling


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


def would_repeat(classroom: Classroom, version: str) -> bool:
    """Whether a retrain would only make this version again."""
    workspace = classroom.workspace
    bundle, labelled = versions.bundle(workspace, version), specimens.labelled(workspace, "train")
    manifest, given = bundle.manifest, {one.label.id for one in labelled if one.label}
    return (
        (manifest.recipe, manifest.miss_rate) == (classroom.recipe, rules.load(workspace).miss_rate)
        and bundle.setup().framing == workspace.setup.framing
        and given >= set(manifest.label_ids)
        and len(given) == len(manifest.label_ids) + manifest.spoiled
    )
