"""Start a retrain, and watch it."""

import time
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from labeltool.errors import LabeltoolError
from labeltool.recipes import recipes_for
from labeltool.records import Role
from labeltool.resources import name_weights_folder, weights_folder
from labeltool.store.workspace import Workspace
from labeltool.ui.comparison import show_side_by_side
from labeltool.ui.widgets import carrying_on, plain, progress_bar
from labeltool.workflow import background, predict, retrain, rights


def offer_retrain(workspace: Workspace, bar: DeltaGenerator) -> None:
    """While one is running, the rest of the page waits for it."""
    job = background.latest(workspace, "train")
    running = job if job and job.is_open else None
    wanted = bar.button("Retrain", type="primary", icon=":material/model_training:", disabled=bool(running))
    with bar, st.popover("Options", type="tertiary"):
        recipes = {recipe.name: recipe.title for recipe in recipes_for(workspace.profile)}
        advice = "Keep the first unless you have a reason. The manual and the commands call this the recipe."
        recipe = st.selectbox(
            "Kind of model", list(recipes), format_func=recipes.__getitem__, help=advice, filter_mode=None
        )
        _ask_for_weights_folder(workspace)
    with st.container(), carrying_on():
        if wanted:
            retrain.start(workspace, recipe)
            st.rerun()
        if running:
            bar.button("Cancel", icon=":material/close:", on_click=retrain.cancel, args=[workspace, running.id])
            _watch(workspace, running.id)
            st.rerun()
        if job and job.state != "finished":
            st.warning(f"The last retrain did not finish. {plain(job.message)}", icon=":material/warning:")


def show_start(workspace: Workspace) -> None:
    st.info(
        f"There is no trained model yet. Retrain makes one from the labels so far. {label_counts(workspace)}",
        icon=":material/info:",
    )
    live = predict.on_rig(workspace)
    if live and predict.is_ready(workspace, live) and retrain.label_counts(workspace)["test"].total:
        with progress_bar() as progress:
            result = retrain.compare(workspace, [live], progress)[live]
        show_side_by_side({f"On the rig: {predict.describe(live)}, on the test photos": result})


def label_counts(workspace: Workspace) -> str:
    train, test = retrain.label_counts(workspace).values()
    return (
        f"To learn from: {train.normal:,} normal and {train.abnormal:,} abnormal. "
        f"Kept back to test with: {test.normal:,} and {test.abnormal:,}."
    )


def _ask_for_weights_folder(workspace: Workspace) -> None:
    st.markdown(
        "**No internet?** Some kinds download a pretrained model, once. To take it from a folder, name it here."
    )
    typed = st.text_input("Folder of weights", str(weights_folder() or "")).strip().strip("\"'")
    if st.button("Save"):
        with carrying_on():
            rights.require(workspace, Role.ADMINISTRATOR)
            if typed and not Path(typed).is_dir():
                raise LabeltoolError(f"There is no folder {typed} on this computer. Check the spelling.")
            name_weights_folder(Path(typed) if typed else None)
            st.success("Saved.")


def _watch(workspace: Workspace, job_id: int) -> None:
    with progress_bar() as progress:
        while (job := background.look_at(workspace, job_id)).is_open:
            progress(job.done, job.message or "Starting")
            time.sleep(0.05)
