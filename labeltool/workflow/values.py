"""A pad's true value from a meter or an analyser: which values it takes, how they are written, and what they imply."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

from labeltool.errors import LabeltoolError
from labeltool.profiles import Level, Pad, Profile
from labeltool.records import Label, Record, Verdict, fold
from labeltool.workflow.levels import decimal_of, numbers_in

DIGITS = 15
"""As many as Excel keeps, so that a value comes back from any export unchanged."""
REACH = 3
"""A value further from the row than this factor is nearer to a slipped decimal point than to the row. On a narrow
row, such as specific gravity's, so many times its span is already too far."""
THOUSANDS_REACH = 100
"""`1,500` might mean 1500 unless that is over so many times the most that the pad takes."""


class Stretch(NamedTuple):
    low: float
    high: float
    normal: bool


class Scale(Record):
    """The values that a pad takes. The deck is given it too, to warn before an answer is sent."""

    least: float
    most: float
    thousands_up_to: float
    stretches: tuple[Stretch, ...]
    """Where a value is plainly normal or plainly abnormal, ends included. The lab's limit lies somewhere between."""

    def verdict(self, value: float | None) -> Verdict | None:
        sides = {one.normal for one in self.stretches if value is not None and one.low <= value <= one.high}
        return (Verdict.NORMAL if sides.pop() else Verdict.ABNORMAL) if len(sides) == 1 else None

    def meanings(self, text: str) -> list[float]:
        """The numbers that typed text could mean. Of `1.015` and 1015, one is usually out of the question."""
        numbers = sorted(numbers_in(fold(text).replace("\N{MINUS SIGN}", "-")))
        likely = [number for number in numbers if self.least <= number <= self.thousands_up_to]
        return likely or numbers[:1]


def number_of(level: Level) -> float | None:
    """A level's value or else, as Set-up gives levels only names, its name if that is a number."""
    return decimal_of(level.name) if level.value is None else level.value


def scales_of(profile: Profile) -> dict[str, Scale]:
    """By pad name. A value means something only on a row that has two or more numbers to place it among."""
    return {pad.name: _scale(pad) for pad in profile.pads if len(set(map(number_of, pad.levels)) - {None}) > 1}


def _scale(pad: Pad) -> Scale:
    row = [(number_of(level), level.normal) for level in pad.levels]
    known = [(number, normal) for number, normal in row if number is not None]
    (low, _), (high, _) = min(known), max(known)
    bottom, top = (row[0], row[-1]) if known[0] < known[-1] else (row[-1], row[0])
    span = high - low
    least = low - min(max(span, low - low / REACH), REACH * span)
    most = high + min(max(span, high * REACH - high), REACH * span)
    if low >= 0:  # Under a first level such as "negative", anything down to nothing is in order.
        least = 0 if bottom[0] is None else max(least, 0)
    # Past an abnormal end it only gets worse. Past a normal end there may be a limit that the chart does not show.
    ends = [(end, (far, False)) for end, at, far in ((bottom, low, least), (top, high, most)) if end[0] == at]
    stretches = [
        Stretch(min(one, other), max(one, other), normal)
        for (one, normal), (other, also) in [*pairwise(row), *zip(known, known, strict=True), *ends]
        if one is not None and other is not None and normal == also
    ]
    return Scale(least=least, most=most, thousands_up_to=THOUSANDS_REACH * abs(most), stretches=tuple(stretches))


def check_value(scales: Mapping[str, Scale], pad: str, value: float) -> None:
    if pad not in scales:
        raise LabeltoolError(
            f"{pad} takes no value, since the chart has no numbers for it. In Set-up, name its levels by their numbers."
        )
    if not scales[pad].least <= value <= scales[pad].most:
        raise LabeltoolError(
            f"{pad} {written(value)} is far outside the chart's row. Check its decimal point and its unit."
        )


def contradiction(
    profile: Profile, scales: Mapping[str, Scale], verdict: Verdict | None, values: Mapping[str, float]
) -> str | None:
    """Why the values rule the verdict out, if they do. An abnormal one may be owed to any pad that has no value."""
    sides = {pad: scale.verdict(values.get(pad)) for pad, scale in scales.items()}
    out = {pad: values[pad] for pad, side in sides.items() if side == Verdict.ABNORMAL}
    if verdict == Verdict.NORMAL and out:
        return f"{listed(out)} is outside the normal range, but the label is normal. Correct the value or the label."
    if verdict == Verdict.ABNORMAL and values and all(sides.get(pad.name) == Verdict.NORMAL for pad in profile.pads):
        return f"{listed(values)} is in the normal range, but the label is abnormal. Correct the value or the label."
    return None


def verdict_from(
    profile: Profile, scales: Mapping[str, Scale], levels: Mapping[str, str], values: Mapping[str, float]
) -> Verdict | None:
    """One abnormal pad decides, and normal needs every pad. A pad whose level and value disagree says nothing."""
    sides = []
    for pad in profile.pads:
        said = {scales[pad.name].verdict(values[pad.name])} if pad.name in values else set()
        if level := pad.level(levels.get(pad.name, "")):
            said.add(Verdict.NORMAL if level.normal else Verdict.ABNORMAL)
        sides.append(said - {None})
    if {Verdict.ABNORMAL} in sides:
        return Verdict.ABNORMAL
    return Verdict.NORMAL if sides and all(side == {Verdict.NORMAL} for side in sides) else None


def kept_from(
    earlier: Label | None, profile: Profile, verdict: Verdict | None, values: Mapping[str, float]
) -> dict[str, float]:
    """These values, over those of an earlier label. Reading a photo again does not change what the meter said."""
    both = (earlier.measured if earlier else {}) | dict(values)
    return dict(values) if both and contradiction(profile, scales_of(profile), verdict, both) else both


def written(value: float) -> str:
    return f"{value:.{DIGITS}g}"


def listed(values: Mapping[str, float]) -> str:
    return ", ".join(f"{pad} {written(value)}" for pad, value in values.items())


def describe(label: Label) -> str:
    """A label's levels and values, as `pH 5.5, measured pH 5.62`."""
    levels = [f"{pad} {level}" for pad, level in label.levels.items()]
    return ", ".join([*levels, *(f"measured {pad} {written(value)}" for pad, value in label.measured.items())])
