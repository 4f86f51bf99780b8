import streamlit as st

from labeltool.store import versions
from labeltool.ui import checking, gating, guiding, history, rules, serving, training
from labeltool.ui.widgets import header
from labeltool.workflow import retrain

VIEWS = ["Compare", "Checks", "Learning curve", "Versions", "Rules"]

workspace = serving.current()
with header("Train"):
    view = st.segmented_control("Show", VIEWS, default=VIEWS[0], required=True, label_visibility="collapsed")
with st.container():
    if view == VIEWS[0]:
        guiding.show_line()
bar = st.container(horizontal=True, vertical_alignment="bottom")
training.offer_retrain(workspace, bar)

trained = [version.name for version in versions.every(workspace)]
candidate = bar.selectbox("Version", trained, width=110, filter_mode=None) if trained else None
if view == "Rules":
    rules.show_rules(workspace)
elif view == "Learning curve":
    history.show_learning_curve(workspace)
elif candidate is None:
    training.show_start(workspace)
elif view == "Checks":
    checking.show_checks(workspace, candidate)
elif view == "Versions":
    history.show_versions(workspace, candidate)
else:
    cautions = gating.show_gate(workspace, candidate, bar)
    st.caption(f"{retrain.account_of(workspace, candidate)} {training.label_counts(workspace)}")
    if course := retrain.course_of(workspace, candidate):
        history.show_course(candidate, course)
    checking.show_cautions(workspace, candidate, cautions)
