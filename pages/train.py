import time

import streamlit as st

from labeltool.recipes import recipes_for
from labeltool.store import versions
from labeltool.ui import history, serving
from labeltool.ui.comparison import show_judgement, show_side_by_side
from labeltool.ui.widgets import carrying_on, header, link_to, plain, progress_bar
from labeltool.workflow import background, local_rig, predict, retrain
from labeltool.workflow.push import push

VIEWS = ["Compare", "Learning curve", "All versions"]

workspace = serving.current()
counts, job = retrain.label_counts(workspace), background.latest(workspace, "train")
training = bool(job and job.is_open)
trained, live = [version.name for version in versions.every(workspace)], predict.on_rig(workspace)
with header("Train"):
    view = st.segmented_control("Show", VIEWS, default=VIEWS[0], required=True, label_visibility="collapsed")

with st.container(horizontal=True, vertical_alignment="bottom"):
    recipes = {recipe.name: recipe.title for recipe in recipes_for(workspace.profile)}
    recipe = st.selectbox("Recipe", list(recipes), format_func=recipes.__getitem__, width=190, filter_mode=None)
    wants_retrain = st.button("Retrain", type="primary", icon=":material/model_training:", disabled=training)
    if job and training:
        st.button("Cancel", icon=":material/close:", on_click=background.cancel, args=[workspace, job.id])
    candidate = st.selectbox("Candidate", trained, width=110, filter_mode=None) if trained else None
    wants_push = candidate not in (None, live) and st.button(
        f"Push {candidate} to the rig", icon=":material/upload:", disabled=training, key=f"push {candidate}"
    )
    st.caption(
        f"To learn from: {counts['train'].normal} normal and {counts['train'].abnormal} abnormal.  \n"
        f"Kept back to test with: {counts['test'].normal} normal and {counts['test'].abnormal} abnormal."
    )
    history.ask_for_weights_folder()

with st.container(), carrying_on():
    if wants_retrain:
        retrain.start(workspace, recipe)
        st.rerun()
    if wants_push:
        with st.spinner("The rig is checking the model"):
            local_rig.start(workspace)
            push(workspace, candidate)
        st.rerun()
    if job and training:
        with progress_bar() as progress:
            while (job := background.look_at(workspace, job.id)).is_open:
                progress(job.done, job.message or "Starting")
                time.sleep(0.05)
        st.rerun()
    if job and job.state != "finished":
        st.warning(f"The last retrain did not finish. {plain(job.message)}", icon=":material/warning:")

if candidate is None:
    st.info("Press Retrain to make a model from the labels so far.", icon=":material/info:")
elif candidate == live:
    st.success(f"The rig runs {live}.", icon=":material/check:")

titles = {candidate: f"Candidate: {candidate}", live: f"On the rig: {predict.describe(live or '')}"}
shown = [name for name in titles if name and (candidate or predict.is_ready(workspace, name))]
if not counts["test"].total:
    st.warning("No test photo has a label yet, so no model can be checked. Label more.", icon=":material/warning:")
    link_to("label", "Go to Label")
elif view == VIEWS[1]:
    history.show_learning_curve(workspace)
elif view == VIEWS[2] and trained:
    history.show_versions(workspace)
elif shown:
    with progress_bar() as progress:
        results = retrain.compare(workspace, shown, progress)
    if candidate and candidate != live:
        show_judgement(candidate, results[candidate], results.get(live or ""))
    show_side_by_side({titles[name]: result for name, result in results.items()})
if candidate and view == VIEWS[0]:
    st.caption(f"{retrain.account_of(workspace, candidate)} Intervals are Wilson's; more test photos narrow them.")
    if course := retrain.course_of(workspace, candidate):
        history.show_course(candidate, course)
