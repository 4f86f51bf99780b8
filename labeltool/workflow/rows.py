"""Work the colours of standards into a pad's row. A row is colours, as `#rrggbb`, by level id in chart order."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from labeltool.profiles import rgb_of
from labeltool.records import fold
from labeltool.vision.colour import to_lab
from labeltool.workflow.levels import decimal_of

Row = dict[str, str]


def number_in(text: str) -> float | None:
    """The number that a name or a typed value spells, with a decimal point or comma."""
    return decimal_of(fold(text).replace("\N{MINUS SIGN}", "-"))


def level_named(text: str, names: Mapping[str, str]) -> str | None:
    """The id of the level with this name or else, so that 5 finds 5.0, with this number for a name."""
    number = number_in(text)
    by_name = [level for level, name in names.items() if fold(name) == fold(text)]
    by_number = [level for level, name in names.items() if number is not None and number_in(name) == number]
    return next(iter(by_name or by_number), None)


def combined(colours: Sequence[str]) -> str:
    """The median of each channel, so that one stray photo among three does no harm."""
    return "#" + np.median([rgb_of(colour) for colour in colours], axis=0).round().astype(np.uint8).tobytes().hex()


def apart(one: str, other: str) -> float:
    """The distance between two colours in CIELAB."""
    first, second = to_lab(np.array([rgb_of(one), rgb_of(other)], float))
    return float(np.linalg.norm(first - second))


def corrected(row: Row, wet: Row, number_of: Callable[[str], float | None]) -> Row:
    """The row with the `wet` colours in place of its own. Its levels keep their order, and new ones join them.

    A new level goes by its number, or else by its colour. With no row to fit a colour into, they go in the order given.
    """
    colours, order = row | wet, list(row)
    numbers = {level: number for level in colours if (number := number_of(level)) is not None}
    new = [level for level in wet if level not in row]
    for level in sorted((level for level in new if level in numbers), key=numbers.__getitem__):
        order.insert(_best_place(level, order, _places_by_number(level, order, numbers), colours), level)
    has_scale = len(order) > 1
    for level in (level for level in new if level not in numbers):
        order.insert(_best_place(level, order, range(len(order) + 1), colours) if has_scale else len(order), level)
    return {level: colours[level] for level in order}


def runs_one_way(numbers: Iterable[float | None]) -> bool:
    """Whether those that are given only rise, or only fall."""
    steps = [after - before for before, after in pairwise(number for number in numbers if number is not None)]
    return all(step > 0 for step in steps) or all(step < 0 for step in steps)


def _places_by_number(level: str, order: Sequence[str], numbers: Mapping[str, float]) -> range:
    """There are several where levels with no number, such as "trace", lie between its neighbours."""
    known = [(at, numbers[other]) for at, other in enumerate(order) if other in numbers]
    way = -1 if known and known[0][1] > known[-1][1] else 1
    first = max((at + 1 for at, number in known if way * number <= way * numbers[level]), default=0)
    return range(first, min((at for at, _ in known if at >= first), default=len(order)) + 1)


def _best_place(level: str, order: Sequence[str], places: range, colours: Row) -> int:
    """Where it lengthens the row's path through colour least. Of equals, the last."""

    def detour(place: int) -> float:
        beside = [colours[other] for other in order[max(place - 1, 0) : place + 1]]
        return sum(apart(colours[level], colour) for colour in beside) - sum(apart(*pair) for pair in pairwise(beside))

    return min(reversed(places), key=detour)
