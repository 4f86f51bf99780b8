"""The form for the lab's rules."""

from collections.abc import Callable

import streamlit as st

from labeltool.records import Role
from labeltool.store import rules
from labeltool.store.rules import Rules
from labeltool.store.workspace import Workspace
from labeltool.ui.fields import ask_number, ask_percent
from labeltool.ui.widgets import attempt
from labeltool.workflow import rights
from labeltool.workflow.trust.set_rules import set_rules


def show_rules(workspace: Workspace) -> None:
    allowed = rights.allows(workspace, Role.ADMINISTRATOR)
    with st.form("rules"):
        typed = _ask_rules(rules.load(workspace))
        if st.form_submit_button("Save the rules", type="primary", disabled=not allowed):
            attempt(
                lambda: set_rules(workspace, **{name: read() for name, read in typed.items()}), "The rules are saved."
            )
        if not allowed:
            st.caption("Only an administrator can change these.")


def _ask_rules(now: Rules) -> dict[str, Callable[[], float]]:
    st.markdown(
        "**The gate** passes a model that is within these limits, and misses no more than the one on the rig. "
        "A lower limit for misses takes more abnormal labels to prove: 22 for 10%, 45 for 5% and 230 for 1%."
    )
    with st.container(horizontal=True):
        typed = {
            "most_missed": ask_percent("Most missed abnormals", now.most_missed, 1),
            "most_false_alarms": ask_percent("Most false alarms", now.most_false_alarms),
            "most_unsure": ask_percent("Most unsure", now.most_unsure),
            "fewest_tests": ask_number("Fewest labels of each verdict", now.fewest_tests, 1, 1000).whole,
        }
    by_itself = "Push by itself after a retrain, when the gate passes with no caution and the rig is running"
    ticked = st.checkbox(by_itself, now.push_by_itself)
    st.markdown("**At Capture**, only a reading that is given before the rig's verdict is shown counts for the gate.")
    typed["blind_share"] = ask_percent("Captures that are read blind", now.blind_share, width=300)
    st.markdown("**How careful a new model is.** A lower miss rate leaves more photos unsure, for a person to read.")
    miss_rate = ask_percent("Miss rate to aim for", now.miss_rate, 1, 50, width=300)
    return typed | {"push_by_itself": lambda: ticked, "miss_rate": miss_rate}
