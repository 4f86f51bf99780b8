"""The app. `streamlit run` looks for this literal `st.App(...)`: built any other way, it loses its middleware."""

import streamlit as st

from labeltool.ui.guard import middleware
from labeltool.ui.late import lifespan, show_failure
from labeltool.ui.routes import routes
from labeltool.ui.routes.routing import exception_handlers

app = st.App(
    "ui/main.py",
    routes=routes,
    middleware=middleware,
    lifespan=lifespan,
    exception_handlers=exception_handlers,
    on_script_error=show_failure,
)
