"""Show what the check for shortcuts and leaks found, and offer the remedies."""

from collections.abc import Sequence

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from labeltool.profiles import Area
from labeltool.records import Role
from labeltool.store import photos
from labeltool.store.reports import Checks, Leak, Shortcut
from labeltool.store.workspace import Workspace
from labeltool.ui.marking import Tool, mark_photo
from labeltool.ui.widgets import carrying_on, plain, progress_bar
from labeltool.vision.decode import encode_png
from labeltool.vision.swatches import Spot
from labeltool.workflow import pictures, rights
from labeltool.workflow.trust import checks, review

LEAKS_SHOWN = 6
EXCLUDE_FIRST = "Exclude that area and retrain or, better, photograph both kinds in the same conditions."
EXCLUDE_AGAIN = "Excluding has not been enough. The sure remedy is to photograph both kinds in the same conditions."
EXCLUDE = Tool("exclude", "Background to hide from the model")


def show_cautions(workspace: Workspace, version: str, place: DeltaGenerator) -> None:
    """It also has Review's list drawn up, so that it is ready when the reviewer gets there."""
    with progress_bar() as progress:
        found = checks.cautions(workspace, version, progress)
    if found:
        place.warning("  \n".join(map(plain, found)) + " See **Checks**.", icon=":material/warning:")
    review.refresh(workspace, version)


def show_checks(workspace: Workspace, version: str) -> None:
    with progress_bar() as progress:
        found = checks.of_version(workspace, version, progress)
    shortcuts, leaks = st.columns([3, 2], border=True)
    with shortcuts:
        st.markdown("**Can the background alone predict the label?**")
        _show_shortcut(workspace, version, found)
    with leaks:
        st.markdown("**Are there test photos that look just like training photos?**")
        _show_leaks(workspace, version, checks.open_leaks(workspace, found))


def _show_shortcut(workspace: Workspace, version: str, found: Checks) -> None:
    shortcut = found.shortcut
    if shortcut is None:
        st.info(found.unchecked, icon=":material/info:")
        return
    if shortcut.area:
        st.warning(
            f"**Yes**, most of all at the {checks.place_of(shortcut.area)}. "
            + (EXCLUDE_AGAIN if workspace.profile.excluded else EXCLUDE_FIRST),
            icon=":material/warning:",
        )
    else:
        st.success("**No**, as far as these photos can tell.", icon=":material/check:")
    with st.popover("Exact figure", type="tertiary"):
        st.markdown(f"From the background alone, the ROC area is {shortcut.auroc:.2f}, where 0.5 is chance.")
    examples, editor = st.columns(2)
    with examples:
        _show_examples(workspace, shortcut)
    if rights.allows(workspace, Role.REVIEWER):
        with editor:
            _offer_exclusion(workspace, version, shortcut)


def _show_examples(workspace: Workspace, shortcut: Shortcut) -> None:
    half = len(shortcut.examples) // 2
    for title, ids in (
        ("✓ Labelled normal", shortcut.examples[:half]),
        ("▲ Labelled abnormal", shortcut.examples[half:]),
    ):
        st.caption(title)
        for column, photo_id in zip(st.columns(half, gap="xsmall"), ids, strict=True):
            column.image(pictures.outlined(workspace, photos.get(workspace, photo_id), shortcut.area), width="stretch")


def _offer_exclusion(workspace: Workspace, version: str, shortcut: Shortcut) -> None:
    excluded = workspace.profile.excluded
    proposed: Sequence[Area] = list(dict.fromkeys([*excluded, *filter(None, [shortcut.area])]))
    picture = encode_png(pictures.outlined(workspace, photos.get(workspace, shortcut.examples[0]), None))
    spots = [Spot(id=str(number), tool=EXCLUDE.id, area=area) for number, area in enumerate(proposed)]
    areas = tuple(
        spot.area for spot in mark_photo(picture, [EXCLUDE], spots, key=f"exclude {proposed}", height="300px")
    )
    if st.button("Exclude the boxed areas and retrain", disabled=areas == excluded):
        with carrying_on():
            checks.exclude_and_retrain(workspace, version, areas)
            st.rerun()


def _show_leaks(workspace: Workspace, version: str, leaks: Sequence[Leak]) -> None:
    if not leaks:
        st.success("**No.** None was found.", icon=":material/check:")
        return
    st.warning(f"**Yes**: {len(leaks)}. They make the test set flatter the model.", icon=":material/warning:")
    if st.button("Take them out of the test set", disabled=not rights.allows(workspace, Role.REVIEWER)):
        checks.close_leaks(workspace, version)
        st.rerun()
    for leak in leaks[:LEAKS_SHOWN]:
        sides = {"Test": leak.test_photo_id, "Training": leak.training_photo_id}
        for column, (side, photo_id) in zip(st.columns(2), sides.items(), strict=True):
            photo = photos.get(workspace, photo_id)
            column.image(pictures.thumbnail(workspace, photo), f"{side}: {plain(photo.name)}")
