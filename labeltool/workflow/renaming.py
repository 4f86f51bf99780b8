"""What a changed chart means for the labels that exist. A label keeps its words, and they are matched by name."""

from collections import Counter
from collections.abc import Iterator, Mapping

from labeltool.errors import LabeltoolError
from labeltool.profiles import Level, Profile
from labeltool.store import photos, profile_history
from labeltool.store.workspace import Workspace
from labeltool.vision.swatches import out_of_order
from labeltool.workflow import standards
from labeltool.workflow.outcome import Outcome
from labeltool.workflow.rows import runs_one_way
from labeltool.workflow.values import number_of

Names = tuple[str, str]
"""Of a pad and of one of its levels."""


def consequences(workspace: Workspace, outcome: Outcome) -> list[str]:
    """What a person should know before saving. A change that would give labels' words another meaning is refused."""
    profiles = workspace.profile, outcome.setup.profile
    warnings = [*_reordered(*profiles), *_jumbled(*profiles), *standards.doubts(outcome)]
    if outcome.setup.reference != workspace.reference and photos.last_id(workspace):
        warnings.append("Photos that are already here are used for training only if they match the new photo.")
    old, new = _levels(workspace.profile), _levels(outcome.setup.profile)
    if old == new or not profile_history.has_labels(workspace):
        return warnings
    uses, earlier = profile_history.level_uses(workspace), outcome.earlier_names
    for names, was in earlier.items():
        if names != was and names in uses and names in old:
            raise LabeltoolError(
                f"Labels already use the name {_said(names)} for another level than this one, which was {_said(was)}. "
                "They would change their meaning, so choose a name that is not in use."
            )
    warnings += _lost_values(profile_history.value_uses(workspace), *profiles, earlier)
    kept = {names for names, was in earlier.items() if names == was}
    return [*warnings, *_lost(uses, old, new), *_taken_over(uses, new, kept), *_moved_limits(old, new, earlier)]


def _reordered(old: Profile, new: Profile) -> Iterator[str]:
    """A row that is clicked again keeps its names, whichever end it was clicked from."""
    usual = _levels(old)
    for pad in new.pads:
        same = [(usual[pad.name, one.name].colour, one.colour) for one in pad.levels if (pad.name, one.name) in usual]
        if same and out_of_order(*zip(*same, strict=True)):
            yield f"The colours of {pad.name} have changed places. Check under Levels that each has the right name."


def _jumbled(old: Profile, new: Profile) -> Iterator[str]:
    """Such as 1,000 for a thousand, which reads as 1."""
    before = [list(map(number_of, pad.levels)) for pad in old.pads]
    for pad in new.pads:
        if (numbers := list(map(number_of, pad.levels))) not in before and not runs_one_way(numbers):
            yield f"The values of {pad.name} are not in order along its row. Check them under Levels."


def _lost(uses: Mapping[Names, int], old: Mapping[Names, Level], new: Mapping[Names, Level]) -> Iterator[str]:
    for pad, count in _by_pad({names: uses[names] for names in old if names in uses and names not in new}).items():
        yield (
            f"{_labels(count)} a level of {pad} under a name that is going. Their verdicts and words stay on record, "
            "but training will no longer use that level."
        )


def _lost_values(uses: Mapping[str, int], old: Profile, new: Profile, earlier: Mapping[Names, Names]) -> Iterator[str]:
    old_pads, new_pads = ({pad.name for pad in profile.pads} for profile in (old, new))
    for (now, _), (was, _) in earlier.items():
        if now != was and now in uses and now in old_pads:
            raise LabeltoolError(
                f"Labels already give measured values of {now} for another pad than this one, which was {was}. "
                "They would change their meaning, so choose a name that is not in use."
            )
    for pad in sorted(uses.keys() & old_pads - new_pads):
        yield (
            f"{_labels(uses[pad])} a measured value of {pad}, under a name that is going. "
            "The values stay on record, but training will no longer use them."
        )


def _taken_over(uses: Mapping[Names, int], new: Mapping[Names, Level], kept: set[Names]) -> Iterator[str]:
    for pad, count in _by_pad({names: uses[names] for names in new if names in uses and names not in kept}).items():
        yield (
            f"{_labels(count)} a level of {pad} under a name that a new or renamed level takes. "
            "They will count for that level, so it must mean the same."
        )


def _moved_limits(old: Mapping[Names, Level], new: Mapping[Names, Level], earlier: Mapping[Names, Names]) -> list[str]:
    moved = [names for names, level in new.items() if old.get(earlier.get(names, names), level).normal != level.normal]
    old_pads, new_pads = ({pad for pad, _ in levels} for levels in (old, new))
    renamed = {now[0]: was[0] for now, was in earlier.items()}
    changes = [f"{_said(names)} becomes {'normal' if new[names].normal else 'abnormal'}" for names in moved]
    changes += [f"{pad} is added" for pad in sorted(new_pads - old_pads - renamed.keys())]
    changes += [f"{pad} is removed" for pad in sorted(old_pads - new_pads - set(renamed.values()))]
    warning = f"What counts as normal changes: {', '.join(changes)}. Labels keep their verdicts, so review them."
    return [warning] if changes and old else []


def _levels(profile: Profile) -> dict[Names, Level]:
    return {(pad.name, level.name): level for pad in profile.pads for level in pad.levels}


def _by_pad(uses: Mapping[Names, int]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for (pad, _), count in uses.items():
        counts[pad] += count
    return counts


def _labels(count: int) -> str:
    return "1 label gives" if count == 1 else f"{count:,} labels give"


def _said(names: Names) -> str:
    return " ".join(names)
