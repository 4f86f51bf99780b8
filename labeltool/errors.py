"""Failures that a user can act on."""

import errno
import re

from pydantic import ValidationError

REMEDIES: dict[int | None, str] = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "Make room on the disk, and try again."),
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), "Check that it can be read and written to."),
}


class LabeltoolError(Exception):
    """The message names the cause and the remedy in plain words, and is shown as it is."""


class BadPhotoError(LabeltoolError):
    """A file that cannot be used as a photo."""


class DamagedModelError(LabeltoolError):
    """A file of a model version is missing, or is not as it was written."""


class CameraError(LabeltoolError):
    """The camera has no fresh picture to give."""


class RigError(LabeltoolError):
    """The rig cannot be reached, or refused a request."""


class NotAllowedError(LabeltoolError):
    """This person's role does not cover it."""


class StoreError(LabeltoolError):
    """The database cannot be used just now. The same request may succeed later."""


def in_words(error: Exception) -> str:
    """The system's own failures get a remedy too."""
    if not isinstance(error, OSError):
        return str(error)
    remedy = REMEDIES.get(error.errno, "")
    return f"Cannot use {without_draft(error.filename or 'a file')}: {error.strerror or error}. {remedy}".strip()


def without_draft(path: object) -> str:
    """Files are written under a hidden name first, which means nothing to the reader. This names its folder."""
    return re.sub(r"[/\\]\.[0-9a-f]{32}\.part.*", "", str(path))


def first_fault(error: ValidationError) -> str:
    """Say where the first fault in a document is, counting list items from 1."""
    fault = error.errors()[0]
    place = " ".join(str(part + 1) if isinstance(part, int) else part for part in fault["loc"])
    message = fault["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message
