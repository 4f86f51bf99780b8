"""Show the guide: the goal, how far the labels have come, and the next step."""

import streamlit as st

from labeltool.records import Verdict
from labeltool.store.workspace import Workspace
from labeltool.ui import serving
from labeltool.ui.widgets import carrying_on, link_to, plain
from labeltool.workflow import guide
from labeltool.workflow.guide import Guide, Kind
from labeltool.workflow.trust.ruling import named

EVERY_S = 1.5
RETRY = "guide may retry"
ICONS: dict[Kind, str] = {"wait": ":gray[:material/hourglass_top:]", "blocked": ":red[:material/block:]"}
ICONS |= dict.fromkeys(("retrain", "push", "done"), ":green[:material/verified:]")
Way = tuple[str, str, dict[str, str]]
"""A page, the words of its link, and the query."""
TO_PHOTOS: Way = "photos", "Add photos", {}
TO_SCRAP: Way = "capture", "Capture from a scrap bin", {"scrap": "true"}
WAYS: dict[Kind, list[Way]] = {
    "set up": [("setup", "Go on with the set-up", {})],
    "bring": [TO_PHOTOS, TO_SCRAP],
    "label": [("label", "Go on labelling", {}), TO_PHOTOS, TO_SCRAP],
    "retrain": [("train", "Retrain now", {})],
    "blocked": [("train", "See the details", {}), ("label", "Go on labelling", {}), TO_PHOTOS],
    "push": [("train", "Go and push it", {})],
}
WHY = (
    "A label counts when no model chose the photo or suggested its verdict: one given one at a time on the Label page, "
    "one that came with its photo, or a blind reading at Capture. Some that were picked to teach the model count a "
    "little later."
)


def show_card() -> None:
    st.session_state[RETRY] = True
    _card()


def show_line() -> None:
    st.session_state[RETRY] = True
    _line()


@st.fragment(run_every=EVERY_S)
def _card() -> None:
    with st.container(border=True, key="guide"), carrying_on():
        workspace = serving.current()
        found = _look(workspace)
        words, bars = st.columns([3, 1], gap="large")
        words.caption(f"Goal: {found.goal}.")
        words.markdown(f"#### {_icon(found)} {plain(found.step.text)}", anchors=False)
        with words:
            _show_ways(workspace, found)
        with bars:
            _show_counts(workspace, found)


@st.fragment(run_every=EVERY_S)
def _line() -> None:
    """It keeps to one line's height, so that the photo under it never moves."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="guide-line"), carrying_on():
        workspace = serving.current()
        found = _look(workspace)
        st.markdown(f"{_icon(found)} {plain(found.step.text)}", width="stretch")
        counts = " · ".join(_count(workspace, found, verdict) for verdict in found.need)
        with st.popover(f"Goal: {counts}", type="tertiary", key="guide more"), st.container(width=480):
            st.markdown(f"**Goal: {found.goal}.**\n\n{plain(found.step.text)}")
            _show_ways(workspace, found)
            st.caption(WHY)


def _look(workspace: Workspace) -> Guide:
    """Opening the page tries a failed check again. The refreshes that follow do not."""
    return guide.look(workspace, retry=st.session_state.pop(RETRY, False))


def _icon(found: Guide) -> str:
    return ICONS.get(found.step.kind, ":blue[:material/flag:]")


def _show_ways(workspace: Workspace, found: Guide) -> None:
    if found.step.tip:
        st.markdown(plain(found.step.tip))
    with st.container(horizontal=True):
        for page, words, query in WAYS.get(found.step.kind, []):
            is_cup = query and workspace.profile.kind != "part"
            link_to(page, "Capture known abnormal samples" if is_cup else words, query)


def _show_counts(workspace: Workspace, found: Guide) -> None:
    st.caption("Labels that count", help=WHY)
    for verdict, need in found.need.items():
        st.progress(min(found.have[verdict] / need, 1.0), _count(workspace, found, verdict))


def _count(workspace: Workspace, found: Guide, verdict: Verdict) -> str:
    have, need, noun = found.have[verdict], found.need[verdict], named(workspace.profile, verdict)
    return f"✓ {have:,} {noun}" if have >= need else f"{have:,} of {need:,} {noun}"
