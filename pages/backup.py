import streamlit as st

from labeltool.ui import backups, serving
from labeltool.ui.widgets import header

workspace = serving.current()
header("Backup")
status = st.container()
saving, checking, restoring = st.columns(3, border=True)
with saving:
    backups.back_up(workspace)
with checking:
    backups.check(workspace)
with restoring:
    backups.restore(workspace)
with status:
    backups.show_last(workspace)
