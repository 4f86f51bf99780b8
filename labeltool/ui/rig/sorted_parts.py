"""The last parts, and one of them close up with its edges and the model's overlay."""

import base64
from collections.abc import Sequence
from datetime import datetime
from html import escape

import streamlit as st

from labeltool.line_records import Bin, Part
from labeltool.records import Method
from labeltool.store.parts import SortedPart
from labeltool.store.workspace import Workspace
from labeltool.ui.widgets import carrying_on, plain
from labeltool.vision.dimensions import EDGES_KEY
from labeltool.workflow import pictures, predict
from labeltool.workflow.sorting import line, monitoring

BINS = {
    Bin.GOOD: ":green[✓] Good",
    Bin.TOO_LARGE: ":orange[▲] Too large",
    Bin.TOO_SMALL: ":orange[▼] Too small",
    Bin.DEFECT: ":red[✕] Thread defect",
    Bin.REVIEW: ":blue[?] Review",
}
BLIND = "Test specimen"
OPENED = "part to open"
EARLIER, A_ROW, LISTED = 4, 6, 24


def show_latest(workspace: Workspace) -> None:
    if not (latest := line.last_parts(workspace, 1 + EARLIER)):
        _picture([], height_px=400, missing="Start the line, and its parts appear here.")
        return
    picture, words = st.columns([3, 2])
    with picture:
        _picture([monitoring.with_edges(latest[0], 480)], height_px=270)
    with words:
        _describe(workspace, latest[0])
        _opener(latest[0], "Look closer")
    _tiles(workspace, latest[1:], EARLIER, height_px=90)


def browse(workspace: Workspace) -> None:
    with st.container(horizontal=True):
        only = st.pills("Only this bin", list(BINS), format_func=BINS.__getitem__, label_visibility="collapsed")
        st.button("Refresh", icon=":material/refresh:")
    parts = line.last_parts(workspace, LISTED, only)
    for start in range(0, len(parts), A_ROW):
        _tiles(workspace, parts[start : start + A_ROW], A_ROW, height_px=205)
    st.caption(f"The latest {LISTED} at most, newest first." if parts else "There are none yet.")


def open_chosen(workspace: Workspace) -> None:
    """From the page itself: a dialog that a refreshing part of it opened would close at the next refresh."""
    if chosen := st.session_state.pop(OPENED, None):
        st.dialog(f"Part {chosen.part.number}", width="large")(_close_up)(workspace, chosen)


def _tiles(workspace: Workspace, parts: Sequence[SortedPart], columns: int, height_px: int) -> None:
    for column, one in zip(st.columns(columns, gap="xsmall"), parts, strict=False):
        with column, st.container(gap=None):
            _picture([monitoring.with_edges(one, 3 * height_px)], height_px)
            said = BLIND if monitoring.is_blind(workspace, one) else BINS[one.part.bin]
            _opener(one, f":small[{said}  \n:gray[Part {one.part.number}]]", tile=True)


def _opener(one: SortedPart, label: str, *, tile: bool = False) -> None:
    if st.button(label, f"open {one.part.uid}", type="tertiary" if tile else "secondary", width="stretch"):
        st.session_state[OPENED] = one
        st.rerun()


def _picture(layers: Sequence[bytes | None], height_px: int, missing: str = "No picture") -> None:
    """One over the other. They travel inside the page, so the server keeps none of them."""
    fill = "position:absolute;width:100%;height:100%;object-fit:contain"
    addresses = (f"data:image/{_kind(layer)};base64,{base64.b64encode(layer).decode()}" for layer in layers if layer)
    inside = "".join(f"<img alt='The part' src='{escape(address)}' style='{fill}'>" for address in addresses)
    frame = f"position:relative;height:{height_px}px;display:grid;place-items:center;background:#8882;border-radius:6px"
    st.html(f"<div style='{frame};overflow:hidden'>{inside or missing}</div>")


def _kind(picture: bytes) -> str:
    return "png" if picture.startswith(b"\x89PNG") else "jpeg"


def _describe(workspace: Workspace, one: SortedPart) -> None:
    part, blind = one.part, monitoring.is_blind(workspace, one)
    when = datetime.fromisoformat(part.at).astimezone()
    st.markdown(f"**{BLIND if blind else BINS[part.bin]}**  \n:gray[Part {part.number}, {when:%d %b %H:%M:%S}]")
    spans, digits, unit = (part.gauged.mm, 3, "mm") if part.gauged.mm else (part.gauged.px, 1, "px")
    sizes = [f"{name.title()} **{span.value:.{digits}f}** {unit}" for name, span in spans.items()]
    st.markdown("  \n".join(sizes + ([] if blind else _thread(part))))
    if why := "What the model said stays hidden until it is labelled." if blind else part.why:
        st.caption(plain(why))


def _thread(part: Part) -> list[str]:
    return (
        [f"Thread **{part.thread}**, by {plain(predict.short_name(part.readings[0].version))}"] if part.thread else []
    )


def _close_up(workspace: Workspace, one: SortedPart) -> None:
    picture, words = st.columns([5, 2])
    with words:
        _describe(workspace, one)
        views = {None: "Edges"} | {view: f"View {view + 1}" for view in range(len(one.photos))}
        view = st.radio("Show", list(views), format_func=views.__getitem__) if one.photos else None
        if not one.photos:
            st.caption("Its full photos were not kept, so it has no overlay. Only a sample of good parts keep theirs.")
    with picture, carrying_on():
        layers, caption = (
            ([monitoring.with_edges(one, 800)], EDGES_KEY) if view is None else _with_overlay(workspace, one, view)
        )
        _picture(layers, height_px=480)
        st.caption(plain(caption))


def _with_overlay(workspace: Workspace, one: SortedPart, view: int) -> tuple[list[bytes | None], str]:
    sha256, readings = one.photos[view].sha256, one.part.readings
    photo = pictures.for_screen(workspace, sha256, large=False)
    if view < len(readings) and not monitoring.is_blind(workspace, one):
        said = readings[view]
        with carrying_on(), st.spinner("Drawing the overlay"):
            overlay, method = pictures.overlay_layer(workspace, sha256, said.version, Method.GRADCAM_PP)
            return [photo, overlay], f"{said.verdict.title()}. Probability of a defect: {said.score:.0%}. {method}"
    return [photo], "The photo as it was taken."
