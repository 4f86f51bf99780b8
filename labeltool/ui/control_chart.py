"""Values in time order between level lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import streamlit as st

_BLUE, _RED, _ORANGE, _GREY = "#1f83c4", "#e5372c", "#e69f00", "#8b9098"
_LEVELS = {"limit": (_RED, [1, 0], 2), "control": (_GREY, [5, 4], 1), "centre": (_GREY, [1, 3], 1)}
_COLUMNS = ("kind", "x", "value", "note", "trend")
_LABELS_PX, _TEXT_PX = 52, 20


@dataclass(frozen=True)
class Line:
    value: float
    label: str
    kind: Literal["limit", "control", "centre"]


def show_control_chart(
    points: Sequence[dict[str, Any]],
    lines: Sequence[Line],
    *,
    height: int,
    x_title: str | None = None,
    y_title: str | None = None,
    x_axis: bool = True,
    y_axis: bool = True,
    span: Sequence[int] = (),
) -> None:
    """A point has a whole `x`, a `value`, a `note` for its tooltip and maybe a `trend`. A `flagged` one is a cross.

    The chart also takes in each x of `span`, so that several can share one axis.
    All that varies goes in the data. The browser then updates the chart in place, where a new spec would blank it.
    """
    rows = [{**point, "kind": "flagged" if point["flagged"] else "plain"} for point in points]
    rows += [{"kind": line.kind, "value": line.value, "note": line.label} for line in lines]
    rows += [{"kind": "span", "x": x} for x in span]
    x = _channel("x", x_title, labels=x_axis, tickMinStep=1, format="d", labelPadding=4, titlePadding=4)
    y = _channel("value", y_title, labels=y_axis, tickCount=4)
    left, bottom = 2 + _LABELS_PX * y_axis + _TEXT_PX * bool(y_title), 4 + _TEXT_PX * (x_axis + bool(x_title))
    spec = {
        "layer": [*_level_layers(y), *_point_layers(x, y)],
        "autosize": {"type": "none", "contains": "padding"},
        "padding": {"left": left, "right": _LABELS_PX, "top": 2, "bottom": bottom},
    }
    st.vega_lite_chart({name: [row.get(name) for row in rows] for name in _COLUMNS}, spec, height=height)


def _channel(field: str, title: str | None, **axis: Any) -> dict[str, Any]:
    scale = {"zero": False, "nice": False, "padding": 7}
    return {"field": field, "type": "quantitative", "title": title, "scale": scale, "axis": {"grid": False, **axis}}


def _layer(kinds: Sequence[str], mark: dict[str, Any], **encoding: Any) -> dict[str, Any]:
    return {"transform": [{"filter": {"field": "kind", "oneOf": list(kinds)}}], "mark": mark, "encoding": encoding}


def _level_layers(y: dict[str, Any]) -> list[dict[str, Any]]:
    layers = []
    for kind, (colour, dashes, width) in _LEVELS.items():
        rule = {"type": "rule", "color": colour, "strokeDash": dashes, "strokeWidth": width}
        label = {"type": "text", "color": colour, "x": "width", "dx": 5, "align": "left"}
        layers += [_layer([kind], rule, y=y), _layer([kind], label, y=y, text={"field": "note"})]
    return layers


def _point_layers(x: dict[str, Any], y: dict[str, Any]) -> list[dict[str, Any]]:
    dot, note, both = {"type": "point", "filled": True, "opacity": 1}, {"field": "note"}, ("plain", "flagged")
    return [
        _layer(both, {"type": "line", "color": _BLUE, "strokeWidth": 1, "opacity": 0.35}, x=x, y=y),
        _layer(["plain"], dot | {"color": _BLUE, "size": 18}, x=x, y=y, tooltip=note),
        _layer(["flagged"], dot | {"color": _RED, "size": 80, "shape": "cross", "angle": 45}, x=x, y=y, tooltip=note),
        _layer(both, {"type": "line", "color": _ORANGE}, x=x, y=y | {"field": "trend"}),
        _layer(["span"], {"type": "point", "opacity": 0}, x=x),
    ]
