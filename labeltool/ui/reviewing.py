"""The Review page's filters, and its tables of agreement."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import streamlit as st

from labeltool.records import Concern, Role
from labeltool.stats.readers import Concord
from labeltool.store import results, rules
from labeltool.store.opinions import count_wanted
from labeltool.store.workspace import Workspace
from labeltool.ui.fields import ask_percent
from labeltool.ui.widgets import attempt, plain, progress_bar
from labeltool.workflow import predict, rights
from labeltool.workflow.trust import opinions
from labeltool.workflow.trust.set_rules import set_rules

FILTERS = ("concern", "person", "since", "until", "pad")


def ask_filters(workspace: Workspace, *, disabled: bool) -> dict[str, Any]:
    in_use = sum(bool(st.session_state.get(f"filter {name}")) for name in FILTERS)
    with st.popover(
        f"Filter ({in_use})" if in_use else "Filter", icon=":material/filter_list:", key="filters", disabled=disabled
    ):
        st.selectbox("Reason", list(Concern), None, placeholder="Any", key="filter concern", filter_mode=None)
        st.selectbox("Labelled by", results.people(workspace), None, placeholder="Anyone", key="filter person")
        for column, name in zip(st.columns(2), ("since", "until"), strict=True):
            column.date_input(f"Labelled {name}", None, format="YYYY-MM-DD", key=f"filter {name}")
        if pads := [pad.name for pad in workspace.profile.pads if pad.levels]:
            st.selectbox("Pad out of range", pads, None, placeholder="Any", key="filter pad")
    return {name: st.session_state.get(f"filter {name}") for name in FILTERS}


def show_agreement(workspace: Workspace, version: str) -> None:
    people, model = st.columns(2, border=True)
    with people:
        st.markdown("**First reader against second**")
        _show_table(opinions.between_people(workspace), "There are no second opinions yet.")
        _ask_share(workspace)
    with model:
        st.markdown(f"**People against {predict.describe(version)}, on the test set**")
        with progress_bar() as progress:
            found = opinions.against_model(workspace, version, progress)
        _show_table(found, "No test photo has a label yet.")
    st.caption(
        "Kappa is Cohen's: 1 is full agreement and 0 is chance. Positive agreement is the share of the first reader's "
        "abnormals that the other also called abnormal, and negative agreement the same for normals. Unsure and "
        "unreadable count as not agreeing. Brackets hold 95% intervals."
        + " A pad counts as abnormal only where its level was set."
        * workspace.profile.has_chart
    )


def _show_table(found: Mapping[str, Concord], otherwise: str) -> None:
    rows = {
        plain(name): {
            "Pairs": f"{one.pairs:,}",
            "Kappa": "{:.2f} ({:.2f} to {:.2f})".format(one.kappa.value, *one.kappa.interval) if one.kappa else "n/a",
            "Positive agreement": one.positive.with_interval if one.positive.total else "n/a",
            "Negative agreement": one.negative.with_interval if one.negative.total else "n/a",
        }
        for name, one in found.items()
    }
    if rows:
        st.table(pd.DataFrame.from_dict(rows, orient="index"))
    else:
        st.markdown(otherwise)


def _ask_share(workspace: Workspace) -> None:
    saved, allowed = rules.load(workspace).second_opinions, rights.allows(workspace, Role.ADMINISTRATOR)
    with st.form("second opinions", border=False):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            share = ask_percent("Specimens that a second person reads blind", saved, disabled=not allowed)
            sent = st.form_submit_button("Save", disabled=not allowed)
        if sent:
            attempt(lambda: set_rules(workspace, second_opinions=share()), "The share is saved.")
    st.caption(
        f"{count_wanted(workspace)} wait on the Label page for someone other than their first reader."
        if saved
        else "Second opinions are off. An administrator turns them on here, for labels given from then on."
    )
