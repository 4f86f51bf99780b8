"""Turn all that an import's rows and folders say about each specimen into one label, or into a problem."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar
from uuid import uuid4

from labeltool.errors import NotAllowedError
from labeltool.profiles import Profile
from labeltool.records import Answer, Label, Mark, Progress, Specimen, Verdict
from labeltool.store import intake, labels, specimens
from labeltool.store.photos import PAGE
from labeltool.store.workspace import Workspace
from labeltool.workflow import rights, values
from labeltool.workflow.exchange.import_report import ImportReport
from labeltool.workflow.exchange.label_rows import MAX_BOXES, Row
from labeltool.workflow.levels import verdict_from_levels

VALUES_ADDED = "Values added"

Said = TypeVar("Said")


class Claim(NamedTuple):
    """What one row or folder says about a stored photo."""

    photo_id: int
    verdict: Verdict | None
    """None for a row that has only values."""
    row: Row

    @property
    def place(self) -> str:
        return place_of(self.row)


def place_of(row: Row) -> str:
    return f"{row.place}, {row.file}" if row.place else row.file


def add_labels(workspace: Workspace, claims: Sequence[Claim], report: ImportReport, progress: Progress) -> None:
    by_specimen = defaultdict(list)
    for start in range(0, len(claims), PAGE):
        # Asked only now, since a later row may have moved a photo to another specimen.
        homes = intake.homes(workspace, (claim.photo_id for claim in claims[start : start + PAGE]))
        for claim in claims[start : start + PAGE]:
            by_specimen[homes[claim.photo_id].specimen_id].append(claim)
    groups, labeller = list(by_specimen.values()), _Labeller(workspace, report)
    for start in range(0, len(groups), PAGE):
        progress(start / len(groups), f"Adding label {start + 1:,} of {len(groups):,}")
        with workspace.db.writing():
            labeller.add(groups[start : start + PAGE])


class _Labeller:
    def __init__(self, workspace: Workspace, report: ImportReport) -> None:
        self._workspace, self._profile, self._report = workspace, workspace.profile, report
        self._batch, self._made = uuid4().hex, 0
        self._scales = values.scales_of(self._profile)

    def add(self, groups: Sequence[list[Claim]]) -> None:
        """Each group is about one specimen. Most are blank, and then there is nothing to load or to compare."""
        workspace, answers = self._workspace, []
        homes = intake.homes(workspace, (group[0].photo_id for group in groups))
        used = [home.specimen_id for home in homes.values() if not home.is_blank]
        known, history = {one.id: one for one in specimens.load(workspace, used)}, defaultdict(list)
        for label in labels.history(workspace, *used):
            history[label.photo_id].append(label)
        for group in groups:
            speaking = (self._profile.kind == "part" and _bad_views(group)) or group
            specimen = known.get(homes[group[0].photo_id].specimen_id)
            counting = specimen.label if specimen else None
            answer = self._answer(speaking, counting)
            if answer and (specimen is None or self._replaces(specimen, history, speaking, answer)):
                self._note_levels(speaking[0], answer)
                answers.append(laid_over(counting, answer, self._profile))
        labels.add(workspace, *answers)
        self._report.new_labels += len(answers)

    def _answer(self, claims: list[Claim], counting: Label | None) -> Answer | None:
        verdicts = {claim.verdict for claim in claims if claim.verdict}
        if Verdict.UNSURE in verdicts:  # Its row is already listed.
            return None
        if len(verdicts) > 1:
            places, said = "; ".join(dict.fromkeys(claim.place for claim in claims)), " and ".join(sorted(verdicts))
            self._report.problems.append(f"{places}: Its rows or folders say both {said}, so it got no label.")
            return None
        verdict = verdicts.pop() if verdicts else counting.verdict if counting else None
        measured = self._agreed("values", [(claim, claim.row.measured) for claim in claims])
        if fault := self._fault_of_values(verdict, measured):
            self._report.problems.append(f"{claims[0].place}: {fault}")
            return None
        boxes = dict.fromkeys((claim.photo_id, box) for claim in claims for box in claim.row.boxes)
        self._made += 1
        return Answer(
            uid=f"{self._batch}-{self._made:07}",  # In order, so that SQLite's index grows at one place.
            photo_id=claims[0].photo_id,
            person=self._workspace.actor.name,
            source="import",
            verdict=verdict,
            levels=self._agreed("levels", [(claim, claim.row.levels) for claim in claims]),
            measured=measured,
            marks=tuple(Mark(photo_id=photo_id, box=box) for photo_id, box in boxes)[:MAX_BOXES],
        )

    def _agreed(self, what: str, said: list[tuple[Claim, Mapping[str, Said]]]) -> dict[str, Said]:
        """The levels, or the values, on which all of a specimen's rows agree."""
        agreed = {pad: one for _, by_pad in said for pad, one in by_pad.items()}
        disputed = {pad for _, by_pad in said for pad, one in by_pad.items() if agreed[pad] != one}
        for pad in sorted(disputed):
            places = "; ".join(claim.place for claim, by_pad in said if pad in by_pad)
            self._report.problems.append(f"{places}: Its rows give different {what} of {pad}, so it got none.")
            del agreed[pad]
        return agreed

    def _fault_of_values(self, verdict: Verdict | None, measured: dict[str, float]) -> str | None:
        """The verdict may come from another row, a folder or an earlier label, so no one row could be checked."""
        if verdict is None:
            return (
                f"It has no label, and {values.listed(measured) or 'its value'} does not settle one, so the value was "
                "not kept. Write normal or abnormal in its label column, or label it first."
            )
        return values.contradiction(self._profile, self._scales, verdict, measured) if measured else None

    def _replaces(
        self, specimen: Specimen, history: dict[int, list[Label]], claims: list[Claim], answer: Answer
    ) -> bool:
        earlier = sorted((label for photo in specimen.photos for label in history[photo.id]), key=lambda one: one.id)
        is_news = _is_news(specimen, earlier, answer, claims)
        try:
            if is_news:
                rights.check_answer(self._workspace, specimen, laid_over(specimen.label, answer, self._profile))
        except NotAllowedError as error:
            self._report.problems.append(f"{claims[0].place}: {error}")
            return False
        if len(specimen.photos) > 1:
            judged = {claim.photo_id for claim in claims}
            labels.set_unseen(self._workspace, [one for one in specimen.photos if one.id in judged], unseen=False)
        if (label := specimen.label) and label.verdict != answer.verdict and (label.source == "review" or not is_news):
            self._report.notes.append(
                f"{claims[0].place}: {label.person} called this {label.verdict}, and that stands."
            )
        return is_news

    def _note_levels(self, claim: Claim, answer: Answer) -> None:
        stated_normal = answer.levels and answer.verdict == Verdict.NORMAL
        if stated_normal and verdict_from_levels(self._profile, answer.levels) == Verdict.ABNORMAL:
            self._report.notes.append(
                f"{claim.place}: Labelled normal, though a level is outside the normal range. Check it."
            )


