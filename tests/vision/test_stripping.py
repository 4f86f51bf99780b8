import io

import numpy as np
import pytest
from PIL import ExifTags, Image

from labeltool.vision.decode import PHOTO_SUFFIXES, decode
from labeltool.vision.stripping import stripped

PLACE = b"Secret Street"


def located(file_format, **options):
    """Turned on its side, and saying where it was taken in every way that the format allows."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.ImageDescription] = 6, PLACE.decode()
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (51.0, 30.0, 0.0), ExifTags.GPS.GPSMapDatum: PLACE.decode()}
    image, file = Image.fromarray(np.random.default_rng(0).integers(0, 255, (40, 60, 3), np.uint8)), io.BytesIO()
    image.save(file, file_format, exif=exif.tobytes(), xmp=b"<x>%s</x>" % PLACE, comment=PLACE, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        *(pytest.param(located(name), id=name) for name in ("JPEG", "PNG", "TIFF", "WEBP", "AVIF", "GIF")),
        pytest.param(located("JPEG", progressive=True, restart_marker_blocks=1), id="progressive"),
        pytest.param(located("JPEG") + located("JPEG"), id="appended picture"),
    ],
)
def test_a_copy_shows_the_same_picture_and_names_no_place(data):
    copy, suffix = stripped(data)
    assert PLACE in data and PLACE not in copy
    assert set(Image.open(io.BytesIO(copy)).getexif()) <= {ExifTags.Base.Orientation}
    assert suffix == (".jpg" if data.startswith(b"\xff\xd8") else ".png")
    np.testing.assert_array_equal(decode(copy), decode(data))


@pytest.mark.parametrize("photo_set", ["formats", "exif-orientation"])
def test_real_photos_keep_every_pixel(real_photos, photo_set):
    paths = [
        path for path in (real_photos / photo_set / "images").rglob("*") if path.suffix.casefold() in PHOTO_SUFFIXES
    ]
    assert paths
    for path in paths:
        copy, _ = stripped(path.read_bytes())
        assert not Image.open(io.BytesIO(copy)).getexif().get_ifd(ExifTags.IFD.GPSInfo), path
        assert np.array_equal(decode(copy), decode(path.read_bytes())), path
