"""Click the swatches in a photo of the maker's chart."""

from collections.abc import Mapping, Sequence
from html import escape

import streamlit as st

from labeltool.profiles import Pad
from labeltool.records import LotChart
from labeltool.store.workspace import Workspace
from labeltool.ui.hardware import ask_for_photo, show_camera
from labeltool.ui.marking import HOW_TO_FIX, Tool, mark_photo
from labeltool.ui.widgets import carrying_on, plain
from labeltool.vision.swatches import PATCH, ChartPhoto, Clicks, chart_photo, out_of_order

HOW_TO_PHOTOGRAPH = (
    "Lay the maker's colour chart on the rig, flat and with no glare. Keep the cartridge beside it, "
    "or at least one of its constant patches in view, so that the light can be allowed for."
)


def pick_swatches(chart: ChartPhoto, rows: Mapping[str, str], clicks: Clicks, *, key: str, height: str) -> Clicks:
    """`rows` are the pads' names, by the id that their clicks are to carry."""
    tools = [Tool(row, name, click=True) for row, name in rows.items()]
    if chart.needs_patch:
        tools.insert(0, Tool(PATCH, "Constant patch", click=True, single=True))
    return clicks.model_copy(update={"spots": mark_photo(chart.photo, tools, clicks.spots, key=key, height=height)})


def explain_light(chart: ChartPhoto, clicks: Clicks, *, key: str) -> Clicks:
    """Say how the light is allowed for. If that needs a click on a patch, ask which patch it is."""
    if chart.patches_found:
        st.caption(f"✓ The cartridge is in view, so {chart.patches_found} of its constant patches correct the light.")
    if not chart.needs_patch:
        return clicks
    numbers = [str(number) for number in range(1, len(chart.patch_colours) + 1)]
    which = st.selectbox(
        "The cartridge is not in view. Click its whitest constant patch in view, and say which it is",
        range(len(numbers)),
        min(clicks.which_patch, len(numbers) - 1),
        format_func=lambda index: f"Patch {numbers[index]}",
        key=f"{key} patch",
    )
    st.html(strip("Patches", chart.patch_colours, numbers))
    return clicks.model_copy(update={"which_patch": which})


def strip(title: str, colours: Sequence[str], names: Sequence[str] = ()) -> str:
    """The HTML of one row of a chart."""
    cells = "".join(
        f"<div style='width:34px;font-size:11px;text-align:center;overflow:hidden'>{block(colour)}{escape(name)}</div>"
        for colour, name in zip(colours, [*names, *[""] * len(colours)], strict=False)
    )
    heading = f"<b style='width:90px;overflow:hidden;text-overflow:ellipsis;white-space:nowrap'>{escape(title)}</b>"
    return f"<div style='display:flex;flex-wrap:wrap;gap:3px;margin-bottom:4px'>{heading}{cells or 'None yet'}</div>"


def block(colour: str) -> str:
    return f"<div style='height:22px;border:1px solid #767676;border-radius:4px;background:{colour}'></div>"


def photograph_lot_chart(workspace: Workspace, *, key: str) -> LotChart | None:
    """A lot's own swatches in the reference photo's light, once each of the profile's levels has been clicked."""
    profile, photo = workspace.profile, st.session_state.get(f"{key} photo")
    if photo is None:
        _ask_for_chart(workspace, key)
        return None
    chart = chart_photo(photo, workspace.reference or photo, tuple(pad.box for pad in profile.pads), profile.patches)
    left, right = st.columns([5, 2])
    with left:
        rows = {f"pad {pad.name}": pad.name for pad in profile.pads}
        clicks = pick_swatches(chart, rows, st.session_state[f"{key} clicks"], key=key, height="calc(100vh - 290px)")
    with right:
        st.markdown("Choose each pad above the photo, and click its swatches in this order.", help=HOW_TO_FIX)
        clicks = st.session_state[f"{key} clicks"] = explain_light(chart, clicks, key=key)
        st.button("Use another photo", key=f"{key} again", on_click=lambda: st.session_state.pop(f"{key} photo", None))
        with carrying_on():
            return _compare(profile.pads, {name: tuple(chart.colours(clicks, row)) for row, name in rows.items()})
    return None


def _ask_for_chart(workspace: Workspace, key: str) -> None:
    left, right = st.columns([5, 2])
    with left:
        show_camera(workspace)
    with right:
        st.markdown(HOW_TO_PHOTOGRAPH)
        if photo := ask_for_photo(workspace, key=key):
            st.session_state[f"{key} photo"], st.session_state[f"{key} clicks"] = photo, Clicks()
            st.rerun()


def _compare(pads: Sequence[Pad], own: LotChart) -> LotChart | None:
    usual = {pad.name: [level.colour for level in pad.levels] for pad in pads}
    whole = [name for name, row in usual.items() if len(own[name]) == len(row)]
    if muddled := [name for name in whole if out_of_order(usual[name], own[name])]:
        st.error(f"The swatches of {plain(muddled[0])} are not in the usual order. Delete them and click again.")
    with st.container(height=340, border=False, gap="xsmall"):
        for pad in pads:
            printed = strip(pad.name, usual[pad.name], [level.name for level in pad.levels])
            st.html(printed + strip(f"{len(own[pad.name])} of {len(pad.levels)}", own[pad.name]))
    return own if len(whole) == len(pads) and not muddled else None
