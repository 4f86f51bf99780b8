"""Record what people say about photos."""

from collections.abc import Sequence

from labeltool.errors import LabeltoolError, StoreError
from labeltool.profiles import Profile
from labeltool.records import Answer, Specimen, Verdict
from labeltool.store import labels, opinions, photos, rules, specimens
from labeltool.store.workspace import Workspace
from labeltool.workflow import rights, values


def record(workspace: Workspace, answer: Answer) -> None:
    """It is on the disk when this returns. An answer that is already there is not added again."""
    with workspace.db.writing():
        if labels.with_uid(workspace, answer.uid) is None:
            specimen = specimens.get(workspace, photos.get(workspace, answer.photo_id).specimen_id)
            rights.check_answer(workspace, specimen, answer)
            _check(workspace, specimen, answer)
            labels.add(workspace, _with_earlier_values(workspace, specimen, answer))
            if answer.verdict and answer.source != "second":
                labels.set_unseen(workspace, specimen.photos, unseen=False)
            opinions.note(workspace, specimen.id, rules.load(workspace).second_opinions)


def record_all(workspace: Workspace, answers: Sequence[Answer]) -> dict[str, str]:
    """In order. Return the reason for each that was refused, by uid."""
    refused = {}
    with workspace.db.writing():
        for answer in answers:
            try:
                record(workspace, answer)
            except (StoreError, rights.SignInError):
                raise
            except LabeltoolError as error:
                refused[answer.uid] = str(error)
    return refused


def _with_earlier_values(workspace: Workspace, specimen: Specimen, answer: Answer) -> Answer:
    """A specimen keeps the values that an answer does not mention. Only Review shows them, and so can clear one."""
    gives_all = answer.source == "review" and "measured" in answer.model_fields_set
    if not answer.verdict or answer.source == "second" or gives_all:
        return answer
    kept = values.kept_from(specimen.label, workspace.profile, answer.verdict, answer.measured)
    return answer.model_copy(update={"measured": kept})


def _check_values(profile: Profile, answer: Answer) -> None:
    if not answer.measured:
        return
    if not answer.verdict:
        raise LabeltoolError("A value goes with a label. Label the photo normal, abnormal or unreadable.")
    scales = values.scales_of(profile)
    for pad, value in answer.measured.items():
        values.check_value(scales, pad, value)
    if fault := values.contradiction(profile, scales, answer.verdict, answer.measured):
        raise LabeltoolError(fault)


def _check(workspace: Workspace, specimen: Specimen, answer: Answer) -> None:
    if (answer.action == "verdict") != (answer.verdict is not None) or answer.verdict == Verdict.UNSURE:
        raise LabeltoolError("A label is normal, abnormal or unreadable.")
    if answer.action == "undo" or answer.undoes:
        undone = labels.with_uid(workspace, answer.undoes)
        if answer.action != "undo" or undone is None or undone.action == "undo" or undone.photo_id != answer.photo_id:
            raise LabeltoolError("There is no such label on this photo to undo.")
    chart = {pad.name: pad for pad in workspace.profile.pads}
    for pad, level in answer.levels.items():
        if pad not in chart or chart[pad].level(level) is None:
            raise LabeltoolError(f"The chart has no level {level} for {pad}.")
    _check_values(workspace.profile, answer)
    if answer.marks and (answer.verdict != Verdict.ABNORMAL or workspace.profile.kind != "part"):
        raise LabeltoolError("Only an abnormal part can have a box on a defect.")
    if {mark.photo_id for mark in answer.marks} - {photo.id for photo in specimen.photos}:
        raise LabeltoolError("A box must be on one of this specimen's own photos.")
    if specimen.split == "test" and answer.verdict and (answer.shown_version or answer.source == "review"):
        only_confirms = answer.shown_version and specimen.label and answer.verdict == specimen.label.verdict
        if not only_confirms:
            raise LabeltoolError("A test photo's label changes only by a blind reading. Send it for one.")
    corrects = answer.verdict and specimen.label and answer.verdict != specimen.label.verdict
    if answer.source == "review" and corrects and not (answer.reason or "").strip():
        raise LabeltoolError("A correction needs a reason. If you only confirmed, someone has just changed the label.")
    if answer.source == "second" and answer.shown_version:
        raise LabeltoolError("A second opinion is given without seeing a model's verdict.")
