"""Values in time order between level lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import streamlit as st

_BLUE, _RED, _ORANGE, _GREY = "#1f83c4", "#e5372c", "#e69f00", "#8b9098"
_LEVELS = {"limit": (_RED, [1, 0], 2), "control": (_GREY, [5, 4], 1), "centre": (_GREY, [1, 3], 1)}
_COLUMNS = ("kind", "x", "value", "note", "trend")
_MARGIN_PX = 52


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
    y_axis: bool = True,
) -> None:
    """A point has a whole `x`, a `value`, a `note` for its tooltip and maybe a `trend`. A `flagged` one is a cross.

    All that varies goes in the data. The browser then updates the chart in place, where a new spec would blank it.
    """
    rows = [{**point, "kind": "flagged" if point["flagged"] else "plain"} for point in points]
    rows += [{"kind": line.kind, "value": line.value, "note": line.label} for line in lines]
    scale = {"zero": False, "nice": False, "padding": 7}
    x_axis = {"grid": False, "tickMinStep": 1, "format": "d"}
    x = {"field": "x", "type": "quantitative", "title": x_title, "scale": scale, "axis": x_axis}
    y = {"field": "value", "type": "quantitative", "title": y_title, "scale": scale}
    spec = {
        "encoding": {"y": y | {"axis": {"grid": False, "labels": y_axis, "tickCount": 4}}},
        "layer": [*_level_layers(), *_point_layers(x)],
        "padding": {"right": _MARGIN_PX, "top": 2, "bottom": 0, "left": 0},
    }
    st.vega_lite_chart({name: [row.get(name) for row in rows] for name in _COLUMNS}, spec, height=height)


def _layer(kinds: Sequence[str], mark: dict[str, Any], **encoding: Any) -> dict[str, Any]:
    return {"transform": [{"filter": {"field": "kind", "oneOf": list(kinds)}}], "mark": mark, "encoding": encoding}


def _level_layers() -> list[dict[str, Any]]:
    layers = []
    for kind, (colour, dashes, width) in _LEVELS.items():
        rule = {"type": "rule", "color": colour, "strokeDash": dashes, "strokeWidth": width}
        label = {"type": "text", "color": colour, "x": "width", "dx": 5, "align": "left"}
        layers += [_layer([kind], rule), _layer([kind], label, text={"field": "note"})]
    return layers


def _point_layers(x: dict[str, Any]) -> list[dict[str, Any]]:
    dot, note, both = {"type": "point", "filled": True, "opacity": 1}, {"field": "note"}, ("plain", "flagged")
    return [
        _layer(both, {"type": "line", "color": _BLUE, "strokeWidth": 1, "opacity": 0.35}, x=x),
        _layer(["plain"], dot | {"color": _BLUE, "size": 18}, x=x, tooltip=note),
        _layer(["flagged"], dot | {"color": _RED, "size": 80, "shape": "cross", "angle": 45}, x=x, tooltip=note),
        _layer(both, {"type": "line", "color": _ORANGE}, x=x, y={"field": "trend", "type": "quantitative"}),
    ]
