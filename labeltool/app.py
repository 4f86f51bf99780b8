"""The app. `streamlit run` looks for this literal `st.App(...)`: built any other way, it loses its middleware."""

import streamlit as st

from labeltool.ui.guard import middleware
from labeltool.ui.routes import routes, sign_in
from labeltool.ui.routes.routing import exception_handlers
from labeltool.ui.serving import lifespan
from labeltool.ui.widgets import show_failure

app = st.App(
    "ui/main.py",
    routes=[*sign_in.routes, *routes],
    middleware=middleware,
    lifespan=lifespan,
    exception_handlers=exception_handlers,
    on_script_error=show_failure,
)
