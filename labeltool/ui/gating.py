"""The gate: the candidate beside the live model, and the push."""

from collections.abc import Sequence
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from labeltool.records import Role, Specimen, Verdict
from labeltool.store import pushes, specimens
from labeltool.store.workspace import Workspace
from labeltool.ui.comparison import WORDS, show_exactly, show_side_by_side
from labeltool.ui.widgets import attempt, carrying_on, plain, progress_bar
from labeltool.workflow import local_rig, pictures, predict, push, rights
from labeltool.workflow.trust import gate, review
from labeltool.workflow.trust.gate import Change, Gate

CHANGES_SHOWN = 12


def show_gate(workspace: Workspace, candidate: str, bar: DeltaGenerator) -> DeltaGenerator:
    """Return the place for cautions, which take longer to find."""
    with progress_bar() as progress:
        found = gate.assess(workspace, candidate, progress)
    last, live = pushes.last(workspace), predict.on_rig(workspace)
    with st.container():
        _offer_push(workspace, found, bar, on_trial=bool(last and last.version == candidate and last.trial))
        _show_summary(found, push.describe(last) if last and last.version == candidate else None)
    cautions = st.container()
    results = {f"{candidate}, on all labels that count": found.unseen}
    if found.live:
        results[f"{candidate}, on the test photos"] = found.tested
        results[f"On the rig: {predict.describe(live or '')}, on the same"] = found.live
    tables, beside = st.columns(2) if len(results) == 1 else (st.container(), st.container())
    if shown := {title: result for title, result in results.items() if result.right.total}:
        with tables:
            show_side_by_side(shown)
    if (counted := found.ruling.have[Verdict.ABNORMAL]) < found.unseen.missed.total:
        tables.caption(
            f"These {found.unseen.missed.total:,} abnormals count as {counted:,}: copies of one picture count once, "
            "and those drawn after labels in the grid count a little less."
        )
    if found.missed:
        with beside:
            _show_missed(workspace, found)
    if found.changes:
        _show_changes(workspace, found.changes)
    with st.expander("Exact figures and terms, for auditors"):
        _show_method(found)
        show_exactly({f"{candidate}, on the test photos": found.tested} | results)
    return cautions


def _offer_push(workspace: Workspace, found: Gate, bar: DeltaGenerator, *, on_trial: bool) -> None:
    name, faults = found.candidate, found.ruling.faults
    if name == predict.on_rig(workspace) and not on_trial:
        return
    if not rights.allows(workspace, Role.REVIEWER):
        bar.caption("A reviewer pushes it to the rig.")
        return
    reason = bar.text_input("Why", max_chars=500, width=200, placeholder="For the record", key=f"why {name}")
    wanted = not (on_trial and not found.passes) and bar.button(
        f"Push {name} to the rig{' as a trial' if found.ruling.lacking else ''}",
        type="primary" if found.passes else "secondary",
        icon=":material/upload:",
        disabled=bool(faults),
        key=f"push {name}",
    )
    lifts = "Push it although it is blocked." if faults else "Push it for full use, not as a trial."
    override = not found.passes and bar.button("Override", help=f"{lifts} Say why first.", key=f"override {name}")
    if wanted or override:
        with carrying_on(), st.spinner("The rig is checking the model"):
            local_rig.start(workspace)
            push.push(workspace, name, reason=reason, override=override)
            st.rerun()


def _show_summary(found: Gate, running: str | None) -> None:
    head, _, rest = found.summary.partition(". ")
    status, words = found.ruling.status, f"**{head}.** {plain(rest)}"
    if running:
        (st.warning if status == "blocked" else st.success)(running, icon=":material/precision_manufacturing:")
    if status == "blocked":
        st.error(f"{words} Then retrain.", icon=":material/block:")
    elif status == "trial":
        trial = "" if running else " Until then it can go as a trial, in which a person confirms each verdict."
        st.info(words + trial, icon=":material/hourglass_top:")
    else:
        st.success(words, icon=":material/verified:")


def _show_method(found: Gate) -> None:
    ruling = found.ruling
    st.markdown(
        "The labels that count are blind readings of specimens that no model chose. Test specimens are judged by "
        f"{found.candidate} itself. Training specimens are judged by grouped five-fold cross-validation, in which the "
        "weights, the calibration and the unsure band are all fitted again without the fold. Missed: "
        f"{ruling.missed} in an effective sample of {ruling.have[Verdict.ABNORMAL]}, whose one-sided 90% "
        f"Clopper-Pearson bound is {ruling.bound:.1%}. The intervals below are Wilson's. The ROC area says how well "
        "the scores sort the photos, wherever the verdicts' thresholds lie."
    )


def _show_missed(workspace: Workspace, found: Gate) -> None:
    first = f" The first {CHANGES_SHOWN} are here." if len(found.missed) > CHANGES_SHOWN else ""
    st.markdown(f"**Missed: labelled abnormal, and called normal.**{first} If in doubt, have someone else read it.")
    with st.container(horizontal=True):
        for specimen in found.missed[:CHANGES_SHOWN]:
            with _thumbnail(workspace, specimen):
                asked = specimens.awaits_reread(workspace, specimen.id)
                if st.button(
                    "It waits on Label" if asked else "Read it again, blind",
                    disabled=asked or not rights.allows(workspace, Role.REVIEWER),
                    key=f"reread {specimen.id}",
                ):
                    attempt(partial(review.ask_for_blind_reading, workspace, specimen))


def _thumbnail(workspace: Workspace, specimen: Specimen) -> DeltaGenerator:
    place = st.container(width=165, gap=None)
    place.image(pictures.thumbnail(workspace, specimen.photos[0]), width="stretch")
    place.caption(plain(specimen.name or specimen.photos[0].name))
    return place


def _show_changes(workspace: Workspace, changes: Sequence[Change]) -> None:
    worst = f", the worst {CHANGES_SHOWN} here" * (len(changes) > CHANGES_SHOWN)
    st.markdown(f"**Test specimens whose verdict would change: {len(changes)}{worst}**")
    with st.container(horizontal=True):
        for change in changes[:CHANGES_SHOWN]:
            specimen = change.specimen
            assert specimen.label is not None and specimen.label.verdict is not None
            _thumbnail(workspace, specimen).caption(
                f"Labelled {WORDS[specimen.label.verdict]}  \n{WORDS[change.live]} → **{WORDS[change.candidate]}**"
            )
