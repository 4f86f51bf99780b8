"""Values in time order between level lines."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import altair as alt

BLUE, RED, GREY = "#1f83c4", "#e5372c", "#8b9098"
_STROKES = {"limit": (RED, [1, 0], 2), "control": (GREY, [5, 4], 1), "centre": (GREY, [1, 3], 1)}


@dataclass(frozen=True)
class Line:
    value: float
    label: str
    kind: Literal["limit", "control", "centre"]


def control_chart(
    points: Sequence[dict[str, Any]], lines: Sequence[Line], *, x_title: str | None, y_title: str | None, height: int
) -> alt.LayerChart:
    """A point has a whole `x`, a `value`, a `note` for its tooltip, and is `flagged` or not. Flagged is a cross."""
    y = alt.Y("value:Q", title=y_title, scale=alt.Scale(zero=False, nice=False, padding=10), axis=alt.Axis(grid=False))
    x = alt.X("x:Q", title=x_title, scale=alt.Scale(zero=False, nice=False), axis=alt.Axis(tickMinStep=1, grid=False))
    series = alt.Chart(alt.InlineData(list(points))).encode(x, y)
    marks = series.mark_point(filled=True, opacity=1, angle=45).encode(
        shape=alt.when("datum.flagged").then(alt.value("cross")).otherwise(alt.value("circle")),
        color=alt.when("datum.flagged").then(alt.value(RED)).otherwise(alt.value(BLUE)),
        size=alt.when("datum.flagged").then(alt.value(80)).otherwise(alt.value(18)),
        tooltip="note:N",
    )
    levels = [_level(line, y) for line in lines]
    return alt.LayerChart(
        layer=[*levels, series.mark_line(color=BLUE, strokeWidth=1, opacity=0.4), marks], height=height
    )


def _level(line: Line, y: alt.Y) -> alt.LayerChart:
    colour, dashes, width = _STROKES[line.kind]
    level = alt.Chart(alt.InlineData([asdict(line)])).encode(y)
    label = level.mark_text(x="width", dx=6, align="left", color=colour).encode(text="label:N")
    return level.mark_rule(color=colour, strokeDash=dashes, strokeWidth=width) + label
