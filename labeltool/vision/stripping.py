"""A copy of a photo that shows the same picture and says nothing else, such as where it was taken.

Location can hide in EXIF, XMP, IPTC, makers' notes, comments and appended pictures, so nothing is searched for: only
what draws the picture is kept.
"""

import re
from collections.abc import Iterator

from PIL import ExifTags, Image

from labeltool.vision.decode import decode, encode_png, orientation_of

_START, _END, _SCAN, _EXIF, _COMMENT = b"\xff\xd8", b"\xff\xd9", b"\xff\xda", b"\xff\xe1", 0xFE
# Within a scan's data, 0xFF is followed only by zero or by a restart marker.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_COLOUR_SEGMENTS = {0xE0: b"JFIF\0", 0xE2: b"ICC_PROFILE\0", 0xEE: b"Adobe"}


def stripped(data: bytes) -> tuple[bytes, str]:
    """The copy and its suffix. A JPEG is not compressed again; other formats become a PNG of the decoded picture."""
    if not data.startswith(_START):
        return encode_png(decode(data)), ".png"
    kept = [segment for segment in _segments(data) if segment != _END and _draws(segment)]
    after_jfif = int(kept[0].startswith(b"\xff\xe0")) if kept else 0
    kept.insert(after_jfif, _orientation_segment(orientation_of(data)))
    return b"".join([_START, *kept, _END]), ".jpg"


def lacks_its_end(data: bytes) -> bool:
    """A JPEG or PNG decodes without its last few bytes, though it is not yet completely written."""
    if data.startswith(_START):
        return _END not in _segments(data)
    return data.startswith(b"\x89PNG") and b"IEND\xaeB`\x82" not in data


def _segments(jpeg: bytes) -> Iterator[bytes]:
    """Up to the end of the first picture."""
    at = len(_START)
    while marker := _MARKER.search(jpeg, at):
        if marker[0] == _END:
            yield _END
            return
        at = marker.end() + int.from_bytes(jpeg[marker.end() : marker.end() + 2])
        if marker[0] == _SCAN:
            at = following.start() if (following := _MARKER.search(jpeg, at)) else len(jpeg)
        yield jpeg[marker.start() : at]


def _draws(segment: bytes) -> bool:
    code = segment[1]
    if code in _COLOUR_SEGMENTS:
        return segment.startswith(_COLOUR_SEGMENTS[code], 4)
    return not (0xE0 <= code <= 0xEF or code == _COMMENT)


def _orientation_segment(orientation: int) -> bytes:
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    body = exif.tobytes()
    return b"" if orientation == 1 else _EXIF + (len(body) + 2).to_bytes(2) + body
