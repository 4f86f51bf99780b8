"""Say where the app is, and open it. Streamlit opens no browser for an `st.App`."""

import sys
import threading
import webbrowser

import streamlit as st


def greet() -> None:
    """Streamlit has chosen its port by now, and is listening."""
    host, port = st.get_option("browser.serverAddress"), st.get_option("server.port")
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    address = f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"
    print(f"labeltool is at {address} for as long as this window is open. Ctrl+C stops it.", file=sys.stderr)
    if not st.get_option("server.headless"):
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()  # It may wait for the browser.
