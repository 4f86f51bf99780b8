"""The steps from a photo of a cartridge to its profile. Each draws itself and returns the draft as it then is."""

from collections.abc import Callable

import streamlit as st

from labeltool.store.workspace import Workspace
from labeltool.ui.hardware import ask_for_photo, show_camera, show_small_camera
from labeltool.ui.marking import HOW_TO_FIX, Tool, for_screen, mark_photo, show_picture
from labeltool.ui.setting_up import levels, onwards, saving, standards, trying
from labeltool.ui.setting_up.fields import HEIGHT, PANEL_PX, ask_name
from labeltool.ui.swatches import HOW_TO_PHOTOGRAPH, explain_light, pick_swatches, strip
from labeltool.ui.widgets import carrying_on, plain
from labeltool.vision.swatches import PATCH
from labeltool.workflow import drafting, local_rig, set_up
from labeltool.workflow.draft import BLANK, PAD, Draft
from labeltool.workflow.outcome import Outcome

BOXES = (Tool(PAD, "Pads"), Tool(PATCH, "Constant patches", dashed=True), Tool(BLANK, "Blank", single=True))


def guide(workspace: Workspace) -> None:
    """A step is drawn once more before it is left, so that its last edit is never lost."""
    if onwards.lead_on(workspace):
        return
    before = draft = drafting.current(workspace)
    bar = st.container(horizontal=True, vertical_alignment="center")
    with bar:
        wanted = _navigate(workspace, draft)
    with carrying_on():
        draft = list(STEPS.values())[draft.step](workspace, draft)
    if (draft := draft.but(step=wanted)) != before:
        drafting.keep(workspace, draft)
    if any(getattr(draft, drawn) != getattr(before, drawn) for drawn in ("step", "reference", "chart", "pads")):
        st.rerun()
    with bar:
        _offer_to_drop(workspace, draft)


def _navigate(workspace: Workspace, draft: Draft) -> int:
    titles, key = [f"{number}\\. {title}" for number, title in enumerate(STEPS, 1)], f"{draft.uid} step {draft.step}"
    chosen = st.segmented_control(
        "Step", titles, default=titles[draft.step], required=True, key=key, label_visibility="collapsed"
    )
    if draft.step + 1 < len(titles) and st.button("Next", type="primary", icon=":material/arrow_forward:"):
        no_levels = list(STEPS)[draft.step] == "Chart" and not (draft.chart or workspace.profile.has_chart)
        return list(STEPS).index("Standards") if no_levels else draft.step + 1
    return titles.index(chosen)


def _offer_to_drop(workspace: Workspace, draft: Draft) -> None:
    if drafting.has_changes(workspace, draft):
        st.space("stretch")
        st.badge("Not saved yet", icon=":material/edit:", color="orange")
        with st.popover("Start again"):
            st.markdown("This drops everything that is not saved. The profile stays as it is.")
            st.button("Drop my changes", on_click=drafting.discard, args=[workspace])


def _photo(workspace: Workspace, draft: Draft) -> Draft:
    left, right = st.columns([5, 2])
    with right:
        st.markdown(
            "**Photograph one cartridge** or strip on the rig, or choose one of your photos: sharp, evenly lit, with "
            "no glare, and with its print or holder in view. Every later photo is lined up with this one."
        )
        st.caption("If your strips have a wetted area with no reagent, choose a photo that shows it.")
        if draft.reference:
            _judge_reference(workspace, Outcome(workspace, draft).reference)
        elif not local_rig.has_camera(workspace):
            st.caption("To use the rig, choose its camera under *Camera and port*.")
        photo = ask_for_photo(workspace, key="reference")
    if draft.reference:
        with left:
            show_picture(for_screen(Outcome(workspace, draft).reference))
        with right:
            show_small_camera(workspace)
    else:
        with left:
            show_camera(workspace)
    return draft.but(reference=drafting.keep_photo(workspace, photo)) if photo else draft


def _judge_reference(workspace: Workspace, photo: bytes) -> None:
    if photo == workspace.reference:
        st.caption("✓ This is the saved photo. A new one needs the chart's swatches clicked again.")
    elif problem := set_up.reference_problem(photo):
        st.warning(plain(problem), icon=":material/warning:")
    else:
        st.caption("✓ Go on with Next, or replace this photo.")


def _pads(workspace: Workspace, draft: Draft) -> Draft:
    left, right = st.columns([5, 2])
    with left:
        photo = Outcome(workspace, draft).reference
        boxes = mark_photo(photo, BOXES, draft.boxes, key=f"{draft.uid} boxes", names=draft.pads, height=HEIGHT)
    draft = draft.but(boxes=boxes)
    with right, st.container(height=PANEL_PX, border=False, gap="xsmall"):
        st.markdown(
            "**Drag a box on each pad**, just inside its edges, and name it. Then choose *Constant patches* and box "
            "printed areas whose colour never changes. One white area works, and many colours work far better."
        )
        st.markdown(
            "If the strip has a **wetted area with no reagent**, choose *Blank* and box it. It shows the sample's own "
            "colour, so that a dark or tinted sample is not taken for a reaction."
        )
        st.caption(HOW_TO_FIX)
        names = {pad: ask_name(workspace, draft, pad, f"Pad {number}") for number, pad in enumerate(draft.pads, 1)}
    return draft.but(names=draft.names | names)


def _chart(workspace: Workspace, draft: Draft) -> Draft:
    outcome = Outcome(workspace, draft)
    outcome.require_pads()
    left, right = st.columns([5, 2])
    if outcome.chart is None:
        with left:
            show_camera(workspace)
        with right, st.container(height=PANEL_PX, border=False):
            return _ask_for_chart(workspace, draft)
    with left:
        key = f"{draft.uid} swatches"
        clicks = pick_swatches(outcome.chart, draft.pads, draft.clicks, key=key, height=HEIGHT)
    with right, st.container(height=PANEL_PX, border=False):
        st.markdown(
            "Choose each pad above the photo, and **click its swatches** in the chart's order.", help=HOW_TO_FIX
        )
        draft = draft.but(clicks=explain_light(outcome.chart, clicks, key=key))
        _show_rows(workspace, draft)
        return draft.but(chart=None) if st.button("Use another photo") else draft


def _ask_for_chart(workspace: Workspace, draft: Draft) -> Draft:
    st.markdown(f"**Photograph the chart.** {HOW_TO_PHOTOGRAPH}")
    same = st.button("The chart is in the cartridge's photo")
    photo = Outcome(workspace, draft).reference if same else ask_for_photo(workspace, key="chart")
    if workspace.profile.has_chart:
        st.caption("Skip this step to keep these colours.")
        _show_rows(workspace, draft)
    else:
        st.markdown("**No printed chart?** Press Next, and photograph strips at known levels instead.")
    return draft.with_chart(drafting.keep_photo(workspace, photo)) if photo else draft


def _show_rows(workspace: Workspace, draft: Draft) -> None:
    with carrying_on():
        rows = Outcome(workspace, draft).printed
        st.html("".join(strip(name, list(rows[pad].values())) for pad, name in draft.pads.items()))


STEPS: dict[str, Callable[[Workspace, Draft], Draft]] = {
    "Photo": _photo,
    "Pads": _pads,
    "Chart": _chart,
    "Levels": levels.name_levels,
    "Standards": standards.give_standards,
    "Try": trying.try_photos,
    "Save": saving.save_step,
}
