"""Failures that a user can act on."""

from pydantic import ValidationError


class LabeltoolError(Exception):
    """The message names the cause and the remedy in plain words, and is shown as it is."""


class BadPhotoError(LabeltoolError):
    """A file that cannot be used as a photo."""


class CameraError(LabeltoolError):
    """The camera has no fresh picture to give."""


class RigError(LabeltoolError):
    """The rig cannot be reached, or refused a request."""


class NotAllowedError(LabeltoolError):
    """This person's role does not cover it."""


class StoreError(LabeltoolError):
    """The database cannot be used just now. The same request may succeed later."""


def first_fault(error: ValidationError) -> str:
    """Say where the first fault in a document is, counting list items from 1."""
    fault = error.errors()[0]
    place = " ".join(str(part + 1) if isinstance(part, int) else part for part in fault["loc"])
    message = fault["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message
