"""What the rig is made of, and how fast it runs."""

import streamlit as st

from labeltool.line_records import Timing
from labeltool.records import Role
from labeltool.store.workspace import Workspace
from labeltool.ui.fields import TypedNumber, ask_number
from labeltool.ui.hardware import pick_hardware, show_camera
from labeltool.ui.widgets import attempt, plain
from labeltool.workflow import pairing, rights
from labeltool.workflow.sorting import line

FINDINGS = {"ok": ":green[✓ OK]", "warning": ":orange[! Warning]", "fault": ":red[✕ Fault]"}


def choose_hardware(workspace: Workspace) -> None:
    choice, proof = st.columns(2, gap="large")
    with choice:
        if address := pairing.paired_with(workspace):
            _offer_to_unpair(workspace, address)
        else:
            pick_hardware(workspace)
            _offer_to_pair(workspace)
    with proof:
        if st.button("Check the rig", icon=":material/stethoscope:"):
            _show_checks(workspace)
        show_camera(workspace)


def _show_checks(workspace: Workspace) -> None:
    from labeltool.workflow import doctor

    with st.spinner("Checking"):
        found = doctor.examine(workspace)
    st.markdown("  \n".join(f"**{FINDINGS[one.state]}** {plain(f'{one.subject}: {one.message}')}" for one in found))


def _offer_to_pair(workspace: Workspace) -> None:
    if not rights.allows(workspace, Role.ADMINISTRATOR):
        return
    with st.expander("Use a rig on another machine"), st.form("pairing", border=False):
        place = st.text_input("Its address", placeholder="host:port", max_chars=300)
        code = st.text_input("The pairing code that it shows", type="password", max_chars=300, autocomplete="off")
        if st.form_submit_button("Pair", type="primary", icon=":material/link:"):
            attempt(lambda: pairing.pair(workspace, place.strip(), code.strip()), "The rig is paired.")


def _offer_to_unpair(workspace: Workspace, address: str) -> None:
    st.markdown(f"The rig is on another machine, at {plain(address)}. Its cameras and board are chosen there.")
    if rights.allows(workspace, Role.ADMINISTRATOR) and st.button("Unpair", icon=":material/link_off:"):
        attempt(lambda: pairing.unpair(workspace), "The rig is unpaired.")


def edit_timing(workspace: Workspace) -> None:
    may_change, saved = rights.allows(workspace, Role.ADMINISTRATOR), line.timing_of(workspace).model_dump()
    with st.form("timing", border=False):
        columns, typed = st.columns(3, gap="large"), {}
        for index, (name, field) in enumerate(Timing.model_json_schema()["properties"].items()):
            label, unit = field["description"].removesuffix("."), "ms" * name.endswith("_ms")
            with columns[index % 3]:
                bounds = field["minimum"], field["maximum"]
                typed[name] = ask_number(label, saved[name], *bounds, unit=unit, disabled=not may_change)
        if st.form_submit_button("Save the timing", type="primary", icon=":material/save:", disabled=not may_change):
            attempt(lambda: _save_timing(workspace, typed), "It holds from the next part.")
    if not may_change:
        st.caption("An administrator can change these.")


def _save_timing(workspace: Workspace, typed: dict[str, TypedNumber]) -> None:
    line.set_timing(workspace, Timing(**{name: field.whole() for name, field in typed.items()}))
