from labeltool.ui import serving
from labeltool.ui.decks import show_deck
from labeltool.ui.widgets import header

header("Label")
show_deck(serving.current(), "label")
