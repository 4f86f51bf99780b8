"""Show what a set-up makes of a photo or a whole folder, before it is saved."""

from collections.abc import Sequence

import streamlit as st

from labeltool.errors import LabeltoolError
from labeltool.store.workspace import Workspace
from labeltool.ui.fields import typed_path
from labeltool.ui.hardware import ask_for_files, ask_for_photos, show_camera, show_small_camera
from labeltool.ui.marking import for_screen, show_picture
from labeltool.ui.setting_up.correcting import show_reading
from labeltool.ui.setting_up.fields import PANEL_PX
from labeltool.ui.widgets import carrying_on, plain, progress_bar
from labeltool.vision.decode import PHOTO_SUFFIXES
from labeltool.workflow import trying
from labeltool.workflow.draft import Draft
from labeltool.workflow.exchange.import_report import counted
from labeltool.workflow.exchange.sources import Source, find_sources
from labeltool.workflow.outcome import Outcome
from labeltool.workflow.trying import ABNORMAL, MOST_TRIED, NORMAL, STANDARD, Batch, Group, Tried

BATCH, SHOWN, GROUP = "photos to try", "tried photo on show", "tried group on show"
FILES, FOLDER, PATH = "Photos", "A folder", "A folder's path"
FEWEST_TO_TELL = 10


def try_photos(workspace: Workspace, draft: Draft) -> Draft:
    outcome = Outcome(workspace, draft)
    setup = outcome.setup
    left, middle, right = st.columns([5, 7, 6])
    with left, st.container(height=PANEL_PX, border=False):
        summary = st.container(gap="xxsmall")
        with carrying_on():
            _ask_what_to_try(workspace)
    if (batch := st.session_state.get(BATCH)) is None:
        with middle:
            show_camera(workspace)
        return draft
    with middle, progress_bar() as progress:
        tried = batch.read(workspace, setup, progress)
    groups = trying.grouped(tried, {standard.photo for standard in draft.standards_in_use})
    at = st.session_state.setdefault(SHOWN, groups[0].photos[0])
    if len(tried) > 1:
        group = _group_on_show(groups, at)
        with summary:
            _summarise(batch, groups, group)
        with middle:
            _browse(tried[at], group, at)
    with middle, carrying_on():
        if seen := tried[at].seen:
            show_picture(for_screen(tried[at].source.read()), seen.regions, spare_px=250)
    with right, st.container(height=PANEL_PX + 20, border=False, gap="xsmall"):
        show_reading(outcome, tried[at])
    return draft


def _ask_what_to_try(workspace: Workspace) -> None:
    st.markdown("**Try another cartridge**, or a whole folder. Nothing is filed.")
    way = st.radio("What to try", [FILES, FOLDER, PATH], horizontal=True, label_visibility="collapsed")
    if (sources := _sources(workspace, way)) is not None:
        st.session_state[BATCH] = Batch(sources)
        for key in (SHOWN, GROUP):
            st.session_state.pop(key, None)
        st.rerun()
    if way != FILES:
        st.caption(f"Of a folder with more than {MOST_TRIED:,} photos, that many are tried.")
    elif BATCH in st.session_state:
        show_small_camera(workspace)


def _sources(workspace: Workspace, way: str) -> list[Source] | None:
    if way == FILES:
        return ask_for_photos(workspace, key="trial") or None
    if way == FOLDER:
        kinds = sorted(PHOTO_SUFFIXES)
        files = ask_for_files("Choose a folder", key="trial folder", type=kinds, accept_multiple_files="directory")
        return sorted(files, key=lambda file: file.name) or None
    with st.form("folder to try", border=False):
        folder = typed_path("Folder on this computer")
        if not st.form_submit_button("Try this folder") or folder is None:
            return None
    if not folder.is_dir():
        raise LabeltoolError(f"There is no folder {folder} on this computer. Check the spelling.")
    return find_sources([folder]).sources


def _group_on_show(groups: Sequence[Group], at: int) -> Group:
    """A correction moves the photo to another group. The one being worked through stays, as long as it has photos."""
    own = next(group for group in groups if at in group.photos)
    title = st.session_state.setdefault(GROUP, own.title)
    return next((group for group in groups if group.title == title), own)


def _summarise(batch: Batch, groups: Sequence[Group], on_show: Group) -> None:
    total = sum(len(group.photos) for group in groups if group.title != STANDARD)
    unsure = sum(len(group.photos) for group in groups if group.remedy)
    if total:
        st.markdown(f"#### {unsure:,} of {counted(total, 'photo')} unsure ({unsure / total:.0%})", anchors=False)
        st.space("xxsmall")
    titles = {group.title for group in groups}
    if total >= FEWEST_TO_TELL and ABNORMAL in titles and NORMAL not in titles:
        st.warning(
            "None reads normal. If some should, open **Abnormal** and correct the pads that are read too high or low.",
            icon=":material/warning:",
        )
    if len(batch.sources) > MOST_TRIED:
        st.caption(f"They are spread evenly over the folder's {len(batch.sources):,}.")
    for group in groups:
        share = "" if group.title == STANDARD else f" ({len(group.photos) / total:.0%})"
        st.button(
            f"{group.title}: {len(group.photos):,}{share}",
            key=f"tried {group.title}",
            type="primary" if group is on_show else "secondary",
            icon=":material/help:" if group.remedy else None,
            on_click=st.session_state.update,
            args=[{GROUP: group.title, SHOWN: group.photos[0]}],
            width="stretch",
        )
        if group.remedy:
            st.caption(plain(group.remedy))


def _browse(one: Tried, group: Group, at: int) -> None:
    before, after = ([other for other in group.photos if side(other)] for side in (at.__gt__, at.__lt__))
    place = f"{len(before) + 1:,} of {len(group.photos):,} · " * (at in group.photos)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        for label, icon, to in (("Back", "chevron_left", before[-1:]), ("Forward", "chevron_right", after[:1])):
            st.button(
                label,
                icon=f":material/{icon}:",
                disabled=not to,
                on_click=st.session_state.update,
                args=[{SHOWN: next(iter(to), at)}],
            )
        st.caption(place + plain(one.source.name))
