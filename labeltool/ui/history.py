"""The Train page's longer view: the learning curve, the versions and their pushes."""

from collections.abc import Sequence

import altair as alt
import pandas as pd
import streamlit as st

from labeltool.records import Course, CurvePoint, Role
from labeltool.stats.agreement import Share
from labeltool.store import days, pushes, versions
from labeltool.store.workspace import Workspace
from labeltool.ui.comparison import LINE_COLOURS
from labeltool.ui.widgets import attempt, carrying_on, offer_download, plain, progress_bar
from labeltool.workflow import local_rig, predict, push, retrain, rights
from labeltool.workflow.trust import model_card

VERSIONS_SHOWN = 12


def show_learning_curve(workspace: Workspace) -> None:
    curve = retrain.learning_curve(workspace)
    chart, words = st.columns([2, 1], border=True)
    with words:
        trend = _trend(curve.points) if curve else "The curve shows whether more labels are still helping."
        st.markdown(f"**Are more labels helping?**\n\n{trend}")
    with chart:
        title = st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute")
        title.markdown("**Wrong verdicts on the test set, with the 95% interval**")
        offer = "Redraw with the newer labels" if curve else "Draw the curve"
        if not (curve and curve.is_current) and title.button(offer, icon=":material/show_chart:"):
            with progress_bar() as progress:
                attempt(lambda: retrain.draw_curve(workspace, progress))
        if curve and curve.points:
            st.altair_chart(_curve(curve.points))
        st.caption(
            "Each point is a model made from the first so many labels. Unsure counts as the side that it leans to."
        )


def show_versions(workspace: Workspace, candidate: str) -> None:
    record, card = st.columns([3, 2], border=True)
    with record:
        _show_pushes(workspace)
        _show_table(workspace)
    with card:
        title = st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute")
        title.markdown(f"**Model card: {candidate}**")
        with progress_bar() as progress:
            sections = model_card.model_card(workspace, candidate, progress)
        with title:
            offer_download("Download", model_card.as_text(candidate, sections), f"{candidate}-card.txt")
        plainly, exactly = st.container(), st.expander("Exact figures and terms, for auditors")
        for heading, lines in sections.items():
            place = plainly if heading in model_card.IN_PLAIN_WORDS else exactly
            place.markdown("\n".join([f"**{heading}**", *(f"- {plain(line)}" for line in lines)]))


def _show_pushes(workspace: Workspace) -> None:
    title = st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute")
    title.markdown("**On the rig, latest first**")
    back, allowed = push.way_back(workspace), rights.allows(workspace, Role.REVIEWER)
    reason = (
        back
        and allowed
        and title.text_input(
            "Why roll back", max_chars=500, placeholder="Why (optional)", label_visibility="collapsed", width=180
        )
    )
    if back and title.button(f"Roll back to {predict.short_name(back)}", icon=":material/undo:", disabled=not allowed):
        with carrying_on(), st.spinner("The rig is checking the model"):
            local_rig.start(workspace)
            push.rollback(workspace, reason=reason or "")
            st.rerun()
    rows = {
        days.local(one.created_at): {
            "Version": predict.short_name(one.version) + " (trial)" * one.trial,
            "Who": plain(one.person),
            "Why": "**Override.** " * (one.way == "override") + plain(one.reason),
            "The gate": plain(one.gate),
        }
        for one in pushes.every(workspace, most=VERSIONS_SHOWN)
    }
    if rows:
        st.table(pd.DataFrame.from_dict(rows, orient="index"))
    else:
        st.caption("Nothing has been pushed yet.")


def _show_table(workspace: Workspace) -> None:
    live, tested, rows = versions.live(workspace), retrain.tested_specimens(workspace), {}
    for version in versions.every(workspace)[:VERSIONS_SHOWN]:
        with carrying_on(), progress_bar() as progress:  # One that is damaged must not hide the rest.
            result = retrain.agreement(tested, retrain.calls_on(workspace, version.name, tested, progress))
            rows[f"{version.name} (on the rig)" if version.name == live else version.name] = {
                "Kind": version.recipe,
                "Labels": f"{version.label_count:,}",
                **{name: share.with_interval for name, share in result.errors.items()},
            }
    st.markdown("**Versions on today's test set**")
    st.table(pd.DataFrame.from_dict(rows, orient="index"))
    st.caption(f"The latest {VERSIONS_SHOWN} at most, with the range that the true rate may lie in (95%).")


def show_course(name: str, course: Course) -> None:
    losses = {"Training": course.training_loss, "Validation": course.validation_loss}
    frame = pd.DataFrame({title: pd.Series(loss, range(1, len(loss) + 1)) for title, loss in losses.items() if loss})
    st.markdown(f"**How {name}'s training went**")
    st.line_chart(frame, x_label="Epoch", y_label="Loss", color=[*LINE_COLOURS[: frame.shape[1]]], height=240)
    for title, accuracies in (("fold", course.fold_accuracies), ("run", course.run_accuracies)):
        if accuracies:
            st.caption(
                f"Accuracy of each {title}, on held-out training labels: {', '.join(f'{a:.0%}' for a in accuracies)}."
            )


def _curve(points: Sequence[CurvePoint]) -> alt.LayerChart:
    rows = [(point.labels, point.wrong / point.tested, *Share(point.wrong, point.tested).interval) for point in points]
    base = alt.Chart(pd.DataFrame(rows, columns=["labels", "wrong", "low", "high"]), height=340).encode(
        alt.X("labels", title="Training labels", axis=alt.Axis(tickMinStep=1))
    )
    band = base.mark_area(opacity=0.2, color=LINE_COLOURS[0]).encode(
        alt.Y("low", title="Wrong verdicts", axis=alt.Axis(format="%")), alt.Y2("high")
    )
    return band + base.mark_line(point={"color": LINE_COLOURS[0]}, color=LINE_COLOURS[0]).encode(alt.Y("wrong"))


def _trend(points: Sequence[CurvePoint]) -> str:
    last = points[-1] if points else None
    half = next((point for point in reversed(points) if last and point.labels <= last.labels / 2 + 1), None)
    if last is None or half is None or half is last:
        return "There are too few labels to draw a curve. Keep labelling."
    wrong = f"wrong verdicts went from {half.wrong} to {last.wrong} of {last.tested}"
    change = f"From {half.labels} labels to {last.labels}, {wrong}."
    if last.wrong < half.wrong - 1:
        return f"{change} More labels are probably still helping."
    return f"{change} This test set shows no clear gain from the later labels."
