"""Photo files to upright 8-bit sRGB and back, so that a person and a model see the same picture."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import cv2
import numpy as np
import pi_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from labeltool.errors import BadPhotoError
from labeltool.records import Rgb
from labeltool.vision.hashing import picture_hash

MAX_FILE_BYTES = 250_000_000
MAX_PIXELS = 150_000_000
BACKGROUND = (128, 128, 128)
"""What shows through transparent pixels. On grey, both black and white artwork stay visible."""

_SUFFIXES = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    "PNG": (".png",),
    "TIFF": (".tif", ".tiff"),
    "BMP": (".bmp",),
    "WEBP": (".webp",),
    "GIF": (".gif",),
    "AVIF": (".avif",),
    "HEIF": (".heic", ".heif", ".hif"),
}
PHOTO_SUFFIXES = frozenset(suffix for suffixes in _SUFFIXES.values() for suffix in suffixes)

_TURN_BY_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# What Pillow's and libheif's parsers raise on bytes that break their format.
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, LookupError, struct.error)
_DAMAGED = "The photo is damaged or cut short. Copy it again from the camera."
_TOO_MANY_PIXELS = f"The picture has more than {MAX_PIXELS // 10**6} megapixels. Save a smaller copy."

pi_heif.register_heif_opener()
# Pillow warns of sizes that today's phones reach. MAX_PIXELS is the limit here.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


@dataclass(frozen=True)
class PhotoInfo:
    width: int
    """Upright and at full size, as is the height."""
    height: int
    suffix: str
    """By the true format, whatever the file was named."""
    picture_hash: str
    """Equal for lossless copies of a picture, in any format, with any metadata, and however turned or mirrored."""


def decode(data: bytes, *, at_least: int | None = None) -> Rgb:
    """With `at_least`, a JPEG may come back smaller, with its long side still that long."""
    with _opened(data) as image:
        if at_least:
            _decode_smaller(image, at_least)
        picture = _to_srgb(_eight_bit(image, data), image.info.get("icc_profile"))
        return np.array(_upright(picture, image))


def examine(data: bytes, *, hash_every_pixel: bool = False) -> PhotoInfo:
    """Describe a photo, having checked that all of it decodes."""
    with _opened(data) as image:
        # No colour transform, because a copy stripped of its metadata has lost the profile.
        picture = _upright(_to_srgb(_eight_bit(image, data), None), image)
        suffix = ".jpg" if image.format == "MPO" else _SUFFIXES[str(image.format)][0]
        return PhotoInfo(picture.width, picture.height, suffix, picture_hash(picture, every_pixel=hash_every_pixel))


def orientation_of(data: bytes) -> int:
    """The EXIF orientation that `decode` applies to a JPEG: 1 is none."""
    with _opened(data) as image:
        return _orientation(image)


def encode_jpeg(rgb: Rgb, *, long_side: int | None = None, quality: int = 90) -> bytes:
    """Colour is kept at full resolution (4:4:4). A picture is shrunk to `long_side`, and never enlarged."""
    height, width = rgb.shape[:2]
    if long_side and long_side < max(height, width):
        scale = long_side / max(height, width)
        size = max(1, round(width * scale)), max(1, round(height * scale))
        rgb = np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), np.uint8)
    return _encode(rgb, "JPEG", quality=quality, subsampling=0)


def encode_png(pixels: NDArray[np.uint8]) -> bytes:
    """Takes RGB or RGBA."""
    return _encode(pixels, "PNG", compress_level=1)


def _encode(pixels: NDArray[np.uint8], file_format: str, **options: int) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, file_format, **options)
    return file.getvalue()


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    """Read the header only. Pillow decodes lazily, so damage can come to light anywhere in the block."""
    if not data:
        raise BadPhotoError("The file is empty. Copy it again from the camera.")
    if len(data) > MAX_FILE_BYTES:
        raise BadPhotoError(f"The file is larger than {MAX_FILE_BYTES // 10**6} MB. Save a smaller copy.")
    try:
        with Image.open(io.BytesIO(data), formats=tuple(_SUFFIXES)) as image:
            if image.width * image.height > MAX_PIXELS:
                raise BadPhotoError(_TOO_MANY_PIXELS)
            if image.format == "HEIF" and _media_cut_short(data):
                raise BadPhotoError(_DAMAGED)
            yield image
    except Image.DecompressionBombError as error:
        raise BadPhotoError(_TOO_MANY_PIXELS) from error
    except UnidentifiedImageError as error:
        raise BadPhotoError(
            "The file is not a photo, or is damaged. Use JPEG, PNG, TIFF, BMP, WebP, GIF, AVIF or HEIC."
        ) from error
    except _DAMAGE as error:
        raise BadPhotoError(_DAMAGED) from error


def _media_cut_short(heif: bytes) -> bool:
    """libheif fills missing tiles with green and reports no error, so check the size that the media box declares."""
    start = 0
    while start + 16 <= len(heif):
        size, kind, long_size = struct.unpack_from(">I4sQ", heif, start)
        size = long_size if size == 1 else size
        if size < 8:  # 0 means up to the end of the file.
            return False
        start += size
        if kind == b"mdat" and start > len(heif):
            return True
    return False


def _decode_smaller(image: Image.Image, at_least: int) -> None:
    """Let libjpeg scale by 1/2, 1/4 or 1/8 as it decodes. Other formats ignore this."""
    image.draft(None, (at_least, 1) if image.width >= image.height else (1, at_least))


def _upright(picture: Image.Image, source: Image.Image) -> Image.Image:
    """The TIFF and HEIF readers turn the picture as they load it, and clear the tag.

    Not `ImageOps.exif_transpose`, which also rewrites the metadata and fails on tags that some cameras write.
    """
    turn = _TURN_BY_ORIENTATION.get(_orientation(source))
    return picture if turn is None else picture.transpose(turn)


def _orientation(image: Image.Image) -> int:
    try:
        tag = image.getexif().get(ExifTags.Base.Orientation, 1)
        return int(tag) if tag in _TURN_BY_ORIENTATION else 1
    except _DAMAGE:  # Viewers, too, show a photo with broken metadata as it is stored.
        return 1


def _eight_bit(image: Image.Image, data: bytes) -> Image.Image:
    image.load()
    if image.mode.startswith(("I", "F")):
        return _scale_down(np.asarray(image))
    if image.format in ("PNG", "TIFF") and image.mode == "RGB" and np.max(image.getextrema()) < 16:
        # Pillow keeps only the high byte of 16-bit colour, which leaves a 12-bit camera's picture black.
        deep = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        if deep is not None and deep.dtype == np.uint16 and deep.shape == (image.height, image.width, 3):
            return _scale_down(deep[..., ::-1])
    return image


def _scale_down(samples: NDArray[np.generic]) -> Image.Image:
    """Files do not say how many of their bits the sensor used, so take the fewest that hold the brightest pixel.

    Unlike a stretch from darkest to brightest, this keeps black black and a flat picture flat.
    """
    values = np.nan_to_num(samples.astype(np.float32), nan=0, posinf=0, neginf=0).clip(min=0)
    brightest = float(values.max())
    whites = (1, 255, 1023, 4095, 65535) if samples.dtype.kind == "f" else (255, 1023, 4095, 65535)
    white = next((white for white in whites if brightest <= white), brightest)
    return Image.fromarray(np.rint(values * (255 / white)).astype(np.uint8))


def _to_srgb(picture: Image.Image, icc_profile: bytes | None) -> Image.Image:
    if picture.has_transparency_data:
        colours = picture.convert("LA" if picture.mode in ("1", "L", "LA") else "RGBA")
        flat = Image.new("RGB", picture.size, BACKGROUND)
        flat.paste(_to_srgb(_in_mode(colours, colours.mode[:-1]), icc_profile), mask=colours.getchannel("A"))
        return flat
    if picture.mode not in ("L", "RGB", "CMYK"):
        picture = picture.convert("RGB")
    transform = _transform(icc_profile, picture.mode) if icc_profile else None
    return transform.apply(picture) if transform else _in_mode(picture, "RGB")


def _in_mode(picture: Image.Image, mode: str) -> Image.Image:
    """`convert` would copy a picture that needs no change."""
    return picture if picture.mode == mode else picture.convert(mode)


@lru_cache(maxsize=16)
def _transform(icc_profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that viewers ignore (broken, or for another mode), and for sRGB under any of its names."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(icc_profile))
        # LittleCMS's one-pixel cache is the only part of a transform that threads cannot share.
        transform = ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except (OSError, TypeError, ImageCms.PyCMSError):
        return None
    return None if mode == "RGB" and _changes_nothing(transform) else transform


def _changes_nothing(transform: ImageCms.ImageCmsTransform) -> bool:
    probe = np.array([list(product(range(0, 256, 51), repeat=3))], np.uint8)
    return np.allclose(np.asarray(transform.apply(Image.fromarray(probe))), probe, rtol=0, atol=1)
