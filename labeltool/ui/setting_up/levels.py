"""Name each pad's levels beside the chart's photo, tick the normal ones, and give their values."""

import streamlit as st

from labeltool.store.workspace import Workspace
from labeltool.ui.marking import mark_photo
from labeltool.ui.setting_up.fields import HEIGHT, PANEL_PX, ask_name, ask_normal, ask_text, change
from labeltool.ui.swatches import block
from labeltool.ui.widgets import plain
from labeltool.workflow.draft import Draft
from labeltool.workflow.outcome import Outcome
from labeltool.workflow.rows import runs_one_way
from labeltool.workflow.values import written

ABOUT_VALUES = (
    "A value is the number that a meter or an analyser would give at that level. With values, the model can learn from "
    "such readings. A name that is a number is its own value. Type one for a name such as *trace* or *++*."
)


def name_levels(workspace: Workspace, draft: Draft) -> Draft:
    outcome = Outcome(workspace, draft)
    left, right = st.columns([4, 5]) if outcome.chart else (None, st.container())
    if left and outcome.chart:
        with left:
            mark_photo(outcome.chart.photo, (), key=f"{draft.uid} chart to read", height=HEIGHT)
    with right:
        st.markdown(
            "**Name each level** as the chart prints it, and **tick the normal ones**. Tab moves on, Space ticks."
        )
        more = st.toggle("Edit values, or remove a saved level", key=f"{draft.uid} more", help=ABOUT_VALUES)
        with st.container(height=PANEL_PX - 70, border=False):
            for pad in outcome.rows:
                draft = _row(outcome, draft, pad, more=more)
    return draft


def _row(outcome: Outcome, draft: Draft, pad: str, *, more: bool) -> Draft:
    workspace, row, pad_name = outcome.workspace, outcome.rows[pad], draft.pads[pad]
    with st.container(gap="xxsmall"):
        st.markdown(f"**{plain(pad_name)}**")
        with st.container(horizontal=True, gap="xsmall"):
            for number, (level, colour) in enumerate(row.items(), 1):
                with st.container(width=92, gap="xxsmall"):
                    st.html(block(colour))
                    name = ask_name(workspace, draft, level, f"{pad_name} level {number}", hint="Name")
                    draft = ask_normal(workspace, draft.but(names=draft.names | {level: name}), level)
                    if more:
                        draft = _edit(outcome, draft, pad, level, f"{pad_name} value {number}")
                    else:
                        value = outcome.number_of(level)
                        st.caption("No value" if value is None else f"Value {written(value)}")
        if not row:
            st.caption("No levels yet. Click swatches under Chart, or photograph strips under Standards.")
        if not runs_one_way(map(outcome.number_of, row)):
            st.warning(f"The values of {plain(pad_name)} are not in order. Check them.", icon=":material/warning:")
    return draft


def _edit(outcome: Outcome, draft: Draft, pad: str, level: str, label: str) -> Draft:
    def with_value(now: Draft, text: str) -> Draft:
        return now.but(values=now.values | {level: text})

    workspace, before, value = outcome.workspace, outcome.typed_value(level), outcome.number_of(level)
    hint = "Value" if value is None else f"Value {written(value)}"
    typed = ask_text(workspace, label, before, with_value, key=f"{draft.uid} {level} value", hint=hint)
    if before and value is None:
        st.caption(":red[Not a number]")
    if outcome.is_saved(level) and level not in outcome.wet[pad] and not draft.clicks.of(pad):
        st.button(
            "Remove",
            key=f"{draft.uid} {level} remove",
            type="tertiary",
            icon=":material/delete:",
            on_click=change,
            args=[workspace, lambda now: now.but(dropped=now.dropped | {level})],
        )
    return draft if typed.strip() == before else with_value(draft, typed)
