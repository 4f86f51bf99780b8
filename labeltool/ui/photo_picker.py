"""Choose photos to add: by upload or from a folder on this computer, with a label table if there is one."""

from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from labeltool.errors import LabeltoolError
from labeltool.records import Verdict
from labeltool.store.workspace import Workspace
from labeltool.ui.fields import typed_path
from labeltool.ui.widgets import carrying_on, plain, progress_bar
from labeltool.vision.decode import PHOTO_SUFFIXES
from labeltool.workflow import background, queue
from labeltool.workflow.exchange.import_report import counted
from labeltool.workflow.exchange.importing import import_photos, table_for
from labeltool.workflow.exchange.label_tables import TABLE_SUFFIXES
from labeltool.workflow.exchange.matching import TableFile
from labeltool.workflow.exchange.sources import CLASS_FOLDERS, Meanings, Source, find_sources, folders_to_ask_about
from labeltool.workflow.exchange.tables import MAX_TABLE_BYTES

FOLDERS_ASKED_AT_ONCE = 12
NOT_A_LABEL = "neither"
KNOWN = {"All known bad (scrap bin)": Verdict.ABNORMAL, "All known good": Verdict.NORMAL, "Mixed, or not known": None}


@dataclass(frozen=True)
class Picked:
    sources: list[Source]
    table: TableFile | None
    meanings: Meanings
    known: Verdict | None
    uploaded: bool


def pick_photos(*, local: bool = True) -> Picked | None:
    """None until there is something to add and every question has an answer. `local` offers this computer's folders."""
    batch = st.session_state.setdefault("batch", 0)
    left, right = st.columns([3, 2], gap="large")
    with left:
        sources, folder = _pick_sources(batch, local=local)
        known = _ask_known(batch)
    with right:
        uploaded = st.file_uploader(
            "Label table, if you have one",
            TABLE_SUFFIXES,
            max_upload_size=MAX_TABLE_BYTES // 10**6,
            key=f"table {batch}",
        )
        st.caption(
            "CSV or Excel with the columns `file` and `label`, or an export of Label Studio. Without one, folders "
            "named `normal` and `abnormal` label the photos in them, and other photos wait on the Label page."
        )
    table = (
        TableFile(uploaded.name, uploaded.getvalue(), folder)
        if uploaded
        else table_for([folder] if folder else [], None)
    )
    if table:
        right.caption(f"Labels from {plain(table.name)}.")
    meanings = {} if table or known else _ask_meanings(folders_to_ask_about(sources))
    return Picked(sources, table, meanings, known, not folder) if (sources or table) and meanings is not None else None


def add_picked(workspace: Workspace, picked: Picked) -> None:
    """Import, empty the picker, and keep the report for `show_report`."""
    with progress_bar() as progress:
        st.session_state.report = import_photos(
            workspace, picked.sources, picked.table, meanings=picked.meanings, known=picked.known, progress=progress
        )
    st.session_state.batch += 1
    st.session_state.uploaded = picked.uploaded
    background.get_ready(workspace)
    queue.refresh(workspace)


def _pick_sources(batch: int, *, local: bool) -> tuple[list[Source], Path | None]:
    ways = ["Choose a folder", "Choose files", "Type a folder's path"]
    way = st.radio("Photos", ways if local else ways[:2], horizontal=True)
    if way == ways[2]:
        typed = typed_path("Folder on this computer", key=f"path {batch}")
        with carrying_on():
            return _in_folder(typed) if typed else ([], None)
        return [], None
    uploads = st.file_uploader(
        way,
        type=sorted(PHOTO_SUFFIXES) if way == ways[0] else None,
        accept_multiple_files="directory" if way == ways[0] else True,
        label_visibility="collapsed",
        key=f"{way} {batch}",
    )
    if uploads:
        st.caption(f"{counted(len(uploads), 'photo')} chosen.")
    return [Source(upload.name, upload.getvalue()) for upload in uploads], None


def _ask_known(batch: int) -> Verdict | None:
    said = st.radio("These photos are", list(KNOWN), len(KNOWN) - 1, horizontal=True, key=f"known {batch}")
    st.caption(
        "Known bad ones are the quickest way to a model that passes. Take them as they come, with the fault in view, "
        "and not those that a model rejected."
    )
    return KNOWN[said]


def _in_folder(folder: Path) -> tuple[list[Source], Path]:
    if not folder.is_dir():
        raise LabeltoolError(f"There is no folder {folder} on this computer. Check the spelling.")
    sources = find_sources([folder]).sources
    st.caption(f"{counted(len(sources), 'photo')} chosen.")
    return sources, folder


def _ask_meanings(names: list[str]) -> Meanings | None:
    if not names:
        return {}
    many = len(names) > FOLDERS_ASKED_AT_ONCE
    with st.expander("What do these folder names mean?", expanded=not many):
        return _pick_from_many(names) if many else _ask_each(names)


def _ask_each(names: list[str]) -> Meanings | None:
    choices = [*CLASS_FOLDERS, NOT_A_LABEL]
    answers = {
        name: st.radio(f"The folder name **{plain(name)}** means", choices, None, horizontal=True) for name in names
    }
    return None if None in answers.values() else {name: CLASS_FOLDERS.get(answers[name] or "") for name in names}


def _pick_from_many(names: list[str]) -> Meanings:
    """These are dates or batches far more often than labels, and may be thousands, so no answer is needed."""
    meanings: dict[str, Verdict | None] = dict.fromkeys(names)
    for word, verdict in CLASS_FOLDERS.items():
        unsaid = [name for name in names if meanings[name] is None]
        meanings |= dict.fromkeys(
            st.multiselect(f"Folder names that mean {word}", unsaid, key=f"{word} {hash(tuple(names))}"), verdict
        )
    return meanings
