"""Say what the last import did, once, on whichever page comes next."""

import streamlit as st

from labeltool.ui.widgets import offer_download
from labeltool.workflow.exchange.import_report import ImportReport, counted

LINES_SHOWN = 500


def show_report() -> None:
    report: ImportReport | None = st.session_state.pop("report", None)
    if report is None:
        return
    st.success(report.summary, icon=":material/check:")
    if report.problems:
        st.warning(f"{counted(len(report.problems), 'problem')}, as listed.", icon=":material/warning:")
    if st.session_state.uploaded:
        st.caption(
            "This counts only the files that arrived. Any that the browser marked in red, such as one over "
            f"{st.get_option('server.maxUploadSize')} MB, was not added."
        )
    if lines := report.problems + report.notes:
        with st.container(height=180 if len(lines) > 6 else "content", border=True):
            st.text("\n".join(lines[:LINES_SHOWN]))
    if len(lines) > 6:
        offer_download("Download this list", "\n".join(lines), "import.txt")
