"""The Records page: specimens and their reports, and the audit log."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from datetime import date
from functools import partial
from typing import Any, TypeVar

import streamlit as st

from labeltool.records import Role, Verdict
from labeltool.store import audit, lots, results
from labeltool.store.days import local
from labeltool.store.results import Result
from labeltool.store.workspace import Workspace
from labeltool.ui.widgets import carrying_on, offer_download, page_path, plain
from labeltool.workflow import predict, rights
from labeltool.workflow.lab import records, reports

HEIGHT = 490
FIRST_DAY = date(2000, 1, 1)

Choice = TypeVar("Choice")


def offer_day_report(workspace: Workspace) -> None:
    with st.popover("Report for a day", icon=":material/calendar_today:"):
        day = st.date_input("Day", min_value=FIRST_DAY, max_value="today", format="YYYY-MM-DD")
        with st.container(horizontal=True):
            _offer_report(workspace, f"days/{day}", f"report-{day}", partial(reports.of_day, workspace, day))


def show_specimens(workspace: Workspace) -> None:
    search = _ask_for_specimens(workspace)
    page = records.search(workspace, search, _page_number(search))
    if not page.rows:
        st.info("No specimen matches." if any(asdict(search).values()) else "There are no specimens yet.")
        return
    table, detail = st.columns([5, 3])
    with table:
        chosen = _choose(workspace, page.rows, key=f"specimens {search} {_page_number(search)}")
        _turn_pages(search, page, "unresolved first, then the newest")
    with detail:
        with st.container(height=HEIGHT):
            st.html(reports.of_specimen(workspace, chosen.id, whole_page=False))
        _offer_deeds(workspace, chosen)


def show_audit_log(workspace: Workspace) -> None:
    with st.container(horizontal=True):
        search = audit.Search(
            _days(), _pick("Person", audit.people(workspace)), _pick("Deed", audit.actions(workspace))
        )
    page = records.audit_log(workspace, search, _page_number(search))
    if not page.rows:
        st.info("Nothing in the audit log matches.")
        return
    rows = [{"When": local(one.at), "Who": one.person, "Did": one.action, "Detail": one.detail} for one in page.rows]
    with st.container(height=HEIGHT, border=False):
        st.table([{name: plain(text) for name, text in row.items()} for row in rows], border="horizontal")
    _turn_pages(search, page, "the newest first")


def _ask_for_specimens(workspace: Workspace) -> results.Search:
    every_lot = {lot.id: lot.name for lot in reversed(lots.every(workspace))}
    with st.container(horizontal=True):
        return results.Search(
            text=st.text_input("Specimen", placeholder="ID or file name starts with", max_chars=200).strip(),
            days=_days(),
            person=_pick("Person", results.people(workspace)),
            verdict=_pick("Result", list(Verdict), partial(records.verdict_words, workspace)),
            lot_id=_pick("Lot", list(every_lot), every_lot.__getitem__) if every_lot else None,
            version=_pick("Model", results.versions(workspace), predict.short_name),
        )


def _pick(label: str, choices: Sequence[Choice], words: Callable[[Choice], str] = str) -> Choice | None:
    return st.selectbox(label, choices, None, words, key=f"records {label}", placeholder="Any")


def _days() -> tuple[date, date] | None:
    days = st.date_input("Days", [], FIRST_DAY, "today", format="YYYY-MM-DD", width=250)
    return (days[0], days[-1]) if days else None


def _choose(workspace: Workspace, rows: Sequence[Result], key: str) -> Result:
    """New captures shift the rows, so the choice is kept by specimen and the table's own mark follows it."""
    ids = [row.id for row in rows]
    chosen = st.session_state.get("specimen")
    place = ids.index(chosen) if chosen in ids else 0
    key = f"{key} {ids}"

    def remember() -> None:
        picked = st.session_state[key].selection
        st.session_state.specimen = ids[picked.cells[0][0] if picked.cells else picked.rows[0]]
        if picked.cells:  # A click anywhere in a row chooses it, as one on its mark does.
            st.session_state[key] = {"selection": {"rows": [picked.cells[0][0]], "cells": []}}

    st.dataframe(
        _table(workspace, rows),
        height=HEIGHT,
        key=key,
        on_select=remember,
        selection_mode=["single-row-required", "single-cell"],
        selection_default={"selection": {"rows": [place]}},
    )
    return rows[place]


def _table(workspace: Workspace, rows: Sequence[Result]) -> dict[str, list[str]]:
    columns = {
        "Specimen": [row.title for row in rows],
        "When": [local(row.at)[:-3] for row in rows],
        "Result": [records.verdict_words(workspace, row.verdict) for row in rows],
        "Status": [records.standing_words(row) for row in rows],
        "Note": [records.remarks(row) for row in rows],
        "Lot": [row.lot or "" for row in rows],
    }
    return {name: values for name, values in columns.items() if any(values)}


def _page_number(search: object) -> int:
    """A new search starts on its first page."""
    turned, number = st.session_state.get("records page", (None, 0))
    return number if turned == search else 0


def _turn_pages(search: object, page: records.Page[Any], order: str) -> None:
    number, first = _page_number(search), _page_number(search) * records.PAGE
    with st.container(horizontal=True, vertical_alignment="center"):
        for text, step, possible in (("Previous", -1, number > 0), ("Next", 1, page.has_more)):
            turn = {"records page": (search, number + step)}
            st.button(text, disabled=not possible, on_click=st.session_state.update, args=[turn])
        st.caption(f"{first + 1:,} to {first + len(page.rows):,}, {order}")


def _offer_new_id(workspace: Workspace, chosen: Result) -> None:
    with st.popover("ID", icon=":material/edit:"), st.form(f"id {chosen.id}", clear_on_submit=True, border=False):
        typed = st.text_input(f"The right ID for {plain(chosen.title)}", max_chars=100)
        reason = st.text_input("Why", max_chars=200)
        if st.form_submit_button("Correct the ID"):
            with carrying_on():
                records.correct_id(workspace, chosen.id, typed, reason)
                st.rerun()


def _offer_deeds(workspace: Workspace, chosen: Result) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        make = partial(reports.of_specimen, workspace, chosen.id)
        _offer_report(workspace, f"specimens/{chosen.id}", f"report-{chosen.id}", make)
        if rights.allows(workspace, Role.REVIEWER):
            _offer_new_id(workspace, chosen)
        if not chosen.resolved:
            asked = {"specimen": str(chosen.id)}
            st.page_link(page_path("capture"), label="Confirm it", icon=":material/arrow_forward:", query_params=asked)


def _offer_report(workspace: Workspace, path: str, name: str, make: Callable[[], str]) -> None:
    st.link_button("Open to print", f"/api/{workspace.uid}/reports/{path}", type="primary", icon=":material/print:")
    offer_download("Download", make, f"{name}.html", mime="text/html", key=path)
