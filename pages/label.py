import streamlit as st

from labeltool.ui import guiding, serving
from labeltool.ui.decks import show_deck
from labeltool.ui.widgets import header

with header("Label"):
    ways = ["One at a time", "Grid of look-alikes"]
    way = st.segmented_control("Show", ways, default=ways[0], required=True, label_visibility="collapsed")
guiding.show_line()
show_deck(serving.current(), "label" if way == ways[0] else "grid")
