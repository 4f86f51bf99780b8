import time

import streamlit as st

from labeltool.store import versions
from labeltool.ui import serving
from labeltool.ui.comparison import show_judgement, show_side_by_side
from labeltool.ui.widgets import carrying_on, header, link_to, person, plain, progress_bar
from labeltool.workflow import background, local_rig, predict, retrain
from labeltool.workflow.push import push

workspace = serving.current()
header("Train")
counts, job = retrain.label_counts(workspace), retrain.last_job(workspace)
training = bool(job and job.is_open)
candidate, live = versions.newest(workspace), predict.on_rig(workspace)

with st.container(horizontal=True, vertical_alignment="center"):
    wants_retrain = st.button("Retrain", type="primary", icon=":material/model_training:", disabled=training)
    if job and training:
        st.button("Cancel", icon=":material/close:", on_click=background.cancel, args=[workspace, job.id])
    wants_push = candidate not in (None, live) and st.button(
        f"Push {candidate} to the rig", icon=":material/upload:", disabled=training, key=f"push {candidate}"
    )
    st.caption(
        f"To learn from: {counts['train'].normal} normal and {counts['train'].abnormal} abnormal. "
        f"Kept back to test with: {counts['test'].normal} normal and {counts['test'].abnormal} abnormal."
    )

with st.container(), carrying_on():
    if wants_retrain:
        retrain.start(workspace)
        st.rerun()
    if wants_push:
        with st.spinner("The rig is checking the model"):
            local_rig.start(workspace)
            push(workspace, candidate, person=person())
        st.rerun()
    if job and training:
        with progress_bar() as progress:
            while (job := background.look_at(workspace, job.id)).is_open:
                progress(job.done, job.message or "Starting")
                time.sleep(0.05)
        st.rerun()
    if job and job.state != "finished":
        st.warning(f"The last retrain did not finish. {plain(job.message)}", icon=":material/warning:")

titles = {candidate: f"Candidate: {candidate}", live: f"On the rig: {predict.describe(live or '')}"}
shown = [name for name in titles if name and predict.is_ready(workspace, name)]
if candidate is None:
    st.info("Press Retrain to make a model from the labels so far.", icon=":material/info:")
elif candidate == live:
    st.success(f"The rig runs {live}, the newest version.", icon=":material/check:")
if not counts["test"].total:
    st.warning(
        "No test photo has a label yet, so no model can be checked. Label more photos.", icon=":material/warning:"
    )
    link_to("label", "Go to Label")
elif shown:
    results = retrain.compare(workspace, [name for name in titles if name] if candidate else shown)
    if candidate and candidate != live:
        show_judgement(candidate, results[candidate], results.get(live or ""))
    show_side_by_side({titles[name]: result for name, result in results.items()})
if candidate:
    st.caption(f"{retrain.account_of(workspace, candidate)} Intervals are Wilson's; more test photos narrow them.")
