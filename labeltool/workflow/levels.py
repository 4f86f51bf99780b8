"""What a person's pad levels mean."""

import math
import re
from collections.abc import Mapping

from labeltool.profiles import Level, Pad, Profile
from labeltool.records import Verdict, fold


def verdict_from_levels(profile: Profile, levels: Mapping[str, str]) -> Verdict | None:
    """One abnormal level decides. Normal needs every pad to be set, so a partial reading gives None."""
    chosen = [pad.level(levels.get(pad.name, "")) for pad in profile.pads]
    if any(level and not level.normal for level in chosen):
        return Verdict.ABNORMAL
    return Verdict.NORMAL if chosen and all(chosen) else None


def levels_matching(pad: Pad, text: str) -> list[Level]:
    """The levels that typed text could mean: by name or else, as spreadsheets respell numbers, by number."""
    named = [level for level in pad.levels if fold(level.name) == fold(text)]
    numbers = numbers_in(fold(text))
    return named or [level for level in pad.levels if numbers & {level.value, *numbers_in(level.name)}]


def decimal_of(text: str) -> float | None:
    """The number that it spells with a decimal point or comma."""
    is_number = re.fullmatch(r"-?(\d+|\d*[.,]\d+)([eE][+-]?\d+)?", text)
    return number if is_number and math.isfinite(number := float(text.replace(",", "."))) else None


def numbers_in(text: str) -> set[float]:
    """Every number that the text could be: "1,005" is 1.005 in one country and 1005 in another."""
    numbers = set() if (decimal := decimal_of(text)) is None else {decimal}
    if re.fullmatch(r"[1-9]\d{0,2}([.,\s]\d{3})+", text):
        numbers.add(float(re.sub(r"\D", "", text)))
    if grouped := re.fullmatch(r"([1-9]\d{0,2}(?:([.,\s])\d{3})+)(?!\2)[.,](\d+)", text):
        numbers.add(float(f"{re.sub(r'[^0-9]', '', grouped[1])}.{grouped[3]}"))
    return numbers
