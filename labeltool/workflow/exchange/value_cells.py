"""The `NAME value` columns of label tables."""

import re
from collections.abc import Mapping

from labeltool.errors import LabeltoolError
from labeltool.profiles import VALUE_SUFFIX, Profile
from labeltool.records import fold
from labeltool.workflow.exchange.tables import Number, quoted
from labeltool.workflow.levels import decimal_of, numbers_in
from labeltool.workflow.values import Scale, check_value, written


def value_columns(profile: Profile) -> dict[str, str]:
    """Pad names by column. A column that is another pad's own name holds that pad's level."""
    taken = {fold(pad.name) for pad in profile.pads}
    return {column: pad.name for pad in profile.pads if fold(column := pad.name + VALUE_SUFFIX) not in taken}


def read_value(scales: Mapping[str, Scale], pad: str, text: str) -> float:
    exact = decimal_of(text) if isinstance(text, Number) else None
    numbers = [exact] if exact is not None else scales[pad].meanings(text) if pad in scales else [0]
    if len(numbers) > 1:
        one, other = map(written, numbers[:2])
        raise LabeltoolError(
            f"its {pad} value {quoted(text)} could be {one} or {other}. Write {csv_cell(numbers[0])} or {other}."
        )
    if not numbers:
        is_date = re.fullmatch(r"\d{4}-\d\d-\d\d.*", text)
        advice = "The spreadsheet took it for a date: type it again." if is_date else "Write only the number, as 5.62."
        raise LabeltoolError(f"its {pad} value {quoted(text)} is not a number. {advice}")
    check_value(scales, pad, numbers[0])
    return float(written(numbers[0]))


def csv_cell(value: float) -> float | str:
    """With a fourth decimal where three could be taken for thousands."""
    return f"{value}0" if len(numbers_in(str(value))) > 1 else value
