"""Show what a set-up makes of a photo, before it is saved."""

from html import escape

import numpy as np
import streamlit as st

from labeltool.profiles import Profile
from labeltool.records import Rgb, Verdict
from labeltool.store.workspace import Setup, Workspace
from labeltool.ui.hardware import ask_for_photo, show_camera, show_small_camera
from labeltool.ui.marking import for_screen, show_picture
from labeltool.ui.swatches import block
from labeltool.ui.widgets import carrying_on, plain
from labeltool.workflow import set_up
from labeltool.workflow.set_up import Trial

PHOTO = "photo to try"
WORDS = {Verdict.NORMAL: "✓ Normal", Verdict.ABNORMAL: "▲ Abnormal", Verdict.UNSURE: "? Unsure"}


def try_cartridge(workspace: Workspace, setup: Setup) -> None:
    left, right = st.columns([4, 3])
    with right:
        result = st.container()
        st.markdown("**Try another cartridge**, one whose result you know. The photo is not kept.")
        if photo := ask_for_photo(workspace, key="trial"):
            st.session_state[PHOTO] = photo
            st.rerun()
    if (photo := st.session_state.get(PHOTO)) is None:
        with left:
            show_camera(workspace)
        return
    with right:
        show_small_camera(workspace)
    with result, carrying_on():
        with st.spinner("Reading the photo. The first reading with a new chart takes longest."):
            trial = set_up.try_on(workspace, setup, photo)
        _show_trial(setup.profile, trial)
        with left:
            show_picture(for_screen(photo), trial.seen.regions)


def _show_trial(profile: Profile, trial: Trial) -> None:
    reading = trial.reading
    if note := (reading.note if reading else trial.seen.problem):
        st.warning(f"**{WORDS[Verdict.UNSURE]}.** {plain(note)}")
    elif reading is None:
        st.success("✓ The photo can be used. With no chart, a reading needs labels and a retrain.")
    elif reading.verdict == Verdict.NORMAL:
        st.success(f"**{WORDS[reading.verdict]}**, by the chart alone (not yet validated)")
    else:
        st.error(f"**{WORDS[reading.verdict]} screen (presumptive)**, by the chart alone (not yet validated)")
    if reading and reading.pads:
        tiles = np.split(trial.seen.pixels, len(profile.pads), axis=1)
        rows = "".join(
            f"<tr><th align=left>{escape(pad.name)}</th><td width=50>{block(_colour(tile))}</td>"
            f"<td>&ensp;{escape(pad.level)}</td><td>{WORDS[pad.verdict]}</td></tr>"
            for pad, tile in zip(reading.pads, tiles, strict=True)
        )
        st.html(f"<table width=100%>{rows}</table>")


def _colour(tile: Rgb) -> str:
    return "#" + np.median(tile[: tile.shape[1]], axis=(0, 1)).astype(np.uint8).tobytes().hex()
