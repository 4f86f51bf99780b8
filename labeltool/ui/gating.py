"""The gate: the candidate beside the live model, the push, and the rules."""

from collections.abc import Callable, Sequence

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from labeltool.records import Role
from labeltool.store import pushes, rules
from labeltool.store.rules import Rules
from labeltool.store.workspace import Workspace
from labeltool.ui.comparison import WORDS, judgement, show_side_by_side
from labeltool.ui.fields import ask_number, ask_percent
from labeltool.ui.widgets import attempt, carrying_on, plain, progress_bar
from labeltool.workflow import local_rig, pictures, predict, push, rights
from labeltool.workflow.trust import gate
from labeltool.workflow.trust.gate import Change, Gate
from labeltool.workflow.trust.set_rules import set_rules

CHANGES_SHOWN = 12
PERCENTS = {
    "most_missed": "Most missed abnormals",
    "most_false_alarms": "Most false alarms",
    "most_unsure": "Most unsure",
}


def show_gate(workspace: Workspace, candidate: str, bar: DeltaGenerator) -> DeltaGenerator:
    """Return the place for cautions, which take longer to find."""
    with progress_bar() as progress:
        found = gate.assess(workspace, candidate, progress)
    last, live = pushes.last(workspace), predict.on_rig(workspace)
    with st.container():
        _offer_push(workspace, found, bar, on_trial=bool(last and last.version == candidate and last.trial))
        _show_summary(found, push.describe(last) if last and last.version == candidate else None)
    cautions = st.container()
    results = {f"{'On the rig' if candidate == live else 'Candidate'}: {candidate}": found.tested}
    results |= {f"On the rig: {predict.describe(live or '')}": found.live} if found.live else {}
    results = results if found.tested.right.total else {}
    results |= {f"{candidate} in grouped cross-validation": found.folded} if found.folded else {}
    if results:
        show_side_by_side(results)
    if found.changes:
        _show_changes(workspace, found.changes)
    return cautions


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
    st.markdown("**The gate** blocks a candidate that misses more abnormals than the live model, or passes a limit.")
    with st.container(horizontal=True):
        typed = {name: ask_percent(title, getattr(now, name)) for name, title in PERCENTS.items()}
        typed["fewest_tests"] = ask_number("Test labels needed of each verdict", now.fewest_tests, 1, 1000).whole
    by_itself = "Push by itself after a retrain, when the gate passes with no caution and the rig is running"
    ticked = st.checkbox(by_itself, now.push_by_itself)
    st.markdown("**The unsure band** is set at each retrain. A lower miss rate makes more photos unsure.")
    miss_rate = ask_percent("Miss rate to aim for", now.miss_rate, 1, 50, width=300)
    return typed | {"push_by_itself": lambda: ticked, "miss_rate": miss_rate}


def _offer_push(workspace: Workspace, found: Gate, bar: DeltaGenerator, *, on_trial: bool) -> None:
    name = found.candidate
    if name == predict.on_rig(workspace) and not on_trial:
        return
    if not rights.allows(workspace, Role.REVIEWER):
        bar.caption("A reviewer pushes it to the rig.")
        return
    reason = bar.text_input("Why", max_chars=500, width=200, placeholder="For the record", key=f"why {name}")
    wanted = not (on_trial and not found.passes) and bar.button(
        f"Push {name} to the rig{' as a trial' * bool(found.lacking)}",
        icon=":material/upload:",
        disabled=bool(found.faults),
        key=f"push {name}",
    )
    lifts = "Push it although it is blocked." if found.faults else "Push it for full use, not as a trial."
    override = not found.passes and bar.button("Override", help=f"{lifts} Say why first.", key=f"override {name}")
    if wanted or override:
        with carrying_on(), st.spinner("The rig is checking the model"):
            local_rig.start(workspace)
            push.push(workspace, name, reason=reason, override=override)
            st.rerun()


def _show_summary(found: Gate, running: str | None) -> None:
    head, _, rest = found.summary.partition(". ")
    trial = " Until then it can go as a trial, in which a person confirms each verdict." * (not running)
    compared = judgement(found.candidate, found.tested, found.live)
    words = f"**{head}.** {rest}{trial * bool(found.lacking and not found.faults)} {compared}"
    if running:
        (st.warning if found.faults else st.success)(running, icon=":material/precision_manufacturing:")
    if found.faults:
        st.error(words, icon=":material/block:")
    elif found.lacking:
        st.info(words, icon=":material/hourglass_top:")
    elif not running:
        st.success(words, icon=":material/verified:")


def _show_changes(workspace: Workspace, changes: Sequence[Change]) -> None:
    worst = f", the worst {CHANGES_SHOWN} here" * (len(changes) > CHANGES_SHOWN)
    st.markdown(f"**Test specimens whose verdict would change: {len(changes)}{worst}**")
    with st.container(horizontal=True):
        for change in changes[:CHANGES_SHOWN]:
            specimen = change.specimen
            assert specimen.label is not None and specimen.label.verdict is not None
            with st.container(width=200, gap=None):
                st.image(pictures.thumbnail(workspace, specimen.photos[0]), width="stretch")
                st.caption(
                    f"{plain(specimen.name or specimen.photos[0].name)}  \nLabelled {WORDS[specimen.label.verdict]}  \n"
                    f"{WORDS[change.live]} → **{WORDS[change.candidate]}**"
                )
