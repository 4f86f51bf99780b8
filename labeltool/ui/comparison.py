"""Show how well models agree with the labels, side by side."""

from collections.abc import Mapping

import altair as alt
import pandas as pd
import streamlit as st

from labeltool.records import Verdict
from labeltool.stats.agreement import Agreement

WORDS = {Verdict.NORMAL: "✓ normal", Verdict.UNSURE: "? unsure", Verdict.ABNORMAL: "▲ abnormal"}
LINE_COLOURS = ["#0f8fdb", "#e69f00", "#009e73"]


def show_side_by_side(results: Mapping[str, Agreement]) -> None:
    """`results` are by title, the candidate first."""
    columns = st.columns(len(results), border=True, gap="xsmall")
    for column, (title, result) in zip(columns, results.items(), strict=True):
        column.markdown(f"**{title}**")
        column.table(_confusion(result))
        column.caption(" · ".join(f"{name}: {share}" for name, share in result.errors.items()))


def show_exactly(results: Mapping[str, Agreement]) -> None:
    *columns, last = st.columns(len(results) + 1, gap="small")
    for column, (title, result) in zip(columns, results.items(), strict=True):
        column.markdown(f"**{title}**")
        column.table(_shares(result))
    with last:
        st.markdown("**ROC curve**, and its area")
        _show_roc(results)


def _shares(result: Agreement) -> pd.DataFrame:
    rows = {name: [str(share), share.span] for name, share in result.errors.items()}
    return pd.DataFrame.from_dict(rows, orient="index", columns=["Photos", "95% interval"])


def _confusion(result: Agreement) -> pd.DataFrame:
    rows = {
        f"Labelled {label}": [str(result.confusion[label, said]) for said in WORDS]
        for label in (Verdict.NORMAL, Verdict.ABNORMAL)
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=list(WORDS.values())).rename_axis("The model says")


def _show_roc(results: Mapping[str, Agreement]) -> None:
    points = [
        {"model": f"{roc.area:.3f} {title.partition(' (')[0]}", "step": step, "alarms": alarms, "caught": caught}
        for title, result in results.items()
        if (roc := result.roc)
        for step, (alarms, caught) in enumerate(zip(roc.false_alarm_rates, roc.catch_rates, strict=True))
    ]
    if not points:
        st.caption("It needs photos of both kinds, normal and abnormal.")
        return
    models = list(dict.fromkeys(str(point["model"]) for point in points))
    percent, legend = (
        alt.Axis(format="%", tickCount=5),
        alt.Legend(orient="bottom", direction="vertical", labelLimit=220),
    )
    st.altair_chart(
        alt.Chart(pd.DataFrame(points), height=270)
        .mark_line(strokeWidth=3)
        .encode(
            alt.X("alarms", title="False alarms", axis=percent),
            alt.Y("caught", title="Abnormals caught", axis=percent),
            alt.Color("model", title=None, legend=legend, scale=alt.Scale(domain=models, range=LINE_COLOURS)),
            alt.StrokeDash("model", title=None, legend=legend, scale=alt.Scale(domain=models)),
            alt.Order("step"),
        )
    )
