"""Choose the area of a part's photos that is looked at."""

from contextlib import suppress

import streamlit as st

from labeltool.errors import BadPhotoError
from labeltool.store import photos
from labeltool.store.workspace import Workspace
from labeltool.ui.hardware import ask_for_photo, show_camera, show_small_camera
from labeltool.ui.marking import HOW_TO_FIX, Tool, mark_photo
from labeltool.ui.setting_up.saving import SAVED
from labeltool.ui.widgets import carrying_on, plain
from labeltool.vision.swatches import Spot
from labeltool.workflow import set_up

PHOTO = "photo of a part"
REGION = Tool("region", "Region", single=True)


def edit_region(workspace: Workspace) -> None:
    photo = st.session_state.get(PHOTO) or _newest_photo(workspace)
    left, right = st.columns([5, 2])
    with right:
        st.markdown(
            "**Drag a box** around the place where parts lie, with room to spare. Only that is looked at, "
            "so rails, labels and other parts do not count. With no box, the whole photo is."
        )
        result = st.container()
        if fresh := ask_for_photo(workspace, key="region"):
            st.session_state[PHOTO] = fresh
            st.rerun()
        if photo:
            show_small_camera(workspace)
    with left, carrying_on():
        if photo is None:
            show_camera(workspace)
            return
        saved = workspace.profile.region
        key = f"region {saved}"
        spots = st.session_state.get(key, [Spot(id=REGION.id, tool=REGION.id, area=saved)] if saved else [])
        spots = st.session_state[key] = mark_photo(photo, [REGION], spots, key=key, height="calc(100vh - 150px)")
        with result:
            _offer_to_save(workspace, spots[0] if spots else None, photo)


def _offer_to_save(workspace: Workspace, spot: Spot | None, photo: bytes) -> None:
    st.caption(HOW_TO_FIX)
    region = spot.area if spot else None
    seen = set_up.try_on(workspace, set_up.with_region(workspace, region, photo), photo).seen
    if seen.problem:
        st.warning(plain(seen.problem), icon=":material/warning:")
    else:
        st.image(
            seen.pixels, "What the model sees", width=round(min(300, 140 * seen.pixels.shape[1] / len(seen.pixels)))
        )
    changed = region != workspace.profile.region
    if changed and workspace.profile.excluded:
        st.caption("Saving also clears the areas that were excluded in Review.")
    if st.button("Save the region", type="primary", icon=":material/save:", disabled=not changed):
        st.session_state[SAVED] = set_up.save_region(workspace, region, photo)
        st.rerun()


def _newest_photo(workspace: Workspace) -> bytes | None:
    newest = photos.last_id(workspace)
    with suppress(BadPhotoError):
        return photos.read_original(workspace, photos.get(workspace, newest)) if newest else None
    return None
