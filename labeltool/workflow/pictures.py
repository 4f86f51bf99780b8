"""Stored photos as a browser shows them: decoded in the same way as for the model."""

import cv2
import numpy as np

from labeltool.errors import BadPhotoError, LabeltoolError
from labeltool.profiles import Area
from labeltool.records import Method, Photo, Rgb
from labeltool.store import photos
from labeltool.store.workspace import Workspace
from labeltool.vision.decode import decode, encode_jpeg, encode_png
from labeltool.vision.geometry import fitted, resize, size_of, window
from labeltool.vision.overlay import TOWARDS_ABNORMAL
from labeltool.workflow import cache
from labeltool.workflow.explain import evidence_of, explain_stored
from labeltool.workflow.preparing import prepared
from labeltool.workflow.trust.evidence import Evidence

THUMBNAIL_SIDE = 224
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


def evidence(workspace: Workspace, sha256: str, version: str) -> Evidence:
    photo = _photo(workspace, sha256)
    return evidence_of(workspace, version, photo, explain_stored(workspace, version, photo, Method.GRADCAM_PP))


def outlined(workspace: Workspace, photo: Photo, area: Area | None) -> Rgb:
    """The prepared picture, with a frame around this area."""
    pixels = prepared(workspace, photo).pixels.copy()
    if area:
        rows, columns = window(area, size_of(pixels))
        corners = (columns.start, rows.start), (columns.stop - 1, rows.stop - 1)
        cv2.rectangle(pixels, *corners, TOWARDS_ABNORMAL, max(len(pixels) // 60, 1))
    return pixels


def thumbnail(workspace: Workspace, photo: Photo) -> Rgb:
    """Of the whole photo. One that has gone missing is black."""
    path = cache.path_for(workspace, "thumbnail", photo)
    if found := cache.load(path):
        return found[0]
    try:
        whole = decode(photos.read_original(workspace, photo), at_least=THUMBNAIL_SIDE)
    except BadPhotoError:
        return np.zeros((THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3), np.uint8)
    small = resize(whole, fitted(size_of(whole), THUMBNAIL_SIDE))
    cache.save(path, small, {})
    return small


def _photo(workspace: Workspace, sha256: str) -> Photo:
    photo = photos.with_hash(workspace, sha256)
    if photo is None:
        raise LabeltoolError("That photo is not in this workspace. Reload the page.")
    return photo
