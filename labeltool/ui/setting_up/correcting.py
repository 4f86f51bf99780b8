"""Show how one tried photo is read, and let a person say what a pad really is."""

from collections.abc import Sequence
from html import escape

import streamlit as st

from labeltool.profiles import Profile
from labeltool.records import PadReading, Verdict
from labeltool.ui.setting_up.fields import change
from labeltool.ui.swatches import block, strip
from labeltool.ui.widgets import plain
from labeltool.workflow import standards
from labeltool.workflow.draft import Draft
from labeltool.workflow.outcome import Outcome
from labeltool.workflow.trying import Tried
from labeltool.workflow.wet_colours import blank_colour, pad_colours

WORDS = {Verdict.NORMAL: "✓ Normal", Verdict.ABNORMAL: "▲ Abnormal", Verdict.UNSURE: "? Unsure"}
TINTED = (
    "The blank shows that this sample has a colour of its own, so the photo cannot correct the row. "
    "Save, then label photos like it: the model learns to allow for that colour."
)


def show_reading(outcome: Outcome, tried: Tried) -> None:
    reading, profile = tried.reading, outcome.setup.profile
    if tried.note:
        st.warning(f"**{WORDS[Verdict.UNSURE]}.** {plain(tried.note)}")
    elif reading is None:
        st.success("✓ The photo can be used. With no chart and no standards, a reading needs labels and a retrain.")
    elif reading.verdict == Verdict.NORMAL:
        st.success(f"**{WORDS[reading.verdict]}**, by the chart alone (not yet validated)")
    else:
        st.error(f"**{WORDS[reading.verdict]} screen (presumptive)**, by the chart alone (not yet validated)")
    if reading and reading.pads and tried.seen:
        st.html(_table(profile, reading.pads, pad_colours(profile, tried.seen)))
    if tried.seen and not tried.problem and standards.is_tinted(outcome, blank_colour(profile, tried.seen)):
        st.info(TINTED, icon=":material/water_drop:")
        _list_corrections(outcome, tried)
    elif reading and reading.pads and not tried.problem:
        _offer_to_correct(outcome, tried, reading.pads)
    else:
        _list_corrections(outcome, tried)
    for doubt in standards.doubts(outcome):
        st.warning(plain(doubt), icon=":material/warning:")


def _table(profile: Profile, readings: Sequence[PadReading], colours: Sequence[str]) -> str:
    rows = "".join(
        f"<tr><th align=left>{escape(pad.name)}</th><td width=44>{block(colour)}</td>"
        f"<td width=44>{block(level.colour)}</td><td>&ensp;{escape(level.name)}</td><td>{WORDS[read.verdict]}</td></tr>"
        for pad, read, colour in zip(profile.pads, readings, colours, strict=True)
        if (level := pad.level(read.level))
    )
    heads = "<tr style='font-size:12px;opacity:.7'><td></td><td>Pad</td><td colspan=3>Read as</td></tr>"
    return f"<table width=100%>{heads}{rows}</table>"


def _offer_to_correct(outcome: Outcome, tried: Tried, readings: Sequence[PadReading]) -> None:
    """After each correction the fields start afresh, on the next pad that is in doubt."""
    draft, standard = outcome.draft, outcome.draft.standard(tried.digest)
    key = f"{draft.uid} {tried.digest} {standard and standard.levels} really"
    doubts = [(pad.verdict == Verdict.UNSURE, pad.name in (tried.note or "")) for pad in readings]

    def correct(now: Draft) -> Draft:
        now, photo = standards.add(Outcome(outcome.workspace, now), tried.source.read(), tried.source.name)
        return standards.with_level(now, photo, pad, level)

    first, second, third = st.columns([4, 4, 3], vertical_alignment="bottom", gap="xsmall")
    pad = first.selectbox("This pad", list(draft.pads), doubts.index(max(doubts)), draft.pads.__getitem__, key=key)
    row = outcome.rows[pad]
    level = second.selectbox("is really", list(row), None, draft.name_of, key=f"{key} {pad}", placeholder="Level")
    third.button("Correct it", disabled=level is None, on_click=change, args=[outcome.workspace, correct])
    _list_corrections(outcome, tried)
    st.html(strip(draft.pads[pad], list(row.values()), [draft.name_of(level) for level in row]))
    st.caption("The level that you choose takes this pad's colour, as from a standard.")


def _list_corrections(outcome: Outcome, tried: Tried) -> None:
    draft = outcome.draft
    if (standard := draft.standard(tried.digest)) in draft.standards_in_use and standard:
        said = [
            f"{name} {draft.name_of(standard.levels[pad])}"
            for pad, name in draft.pads.items()
            if pad in standard.levels
        ]
        line = st.container(horizontal=True, vertical_alignment="center", gap="xsmall")
        line.markdown(f"This photo is a standard for **{plain(', '.join(said))}**.")
        line.button(
            "Take that back",
            type="tertiary",
            icon=":material/undo:",
            on_click=change,
            args=[outcome.workspace, lambda now: standards.remove(now, tried.digest)],
        )
