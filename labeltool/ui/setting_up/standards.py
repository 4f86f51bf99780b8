"""Photograph strips at known levels, to build or correct each pad's row."""

from html import escape
from typing import Literal

import streamlit as st

from labeltool.errors import LabeltoolError
from labeltool.store.workspace import Workspace
from labeltool.ui.hardware import ask_for_photos, show_small_camera
from labeltool.ui.marking import address_of
from labeltool.ui.setting_up.fields import PANEL_PX, ask_normal, ask_text
from labeltool.ui.swatches import block
from labeltool.ui.widgets import plain, progress_bar
from labeltool.workflow import drafting, standards
from labeltool.workflow.draft import BLANK, Draft, Standard
from labeltool.workflow.exchange.import_report import counted
from labeltool.workflow.exchange.sources import Source
from labeltool.workflow.outcome import Outcome

WAITING, REFUSED = "waiting standards", "refused standards"
REFUSALS_SHOWN = 10
FIELD_PX = 82


def give_standards(workspace: Workspace, draft: Draft) -> Draft:
    has_rows = all(Outcome(workspace, draft).printed.values())
    left, right = st.columns([5, 2])
    with right, st.container(height=PANEL_PX, border=False):
        _explain(draft, has_rows=has_rows)
        _take_photos(workspace, draft)
        _offer_to_remove(workspace, draft)
        show_small_camera(workspace)
    with left, st.container(height=PANEL_PX, border=False):
        with st.container(horizontal=True, gap="xsmall"):
            outcome = Outcome(workspace, draft)
            for number, standard in enumerate(draft.standards, 1):
                draft = _card(outcome, draft, standard, number)
        return _show_rows(Outcome(workspace, draft))


def _explain(draft: Draft, *, has_rows: bool) -> None:
    st.markdown(
        "**Photograph strips at known levels**, such as buffers or controls, and type the level under each. "
        + (
            "Their wet colours take the place of the printed ones. You can skip this step."
            if has_rows
            else "Include levels outside the normal range. Then tick the normal ones, below the photos."
        )
    )
    has_blank = any(spot.tool == BLANK for spot in draft.boxes)
    st.caption(
        "Several photos of one level are combined."
        + " Leave a pad empty if you do not know its level." * (len(draft.pads) > 1)
        + " Use colourless liquids: a sample's own colour is learned from labels." * has_blank
    )


def _take_photos(workspace: Workspace, draft: Draft) -> None:
    """A click stops the page's run, so the photos wait in the session until each has been looked at."""
    waiting, refused = (st.session_state.setdefault(f"{draft.uid} {name}", []) for name in (WAITING, REFUSED))
    if sources := ask_for_photos(workspace, key="standards"):
        waiting += sorted(sources, key=lambda source: source.name)
        refused.clear()
    if waiting:
        _add(workspace, draft, waiting, refused)
        st.rerun()
    for refusal in refused[:REFUSALS_SHOWN]:
        st.error(plain(refusal), icon=":material/error:")
    if more := len(refused[REFUSALS_SHOWN:]):
        st.caption(f"And {more:,} more.")


def _add(workspace: Workspace, draft: Draft, waiting: list[Source], refused: list[str]) -> None:
    total = len(waiting)
    with progress_bar() as progress:
        while waiting:
            progress(1 - len(waiting) / total, f"Looking at {waiting[0].name}")
            source = waiting.pop(0)
            try:
                draft, _ = standards.add(Outcome(workspace, draft), source.read(), source.name)
            except LabeltoolError as error:
                refused.append(f"{source.name} is not used. {error}")
            drafting.keep(workspace, draft)


def _offer_to_remove(workspace: Workspace, draft: Draft) -> None:
    """It is not on the cards, where it would take the Tab between two levels."""
    titles = {one.photo: f"{number}\\. {plain(one.title)}" for number, one in enumerate(draft.standards, 1)}
    if titles and (
        photo := st.menu_button(
            "Remove a photo", list(titles), icon=":material/delete:", format_func=titles.__getitem__
        )
    ):
        drafting.change(workspace, lambda now: standards.remove(now, photo))
        st.rerun()


def _card(outcome: Outcome, draft: Draft, standard: Standard, number: int) -> Draft:
    seen, workspace = outcome.look_at(standard), outcome.workspace
    width: int | Literal["stretch"] = (
        "stretch" if len(draft.pads) > 3 or seen.problem else (FIELD_PX + 8) * len(draft.pads) + 34
    )
    with st.container(border=True, width=width, gap="xxsmall"):
        st.html(_heading(f"{number}. {standard.title}", seen.close_up))
        if seen.problem:
            st.error(f"Not used, with the boxes as they now are. {plain(seen.problem)}", icon=":material/error:")
        with st.container(horizontal=True, gap="xsmall"):
            for pad, colour in zip(draft.pads, seen.pads, strict=False):
                with st.container(width=FIELD_PX, gap="xxsmall"):
                    st.html(_small(draft.pads[pad]) + block(colour))
                    draft = _ask_level(workspace, draft, standard, pad, f"{draft.pads[pad]} of standard {number}")
                    if _is_new(outcome, pad, standard.levels.get(pad)):
                        st.caption(":orange[Not in the row: adds a level]")
    return draft


def _ask_level(workspace: Workspace, draft: Draft, standard: Standard, pad: str, label: str) -> Draft:
    def say(now: Draft, text: str) -> Draft:
        return standards.say_level(Outcome(workspace, now), standard.photo, pad, text) if pad in now.pads else now

    name = draft.name_of(standard.levels.get(pad, ""))
    typed = ask_text(workspace, label, name, say, key=f"{draft.uid} {standard.photo} {pad}", hint="Level")
    return draft if typed == name else say(draft, typed)


def _show_rows(outcome: Outcome) -> Draft:
    draft = outcome.draft
    if not any(outcome.rows.values()):
        st.caption("Type each photo's level. Tab moves on." if draft.standards else "The photos will appear here.")
        return draft
    for doubt in standards.doubts(outcome):
        st.warning(plain(doubt), icon=":material/warning:")
    st.markdown("**Tick the normal levels.** A pad is read as the level that it is nearest to.")
    for pad, row in outcome.rows.items():
        with st.container(horizontal=True, gap="xsmall"):
            st.markdown(f"**{plain(draft.pads[pad])}**", width=FIELD_PX + 20)
            for level, colour in row.items():
                with st.container(width=FIELD_PX, gap="xxsmall"):
                    st.html(block(colour) + _small(_origin(outcome, pad, level)))
                    draft = ask_normal(outcome.workspace, draft, level, plain(draft.name_of(level) or "No name"))
    return draft


def _origin(outcome: Outcome, pad: str, level: str) -> str:
    if photos := outcome.wet[pad].get(level):
        return "New: " * _is_new(outcome, pad, level) + counted(len(photos), "photo")
    return "From the chart" if outcome.chart and outcome.draft.clicks.of(pad) else "As saved"


def _is_new(outcome: Outcome, pad: str, level: str | None) -> bool:
    """Beside a row that is there already, it may be a slip of the keys."""
    return bool(outcome.printed[pad]) and level in outcome.rows[pad].keys() - outcome.printed[pad].keys()


def _heading(title: str, close_up: bytes) -> str:
    picture = f"<img alt='' src='{address_of(close_up)}' style='height:72px;max-width:100%;object-fit:contain'>"
    return _small(title) + picture * bool(close_up)


def _small(text: str) -> str:
    style = "font-size:12px;overflow:hidden;text-overflow:ellipsis;white-space:nowrap"
    return f"<div title='{escape(text)}' style='{style}'>{escape(text)}</div>"
