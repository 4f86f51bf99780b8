"""Let a person drag boxes on a photo, or click points on it."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache, lru_cache
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st
from streamlit.components.v2.types import ComponentRenderer

from labeltool.records import Region
from labeltool.vision.decode import decode, encode_jpeg
from labeltool.vision.swatches import Spot

FILES = Path(__file__).with_name("marker")
LONG_SIDE = 1600
HOW_TO_FIX = "Drag a mark to move it, or a box's corner to resize it. Arrow keys nudge, and Delete removes."


@dataclass(frozen=True)
class Tool:
    """One kind of mark. Each has a button above the photo."""

    id: str
    name: str
    click: bool = False
    """A point, not a box."""
    single: bool = False
    """A new mark replaces the last."""
    dashed: bool = False


def mark_photo(
    photo: bytes,
    tools: Sequence[Tool],
    spots: Sequence[Spot] = (),
    *,
    key: str,
    names: Mapping[str, str] | None = None,
    height: str = "calc(100vh - 200px)",
) -> tuple[Spot, ...]:
    """The marks as they now are. `spots` counts only when this photo first appears under this key.

    With no tools, the photo can only be looked at and zoomed.
    """
    data = {
        "photo": for_screen(photo),
        "tools": [asdict(tool) for tool in tools],
        "marks": [spot.model_dump() for spot in spots],
        "names": dict(names or {}),
        "height": height,
    }
    key = f"{key} {hashlib.sha256(photo).hexdigest()[:12]}"
    marks = _component()(data=data, key=key, on_marks_change=lambda: None).get("marks")
    return tuple(spots if marks is None else map(Spot.model_validate, marks))


def show_picture(address: str, regions: Sequence[Region] = (), *, spare_px: int = 200) -> None:
    """Fit a picture from `for_screen` to the window's height less `spare_px`, with an outline on each region."""
    outlines = "".join(map(_outline, regions))
    fit = f"max-width:100%;max-height:calc(100vh - {spare_px}px)"
    picture = f"<img alt='The photo' src='{escape(address)}' style='{fit}'>"
    st.html(f"<div style='position:relative;width:fit-content;margin:auto;line-height:0'>{picture}{outlines}</div>")


def _outline(region: Region) -> str:
    (left, top), (right, bottom) = np.min(region.corners, axis=0), np.max(region.corners, axis=0)
    place = f"inset:{top:.2%} {1 - right:.2%} {1 - bottom:.2%} {left:.2%}"
    return f"<div style='position:absolute;{place};outline:2px solid #fff;box-shadow:0 0 0 3px #000'></div>"


@lru_cache(maxsize=4)
def for_screen(photo: bytes) -> str:
    """As a data address."""
    return address_of(encode_jpeg(decode(photo, at_least=LONG_SIDE), long_side=LONG_SIDE))


def address_of(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


@cache
def _component() -> ComponentRenderer:
    parts: dict[str, Any] = {part: (FILES / f"marker.{part}").read_text("utf-8") for part in ("html", "css", "js")}
    return st.components.v2.component("marker", **parts)
