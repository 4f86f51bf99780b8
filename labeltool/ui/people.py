"""The parts of the People page."""

import streamlit as st

from labeltool.records import Role, fold
from labeltool.store import accounts
from labeltool.store.accounts import Account
from labeltool.store.days import local
from labeltool.store.workspace import Workspace
from labeltool.ui.fields import ask_new_password, ask_number
from labeltool.ui.widgets import attempt, carrying_on, plain, role_title
from labeltool.workflow.access import people, sign_in

COLUMNS = (4, 4, 3, 4, 4, 3)
DUTIES = {
    Role.TECHNICIAN: "Captures, labels and retrains.",
    Role.REVIEWER: "Also reviews, corrects other people's labels and pushes models to the rig.",
    Role.ADMINISTRATOR: "Also changes the set-up, looks after accounts and makes backups.",
}


def show_roles() -> None:
    with st.container(border=True):
        for role, duties in DUTIES.items():
            st.markdown(f"**{role_title(role)}**  \n{duties}")


def offer_accounts(workspace: Workspace) -> None:
    st.markdown(
        "**Accounts are off.** Whoever sits at this computer picks a name and can do everything. "
        "With accounts on, each person signs in and has a role. Start with yourself, as the administrator."
    )
    with st.form("turn on"):
        name = st.text_input("Your name", workspace.actor.name, max_chars=people.LONGEST_NAME, autocomplete="username")
        password = ask_new_password()
        if st.form_submit_button("Turn accounts on", type="primary", icon=":material/lock:"):
            attempt(lambda: people.make_administrator(workspace, name, password()))
    st.caption("You will then be asked to sign in. Labels keep the names that they were given under.")


def show_accounts(workspace: Workspace) -> None:
    for column, title in zip(st.columns(COLUMNS), ("Name", "Role", "State", "Last signed in"), strict=False):
        column.caption(title)
    for account in accounts.every(workspace):
        _show_account(workspace, account)


def show_settings(workspace: Workspace) -> None:
    saved = sign_in.idle_minutes(workspace)
    with st.form("idle", border=False):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            minutes = ask_number("Sign out after idle minutes", saved, 1, people.LONGEST_IDLE_MINUTES)
            sent = st.form_submit_button("Save")
        if sent:
            attempt(lambda: people.set_idle_minutes(workspace, minutes.whole()), "The idle time is saved.")
    if st.button("Turn accounts off", icon=":material/lock_open:"):
        _turn_off(workspace)


@st.dialog("Add a person")
def add_person(workspace: Workspace) -> None:
    with st.form("add", border=False):
        name = st.text_input("Name", max_chars=people.LONGEST_NAME, autocomplete="off")
        role = st.radio("Role", DUTIES, format_func=role_title, horizontal=True)
        password = ask_new_password()
        st.caption("Tell them this password. They can change it under their name, at the top of any page.")
        if st.form_submit_button("Add", type="primary"):
            attempt(lambda: people.add(workspace, name, role, password()), f"{name} can now sign in.")


def _show_account(workspace: Workspace, account: Account) -> None:
    key = fold(account.name)
    name, role, state, seen, reset, switch = st.container(key=f"account {key}").columns(
        COLUMNS, vertical_alignment="center"
    )
    name.markdown(f"**{plain(account.name)}**" + (" (you)" if account.name == workspace.actor.name else ""))
    with role:
        _choose_role(workspace, account, f"role {key}")
    state.text("✓ Enabled" if account.enabled else "⊘ Disabled")
    seen.text(local(account.signed_in_at)[:-3] if account.signed_in_at else "Never")
    if reset.button("New password", key=f"reset {key}", width="stretch"):
        _reset_password(workspace, account.name)
    if switch.button(
        "Disable" if account.enabled else "Enable", key=f"switch {key} {account.enabled}", width="stretch"
    ):
        attempt(lambda: people.set_enabled(workspace, account.name, enabled=not account.enabled))


def _choose_role(workspace: Workspace, account: Account, key: str) -> None:
    def save() -> None:
        with carrying_on():
            people.set_role(workspace, account.name, st.session_state[key])

    st.session_state[key] = account.role  # What is stored, also after a change that was refused.
    label = f"Role of {plain(account.name)}"
    st.selectbox(
        label,
        list(Role),
        format_func=role_title,
        key=key,
        on_change=save,
        label_visibility="collapsed",
        filter_mode=None,
    )


@st.dialog("Set a new password")
def _reset_password(workspace: Workspace, name: str) -> None:
    with st.form("reset", border=False):
        st.markdown(f"For **{plain(name)}**, who will be signed out everywhere else.")
        password = ask_new_password()
        if st.form_submit_button("Set the password", type="primary"):
            attempt(lambda: people.reset_password(workspace, name, password()), f"{name} has a new password.")


@st.dialog("Turn accounts off")
def _turn_off(workspace: Workspace) -> None:
    with st.form("turn off", border=False):
        st.markdown("Whoever sits at the computer that runs labeltool will have every right. No other will be served.")
        password = st.text_input("Your password", type="password", autocomplete="current-password")
        if st.form_submit_button("Turn off", type="primary"):
            attempt(lambda: people.turn_off(workspace, password))
