"""Mount the deck: the part of Capture, Label and Review that runs in the browser."""

from functools import cache
from pathlib import Path
from typing import Any, Literal

import streamlit as st
from streamlit.components.v2.types import ComponentRenderer

from labeltool.store.workspace import Workspace
from labeltool.vision.overlay import TOWARDS_ABNORMAL, TOWARDS_NORMAL
from labeltool.workflow.values import scales_of

FILES = Path(__file__).with_name("deck")


def show_deck(workspace: Workspace, mode: Literal["capture", "grid", "label", "review"], **query: Any) -> None:
    """`query` goes with each request for cards. A new query deals a new deck."""
    scales = {pad: scale.model_dump(mode="json") for pad, scale in scales_of(workspace.profile).items()}
    data = {
        "mode": mode,
        "query": query,
        "workspace": workspace.uid,
        "person": workspace.actor.name,
        "kind": workspace.profile.kind,
        "pads": [pad.model_dump() | {"scale": scales.get(pad.name)} for pad in workspace.profile.pads],
        "legend": {"abnormal": TOWARDS_ABNORMAL, "normal": TOWARDS_NORMAL},
    }
    _component()(data=data, key=f"deck {mode} {query}")


@cache
def _component() -> ComponentRenderer:
    parts: dict[str, Any] = {
        part: "".join(path.read_text("utf-8") for path in sorted(FILES.glob(pattern)))
        for part, pattern in {"js": "loader.js", "html": "deck.html", "css": "*.css"}.items()
    }
    return st.components.v2.component("deck", **parts)
