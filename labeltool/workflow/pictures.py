"""Stored photos as a browser shows them: decoded in the same way as for the model."""

from labeltool.errors import LabeltoolError
from labeltool.records import Method, Photo
from labeltool.store import photos
from labeltool.store.workspace import Workspace
from labeltool.vision.decode import decode, encode_jpeg, encode_png
from labeltool.vision.geometry import fitted
from labeltool.workflow.explain import explain_stored
from labeltool.workflow.preparing import prepared

SCREEN_SIDE = 1024
LARGE_SIDE = 4096


def for_screen(workspace: Workspace, sha256: str, *, large: bool) -> bytes:
    side = LARGE_SIDE if large else SCREEN_SIDE
    return encode_jpeg(
        decode(photos.read_original(workspace, _photo(workspace, sha256)), at_least=side), long_side=side
    )


def as_prepared(workspace: Workspace, sha256: str) -> bytes:
    return encode_png(prepared(workspace, _photo(workspace, sha256)).pixels)


def overlay_layer(workspace: Workspace, sha256: str, version: str, method: Method) -> tuple[bytes, str]:
    """A transparent picture to stretch over the photo, and its caption."""
    photo = _photo(workspace, sha256)
    found = explain_stored(workspace, version, photo, method)
    return encode_png(found.layer(fitted((photo.width, photo.height), SCREEN_SIDE))), found.attribution.caption


def _photo(workspace: Workspace, sha256: str) -> Photo:
    photo = photos.with_hash(workspace, sha256)
    if photo is None:
        raise LabeltoolError("That photo is not in this workspace. Reload the page.")
    return photo
