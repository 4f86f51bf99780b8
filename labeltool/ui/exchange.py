"""The Photos page's watched folder and exports."""

from datetime import datetime
from pathlib import Path

import streamlit as st

from labeltool.records import Role
from labeltool.store import days
from labeltool.store.workspace import Workspace
from labeltool.ui.fields import typed_path
from labeltool.ui.widgets import attempt, carrying_on, offer_download, plain, progress_bar
from labeltool.workflow import predict, rights
from labeltool.workflow.exchange import export, watching
from labeltool.workflow.exchange.export_model import exportable_versions, model_archive


def watched_folder(workspace: Workspace) -> None:
    left, right = st.columns([2, 3], gap="large")
    with left:
        st.write("For a camera that saves files. Each new photo in the folder is added once it is completely written.")
        st.caption("Photos that are already there come in too. The camera's files are never moved or deleted.")
        if rights.allows(workspace, Role.ADMINISTRATOR):
            _choose_folder(workspace)
        else:
            st.caption("An administrator chooses the folder.")
    with right:
        st.fragment(_arrivals, run_every=2 if watching.folder_of(workspace) else None)(workspace)


def exports(workspace: Workspace) -> None:
    for column, show in zip(st.columns(3, border=True), (_labels, _photos, _model), strict=True):
        with column:
            show(workspace)


def _choose_folder(workspace: Workspace) -> None:
    watched = watching.folder_of(workspace)
    with st.form("watch", border=False):
        folder = typed_path("The camera's folder, on this computer", watched)
        with st.container(horizontal=True):
            start = st.form_submit_button("Watch this folder", type="primary", icon=":material/visibility:")
            stop = st.form_submit_button("Stop watching", disabled=watched is None)
    if start and folder is None:
        st.warning("Type the folder's path first.", icon=":material/warning:")
    elif start or stop:
        attempt(lambda: watching.choose(workspace, folder if start else None), "Saved.")


def _arrivals(workspace: Workspace) -> None:
    if (folder := watching.folder_of(workspace)) is None:
        st.info("No folder is being watched.", icon=":material/visibility_off:")
        return
    if trouble := watching.trouble(workspace):
        st.error(plain(trouble), icon=":material/error:")
    else:
        st.success(f"Watching {plain(folder)}", icon=":material/visibility:")
    for file in watching.latest(workspace):
        state = f":red[:material/error: Not added.] {plain(file.problem)}" if file.problem else ":material/check: Added"
        st.markdown(f":gray[{days.local(file.at)}] &nbsp; **{plain(Path(file.path).name)}** &nbsp; {state}")


def _labels(workspace: Workspace) -> None:
    st.markdown("**Labels**")
    st.caption("A row a photo. Either file imports back to the same labels.")
    offer_download("Download CSV", lambda: export.label_table(workspace), "labels.csv")
    offer_download("Download Excel", lambda: export.label_table(workspace, ".xlsx"), "labels.xlsx")


def _photos(workspace: Workspace) -> None:
    st.markdown("**Photos, in a folder a label**")
    st.caption("With their table. The copies hold no GPS position or other camera data.")
    if not rights.allows(workspace, Role.ADMINISTRATOR):
        st.caption("An administrator can save these to a folder.")
        return
    usual = workspace.folder.with_name(f"{workspace.folder.name}-photos-{datetime.now():%Y-%m-%d}")
    folder = typed_path("A new folder on this computer", usual)
    if st.button("Save the photos", icon=":material/drive_folder_upload:", disabled=folder is None) and folder:
        with carrying_on(), progress_bar() as progress:
            problems = export.export_folders(workspace, folder, progress)
            st.success(f"Saved in {plain(folder.resolve())}", icon=":material/check:")
            if problems:
                st.warning(f"{len(problems):,} left out. {plain(problems[0])}", icon=":material/warning:")


def _model(workspace: Workspace) -> None:
    st.markdown("**Model**")
    st.caption("As ONNX, with its thresholds, a sample picture and instructions for running it.")
    if names := exportable_versions(workspace):
        version = st.selectbox("Version", names, format_func=predict.short_name)
        offer_download("Download the model", lambda: model_archive(workspace, version), f"model-{version}.zip")
    else:
        st.caption("There is no model yet. Label some photos, then train.")
