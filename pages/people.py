import streamlit as st

from labeltool.store import accounts
from labeltool.ui import people, serving
from labeltool.ui.widgets import header

workspace = serving.current()
controls = header("People")
if accounts.are_on(workspace):
    if controls.button("Add a person", type="primary", icon=":material/person_add:"):
        people.add_person(workspace)
    listed, aside = st.columns([5, 2], gap="large")
    with listed:
        people.show_accounts(workspace)
    with aside:
        people.show_roles()
        people.show_settings(workspace)
else:
    form, aside = st.columns([3, 2], gap="large")
    with form:
        people.offer_accounts(workspace)
    with aside:
        people.show_roles()
