"""The Backup page's parts."""

from datetime import UTC, datetime

import streamlit as st

from labeltool.store.days import local
from labeltool.store.workspace import Workspace
from labeltool.ui.fields import typed_path
from labeltool.ui.widgets import carrying_on, plain, progress_bar
from labeltool.workflow.exchange import backup
from labeltool.workflow.exchange.verify import Health, verify

OLD_DAYS = 7
FAULTS_SHOWN = 500


def show_last(workspace: Workspace) -> None:
    if (last := backup.last_backup(workspace)) is None:
        st.warning("No backup has been made yet.", icon=":material/warning:")
        return
    said = f"The last backup was made on {local(last.made_at)}: {plain(last.path)} ({last.size})."
    days = (datetime.now(UTC) - datetime.fromisoformat(last.made_at)).days
    if days >= OLD_DAYS:
        st.warning(f"{said} That is {days} days ago.", icon=":material/warning:")
    else:
        st.info(said, icon=":material/history:")


def back_up(workspace: Workspace) -> None:
    st.markdown("**Back up**")
    st.caption(
        "One file with every photo, label, record and model. Stay on this page until it is done. Others can work."
    )
    folder = typed_path("Folder, best on another disk", backup.usual_folder(workspace), key="backup_folder")
    if st.button("Back up now", type="primary", icon=":material/backup:", disabled=folder is None) and folder:
        with carrying_on(), progress_bar() as progress:
            made, health = backup.back_up(workspace, folder / backup.dated_name(workspace), progress)
            _show_health(f"Saved {plain(made.path.name)}.", health)


def check(workspace: Workspace) -> None:
    st.markdown("**Check**")
    st.caption("Looks for damage in the database, the labels that count, and every photo and model. Changes nothing.")
    if st.button("Check now", icon=":material/fact_check:"):
        with carrying_on(), progress_bar() as progress:
            _show_health("", verify(workspace, progress))


def restore(workspace: Workspace) -> None:
    st.markdown("**Restore**")
    st.caption("Makes a separate workspace from a backup, and checks it. This one is left as it is.")
    last = backup.last_backup(workspace)
    file = typed_path("Backup file", last.path if last else None)
    folder = typed_path("New folder", workspace.folder.with_name(f"{workspace.folder.name}-restored"))
    if (
        st.button("Restore", icon=":material/settings_backup_restore:", disabled=not (file and folder))
        and file
        and folder
    ):
        with carrying_on(), progress_bar() as progress:
            _show_health("Restored.", backup.restore(file, folder, progress, asked_in=workspace))
            st.caption("To use it, close this app and start it again with:")
            st.code(f'labeltool -w "{folder.resolve()}" serve', language=None, wrap_lines=True)


def _show_health(deed: str, health: Health) -> None:
    if not health.faults:
        st.success(f"{deed} {health.summary}", icon=":material/check:")
        return
    st.warning(f"{deed} {health.summary}", icon=":material/warning:")
    with st.container(height=200):
        st.text("\n\n".join(f"{item}: {problem}" for item, problem in health.faults[:FAULTS_SHOWN]))
