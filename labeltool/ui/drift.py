"""Say whether the newest photos still look like those that the live model learned from."""

import streamlit as st

from labeltool.store import photos, versions
from labeltool.store.workspace import Workspace
from labeltool.workflow import pictures
from labeltool.workflow.trust import checks


def show_drift(workspace: Workspace) -> None:
    live, found = versions.live(workspace), checks.drift(workspace)
    if live is None:
        st.caption("Changes in the photos' look are watched once the rig has used a trained version.")
    elif found is None:
        st.caption(f"There are too few new photos yet to say whether they look like those that {live} learned from.")
    elif not found.changes:
        st.markdown(f"✓ The last {found.compared} photos look like those that {live} learned from.")
    else:
        ways = "; ".join(f"{count} are {way}" for way, count in found.changes.items())
        st.warning(
            f"**Drift.** Of the last {found.compared} photos, beside those that {live} learned from, {ways}. Check the "
            "lamp, the focus and the lot. If the change is to stay, label the examples on the Label page and retrain.",
            icon=":material/warning:",
        )
        st.image([pictures.thumbnail(workspace, photos.get(workspace, one)) for one in found.examples[:4]], width=90)
