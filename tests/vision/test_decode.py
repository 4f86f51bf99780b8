import csv
import io
import struct
import zlib
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms, ImageOps

from labeltool.errors import BadPhotoError
from labeltool.vision import decode as decoding
from labeltool.vision.decode import BACKGROUND, PHOTO_SUFFIXES, decode, encode_jpeg, encode_png, examine
from labeltool.vision.hashing import picture_hash

RED = (255, 0, 0)
FORMATS = {
    "JPEG": ".jpg",
    "PNG": ".png",
    "TIFF": ".tif",
    "BMP": ".bmp",
    "WEBP": ".webp",
    "GIF": ".gif",
    "AVIF": ".avif",
}


def saved(image, file_format, **options):
    file = io.BytesIO()
    image.save(file, file_format, **options)
    return file.getvalue()


def noise(width=60, height=40):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))


def oriented(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif


def ramp(white):
    return np.tile(np.linspace(0, white, 256).round(), (8, 1))


def srgb_profile():
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def swapped_profile():
    """sRGB with its red and green primaries exchanged."""
    return srgb_profile().replace(b"rXYZ", b"?XYZ").replace(b"gXYZ", b"rXYZ").replace(b"?XYZ", b"gXYZ")


def linear_grey_profile():
    header = srgb_profile()[4:128].replace(b"RGB ", b"GRAY")
    curve = b"curv" + bytes(8)  # A curve of no points is the identity.
    return struct.pack(">I124sI4sII", 156, header, 1, b"kTRC", 144, len(curve)) + curve


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
def test_orientation_6_turns_the_picture_once(file_format):
    image = Image.new("RGB", (60, 40), "white")
    image.paste(RED, (0, 0, 16, 16))
    data = saved(image, file_format, exif=oriented(6))
    rgb, info = decode(data), examine(data)
    assert rgb.shape == (60, 40, 3)
    assert (info.width, info.height) == (40, 60)
    np.testing.assert_allclose(rgb[4, -4], RED, atol=20)


@pytest.mark.parametrize("orientation", range(10))
def test_every_orientation_agrees_with_pillow(orientation):
    data = saved(noise(), "JPEG", exif=oriented(orientation))
    np.testing.assert_array_equal(decode(data), ImageOps.exif_transpose(Image.open(io.BytesIO(data))))


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP"])
def test_broken_metadata_does_not_lose_the_photo(file_format):
    data = saved(noise(), file_format, exif=b"Exif\0\0not a directory", icc_profile=b"not a profile")
    np.testing.assert_array_equal(decode(data), decode(saved(noise(), file_format)))


@pytest.mark.parametrize("white", [65535, 4095, 1023])
@pytest.mark.parametrize(("file_format", "dtype"), [("PNG", "<u2"), ("TIFF", "<u2"), ("TIFF", ">u2"), ("TIFF", "<i4")])
def test_deep_grey_ramps_run_from_black_to_white(white, file_format, dtype):
    data = saved(Image.fromarray(ramp(white).astype(dtype)), file_format)
    assert data.startswith(b"MM") == (dtype == ">u2")
    np.testing.assert_allclose(decode(data)[..., 1], ramp(255), atol=1)


@pytest.mark.parametrize("white", [65535, 4095])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_deep_colour_ramps_keep_their_range_and_hue(white, suffix):
    bgr = (ramp(white)[..., None] * (0, 0, 1)).astype(np.uint16)
    rgb = decode(cv2.imencode(suffix, bgr)[1].tobytes())
    np.testing.assert_allclose(rgb, ramp(255)[..., None] * (1, 0, 0), atol=1)


def test_a_float_ramp_runs_from_black_to_white():
    data = saved(Image.fromarray((ramp(255) / 255).astype(np.float32)), "TIFF")
    np.testing.assert_array_equal(decode(data)[..., 0], ramp(255))


def test_dark_photos_stay_dark():
    assert decode(saved(Image.new("RGB", (8, 8), (9, 9, 9)), "PNG")).max() == 9
    assert decode(saved(Image.fromarray(np.full((8, 8), 257 * 30, np.uint16)), "PNG")).max() == 30


@pytest.mark.parametrize(
    ("mode", "clear", "solid", "options"),
    [
        ("RGBA", (0, 255, 0, 0), (255, 255, 255, 255), {}),
        ("LA", (0, 0), (255, 255), {}),
        ("P", (0, 255, 0), (255, 255, 255), {"transparency": 0}),
        ("RGB", (0, 255, 0), (255, 255, 255), {"transparency": (0, 255, 0)}),
        ("L", 7, 255, {"transparency": 7}),
    ],
)
def test_transparency_shows_one_background_to_person_and_model(mode, clear, solid, options):
    image = Image.new(mode, (32, 32), clear)
    image.putpixel((0, 0), solid)
    rgb = decode(saved(image, "PNG", **options))
    assert (tuple(rgb[0, 0]), tuple(rgb[-1, -1])) == ((255, 255, 255), BACKGROUND)
    assert tuple(decode(encode_jpeg(rgb))[-1, -1]) == BACKGROUND


def test_a_cmyk_jpeg_is_red_and_not_cyan():
    data = saved(Image.new("CMYK", (16, 16), (0, 255, 255, 0)), "JPEG")
    np.testing.assert_allclose(decode(data)[8, 8], RED, atol=3)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_a_colour_profile_is_applied(mode):
    data = saved(Image.new(mode, (8, 8), RED), "PNG", icc_profile=swapped_profile())
    np.testing.assert_allclose(decode(data)[0, 0], (0, 255, 0), atol=3)


def test_a_grey_profile_is_applied():
    data = saved(Image.new("L", (8, 8), 128), "PNG", icc_profile=linear_grey_profile())
    np.testing.assert_allclose(decode(data), 188, atol=1)


@pytest.mark.parametrize("profile", [srgb_profile, linear_grey_profile])
def test_srgb_and_a_profile_for_another_mode_cost_no_transform(profile, monkeypatch):
    data = saved(noise(), "PNG", icc_profile=profile())
    decode(data)
    monkeypatch.delattr(ImageCms.ImageCmsTransform, "apply")
    np.testing.assert_array_equal(decode(data), noise())


@pytest.mark.parametrize(("at_least", "long_side"), [(1, 100), (200, 200), (201, 400), (401, 800), (5000, 800)])
@pytest.mark.parametrize("size", [(800, 240), (240, 800)])
def test_a_jpeg_is_decoded_as_small_as_allowed(size, at_least, long_side):
    rgb = decode(saved(noise(*size), "JPEG", exif=oriented(6)), at_least=at_least)
    assert rgb.shape[:2] == tuple(side * long_side // 800 for side in size)


@pytest.mark.parametrize(("file_format", "suffix"), FORMATS.items())
def test_the_suffix_follows_the_true_format(file_format, suffix):
    assert examine(saved(noise(), file_format)).suffix == suffix
    assert suffix in PHOTO_SUFFIXES


def test_lossless_copies_share_a_hash():
    original = saved(noise(301, 203), "JPEG", exif=oriented(6), icc_profile=swapped_profile())
    stripped = saved(noise(301, 203), "JPEG")
    pixels = Image.fromarray(decode(stripped))
    copies = [saved(pixels, name) for name in ("PNG", "BMP", "TIFF")] + [saved(pixels.convert("RGBA"), "PNG")]
    copies += [saved(pixels.transpose(turn), "PNG") for turn in Image.Transpose]
    assert len({examine(data).picture_hash for data in (original, stripped, *copies)}) == 1


@pytest.mark.parametrize("seed", range(10))
def test_a_large_picture_has_one_hash_however_it_is_turned(seed):
    image = noise(*np.random.default_rng(seed).integers(250, 1100, 2).tolist())
    hashes = {picture_hash(one, every_pixel=False) for one in (image, *map(image.transpose, Image.Transpose))}
    assert len(hashes) == 1 and picture_hash(image.point(lambda value: value // 2), every_pixel=False) not in hashes


def test_one_pixel_or_another_shape_changes_the_hash():
    images = [Image.new("RGB", size) for size in ((300, 200), (300, 200), (600, 100))]
    images[0].putpixel((151, 97), (0, 0, 1))
    assert len({examine(saved(image, "PNG")).picture_hash for image in images}) == 3


@pytest.mark.parametrize("file_format", FORMATS)
@pytest.mark.parametrize("read", [examine, decode, lambda data: decode(data, at_least=8)])
def test_a_file_cut_short_is_refused(file_format, read):
    data = saved(noise(), file_format)
    with pytest.raises(BadPhotoError, match="damaged"):
        read(data[: len(data) * 9 // 10])


@pytest.mark.parametrize("file_format", ["EPS", "PDF", "ICO"])
def test_documents_and_icons_are_not_photos(file_format):
    with pytest.raises(BadPhotoError, match="not a photo"):
        examine(saved(noise(), file_format))


def test_empty_and_oversized_files_are_refused(monkeypatch):
    monkeypatch.setattr(decoding, "MAX_FILE_BYTES", 100)
    with pytest.raises(BadPhotoError, match="empty"):
        examine(b"")
    with pytest.raises(BadPhotoError, match="larger than"):
        examine(saved(noise(), "PNG"))


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    png = saved(noise(), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    with pytest.raises(BadPhotoError, match="megapixels"):
        examine(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF", "WEBP"])
@given(place=st.integers(0, 300), byte=st.integers(0, 255))
def test_a_flipped_byte_gives_a_picture_or_a_plain_refusal(file_format, place, byte):
    data = bytearray(saved(noise(), file_format, exif=oriented(6)))
    data[place] = byte
    with suppress(BadPhotoError):
        assert decode(bytes(data)).shape[2] == 3


def test_jpegs_keep_full_colour_and_only_shrink():
    stripes = np.tile(np.array([RED, (0, 0, 255)], np.uint8), (40, 30, 1))
    np.testing.assert_allclose(decode(encode_jpeg(stripes, long_side=500)), stripes, atol=30)
    assert decode(encode_jpeg(stripes, long_side=30)).shape == (20, 30, 3)


@pytest.mark.parametrize("channels", [3, 4])
def test_pngs_are_lossless(channels):
    pixels = np.random.default_rng(0).integers(0, 256, (5, 7, channels), np.uint8)
    np.testing.assert_array_equal(Image.open(io.BytesIO(encode_png(pixels))), pixels)


@pytest.mark.parametrize("name", ["formats", "exif-orientation"])
def test_real_files_open_at_their_displayed_size(real_photos, name):
    for row in csv.DictReader((real_photos / name / "labels.csv").read_text(encoding="utf-8").splitlines()):
        path = real_photos / name / row["file"]
        info = examine(path.read_bytes())
        assert path.suffix in PHOTO_SUFFIXES
        assert (info.width, info.height) == (int(row["width"]), int(row["height"])), path.name


@pytest.mark.parametrize("scene", ["Landscape", "Portrait"])
def test_real_orientations_all_look_alike(real_photos, scene):
    paths = sorted((real_photos / "exif-orientation/images").glob(f"{scene}_*.jpg"))
    pictures = np.array([decode(path.read_bytes(), at_least=200) for path in paths], float)
    assert len(pictures) == 9
    assert np.abs(pictures - pictures[1]).mean(axis=(1, 2, 3)).max() < 3


def test_a_real_narrow_16_bit_range_is_neither_black_nor_white(real_photos):
    rgb = decode((real_photos / "formats/images/16bit.cropped.tif").read_bytes())
    assert (rgb.min(), rgb.max()) == (73, 173)


@pytest.mark.parametrize("name", ["xmp_test.jpg", "arrow.heic"])
def test_real_wide_gamut_photos_are_not_left_dull(real_photos, name):
    path = real_photos / "formats/images" / name
    with Image.open(path) as image:
        dull = np.asarray(image)[::16, ::16]
    assert np.ptp(decode(path.read_bytes())[::16, ::16], axis=2).mean() > 1.05 * np.ptp(dull, axis=2).mean()


@pytest.mark.parametrize("name", ["arrow.heic", "cat.hif"])
@pytest.mark.parametrize("end", [200_000, -500])
def test_a_real_heif_cut_short_is_refused(real_photos, name, end):
    with pytest.raises(BadPhotoError, match="damaged"):
        examine((real_photos / "formats/images" / name).read_bytes()[:end])


def test_the_picture_hash_is_the_one_that_existing_workspaces_hold():
    image = Image.fromarray((np.arange(70 * 130 * 3) % 251).astype(np.uint8).reshape(70, 130, 3))
    hashes = {examine(saved(image.transpose(turn), "PNG")).picture_hash for turn in Image.Transpose}
    assert hashes == {"0d423d20ea93dc5ff22a7cd9c52a791822a25d97811fba4b7848ce4aa85f6ad8"}
    large = Image.fromarray((np.arange(700 * 901 * 3) % 251).astype(np.uint8).reshape(700, 901, 3))
    assert [picture_hash(large, every_pixel=every)[:16] for every in (True, False)] == [
        "b49ed4d6dcc2d789",
        "97182a95e4f69e90",
    ]
