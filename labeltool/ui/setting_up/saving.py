"""Save a set-up as a new version of the profile, and list the earlier ones."""

import streamlit as st

from labeltool.store import profile_history
from labeltool.store.days import local
from labeltool.store.workspace import Workspace
from labeltool.ui.fields import ask_number
from labeltool.ui.setting_up import onwards
from labeltool.ui.widgets import carrying_on, link_to, plain
from labeltool.workflow import renaming, set_up
from labeltool.workflow.draft import Draft
from labeltool.workflow.outcome import Outcome

SAVED = "saved profile"
LISTED = 100
LONGEST_WAIT_S = 86_400.0


def save_step(workspace: Workspace, draft: Draft) -> Draft:
    left, right = st.columns(2, gap="large")
    with left:
        name = st.text_input("The cartridge's name", draft.name, max_chars=200, key=f"{draft.uid} name")
        st.markdown("**Read window.** When the maker says to read, counted from wetting. Leave it empty for no timer.")
        with st.container(horizontal=True):
            window = [
                ask_number(label, seconds, 0, LONGEST_WAIT_S, decimals=2, key=f"{draft.uid} {label}")
                for label, seconds in zip(("From (seconds)", "Until (seconds)"), draft.window, strict=True)
            ]
    draft = draft.but(name=name)
    with right, carrying_on():
        draft = draft.but(window=tuple(end.or_none() for end in window))
        _offer_to_save(workspace, Outcome(workspace, draft))
    return draft


def show_state(workspace: Workspace) -> None:
    """What was just saved, and whether the model has caught up with it."""
    if number := st.session_state.pop(SAVED, None):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.success(f"Saved as version {number} of the profile.", icon=":material/check:")
            if workspace.profile.kind == "part":
                link_to("capture", "Go to Capture")
                link_to("photos", "Add photos that you already have")
    with carrying_on():
        if version := set_up.outdated_version(workspace):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.warning(
                    f"{version} still reads photos under the profile that it was trained with. "
                    "Retrain and push, for a trained model to follow the change.",
                    icon=":material/model_training:",
                )
                link_to("train", "Go to Train")


def list_versions(workspace: Workspace) -> None:
    st.markdown(f"The profile is at **version {workspace.profile_number}**. Models and results keep their own version.")
    for change in profile_history.changes(workspace, LISTED):
        st.markdown(f"{plain(change.detail)} :gray[· {plain(change.person)} · {local(change.at)[:-3]}]")
    st.markdown("Version 1: as the workspace was made")


def _offer_to_save(workspace: Workspace, outcome: Outcome) -> None:
    profile = outcome.setup.profile
    if not (changed := set_up.differences(workspace, outcome.setup)):
        st.info("Nothing has changed yet.", icon=":material/info:")
        return
    levels = sum(len(pad.levels) for pad in profile.pads)
    st.markdown(
        f"**Pads:** {len(profile.pads)} · **Levels:** {levels} · "
        f"**Standards:** {len(outcome.draft.standards_in_use)} · "
        f"**Constant patches:** {len(profile.patches)} · **Blank:** {'yes' if profile.blank else 'none'}"
    )
    st.markdown(f"**Changed:** {', '.join(changed)}")
    if profile.pads and not profile.patches:
        st.info("With no constant patch, a change of light looks like a change of colour.", icon=":material/info:")
    if profile.pads and not levels:
        st.info("With no chart and no standards, nothing is read until you label and retrain.", icon=":material/info:")
    warnings = renaming.consequences(workspace, outcome)
    for warning in warnings:
        st.warning(plain(warning), icon=":material/warning:")
    accepted = not warnings or st.checkbox(
        "I have read this, and want the change", key=f"accept {hash(tuple(warnings))}"
    )
    if st.button("Save the profile", type="primary", icon=":material/save:", disabled=not accepted):
        st.session_state[SAVED] = set_up.save_draft(workspace, outcome, warnings)
        onwards.note_saved(outcome.draft)
        st.rerun()