def laid_over(counting: Label | None, answer: Answer, profile: Profile) -> Answer:
    """Keep what the answer does not mention: earlier values and, if it brings values to a verdict, its levels."""
    if counting is None or not (counting.measured or answer.measured):
        return answer
    update: dict[str, object] = {"measured": values.kept_from(counting, profile, answer.verdict, answer.measured)}
    if answer.measured and answer.verdict == counting.verdict:
        # The verdict is no blinder for having a value added, and only a reviewer's label can follow a reviewer's.
        update |= {"levels": counting.levels | answer.levels, "shown_version": counting.shown_version}
        if counting.source == "review":
            update |= {"source": "review", "reason": VALUES_ADDED, "shown_verdict": counting.shown_verdict}
    return answer.model_copy(update=update)


def _bad_views(claims: list[Claim]) -> list[Claim]:
    """One bad view makes a part abnormal. All that is said of those views still has to agree."""
    bad = {claim.photo_id for claim in claims if claim.verdict == Verdict.ABNORMAL}
    return [claim for claim in claims if claim.photo_id in bad]


def _is_news(specimen: Specimen, history: list[Label], answer: Answer, claims: list[Claim]) -> bool:
    """An old table must not undo a correction that was made since it was last imported, or since it was exported."""
    exported_at, has_verdict = {claim.row.labelled_at for claim in claims}, any(claim.verdict for claim in claims)
    imported = [label for label in history if label.source == "import" or label.reason == VALUES_ADDED]
    exported = [label for label in history if label.created_at in exported_at]
    return not any(
        label
        and (label.verdict == answer.verdict or not has_verdict)
        and answer.measured.items() <= label.measured.items()
        and answer.levels.items() <= label.levels.items()
        and set(answer.marks) <= set(label.marks)
        for label in (specimen.label, *imported[-1:], *exported)
    )
