"""Where the loop stands, and the way into each step."""

import streamlit as st

from labeltool.store import queue, versions
from labeltool.ui import guiding, serving
from labeltool.ui.import_result import show_report
from labeltool.ui.widgets import header, link_to, plain
from labeltool.workflow import demo, predict, retrain

workspace = serving.current()
header(plain(workspace.profile.name))
show_report()
guiding.show_card()

labelled = sum(counts.total for counts in retrain.label_counts(workspace).values())
on_rig, newest = predict.on_rig(workspace), versions.newest(workspace)
steps = [
    (
        "capture",
        f"Photograph a {workspace.profile.kind} and see its result at once.",
        "On the rig",
        predict.short_name(on_rig),
    ),
    ("label", "Say which photos are normal, one key each.", "To label", f"{queue.count_waiting(workspace):,}"),
    ("train", "Learn from the labels, compare, and push to the rig.", "Labels", f"{labelled:,}"),
    ("review", "See why the model decided, and correct mistakes.", "Newest model", predict.short_name(newest)),
]
for number, (column, step) in enumerate(zip(st.columns(len(steps), border=True), steps, strict=True), 1):
    page, purpose, measure, value = step
    with column:
        st.subheader(f"{number}. {page.title()}", anchor=False)
        st.container(height=48, border=False).markdown(purpose)
        st.markdown(f":small[{measure}]\n### {value}", anchors=False)
        link_to(page, f"Go to {page.title()}")

if on_rig == versions.CHART:
    st.info("The rig reads from the colour chart alone, which is not yet validated.", icon=":material/info:")
if demo.is_demo(workspace) and workspace.profile.has_chart:
    st.markdown(
        "This demo's lot develops a little off its printed chart, as real lots do. The labels that come with it "
        "follow the lot, apart from three mistakes to find in Review. So a retrained model may rightly disagree "
        "with the chart on a borderline pad."
    )
link_to("photos", "Add photos that you already have")
presumptive = "An abnormal screen is presumptive. " if workspace.profile.kind == "cartridge" else ""
st.caption(f"{presumptive}Unsure and unreadable never count as normal.")
