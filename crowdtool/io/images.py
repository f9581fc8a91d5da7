"""Image files and objects to and from (H, W, 3) RGB arrays of uint8."""

import io
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageCms, TiffImagePlugin, UnidentifiedImageError

from crowdtool.errors import InputError
from crowdtool.io.files import reading, replacing
from crowdtool.io.jpeg import Jpeg, load_jpeg

MAX_PIXELS = 150_000_000
IMAGE_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".jfif",
    ".png",
    ".bmp",
    ".webp",
    ".tif",
    ".tiff",
    ".gif",
    ".avif",
    ".heic",
    ".heif",
    ".hif",
    ".ppm",
    ".pgm",
)
_TURNS = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def _too_large(path: Path) -> InputError:
    return InputError(f"{path}: over the limit of {MAX_PIXELS // 10**6} megapixels.")


def _check_deep_tiff(path: Path) -> None:
    with open(path, "rb") as file:
        (tags := Image.Exif()).load_from_fp(file)
        if tags[ExifTags.Base.ImageWidth] * tags[ExifTags.Base.ImageLength] > MAX_PIXELS:
            raise _too_large(path)
        planar = tags.get(ExifTags.Base.PlanarConfiguration) == 2  # OpenCV would scramble it
        floats = 3 in np.ravel(tags.get(ExifTags.Base.SampleFormat, 1))
        if planar or (floats and 16 in np.ravel(tags[ExifTags.Base.BitsPerSample])):
            raise InputError(
                f"{path}: a TIFF of half floats, or with deep colour in separate planes, cannot be "
                "read. Save it as PNG."
            )


def _deep_colour(path: Path) -> Image.Image:
    """Pillow keeps only the high byte of 16-bit colour, and does not open floating-point colour."""
    import cv2

    array = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if array is None:
        raise ValueError("its pixels cannot be decoded")
    return Image.fromarray(_from_array(array)[..., ::-1])


def _is_16_bit(image: Image.Image) -> bool:
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return 16 in image.tag_v2.get(ExifTags.Base.BitsPerSample, ())
    return ";16" in str(getattr(image, "tile", [])[:1])


def _open(path: Path) -> Image.Image:
    # Pillow, because OpenCV fills a truncated JPEG with grey and carries on.
    with open(path, "rb") as file:
        magic = file.read(4)
    if magic.startswith(b"\xff\xd8\xff"):
        return Jpeg(str(path))
    with suppress(UnidentifiedImageError):
        return Image.open(path)
    if magic in (b"II*\0", b"MM\0*"):
        _check_deep_tiff(path)
        return _deep_colour(path)
    import pi_heif  # only now, so that other formats do not wait for it

    pi_heif.register_heif_opener()
    return Image.open(path)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    with reading(path, "image"):
        try:
            image = _open(path)
        except Image.DecompressionBombError as error:
            raise _too_large(path) from error
        with image:
            if image.width * image.height > MAX_PIXELS:
                raise _too_large(path)
            yield image


def _orientation(image: Image.Image) -> int:
    """The turn that is still to be made. Like viewers, we make none if the EXIF is unreadable."""
    if image.format in ("TIFF", "HEIF"):  # their decoders turn the picture
        return 1
    with suppress(SyntaxError, ValueError, TypeError, LookupError, OverflowError, struct.error):
        if (orientation := int(image.getexif().get(ExifTags.Base.Orientation, 1))) in _TURNS:
            return orientation
    return 1


def image_sizes(path: Path) -> tuple[tuple[int, int], tuple[int, int]]:
    """Height and width as stored, and as EXIF turns it."""
    with _opened(path) as image:
        return image.size[::-1], image.size if _orientation(image) > 4 else image.size[::-1]


def _white(array: np.ndarray) -> int:
    """The smallest usual range that holds the values, since files seldom state a sensor's depth."""
    if array.dtype == bool:
        return 1
    floats = array.dtype.kind == "f"
    step = max(math.isqrt(array.size // 10**6), 1)
    sample = array[::step, ::step].astype(np.float64)
    low, high = np.quantile(sample, [0.001, 0.999], method="nearest")  # without stuck pixels
    if 255 < high <= 65535 and not ((sample % 256).any() and (sample % 257).any()):
        return 65535  # widened from 8 bits, so if it is dark, that is how it was taken
    for white in (1, 255, 1023, 4095, 16383, 65535)[not floats :]:
        # Resizing and sharpening push floats a little past both ends, and highlights further.
        over = 0 if not floats else 1 if white == 1 else 0.1
        if high <= white * (1 + over):
            if low >= -0.1 * white * floats and np.isfinite(array).all():
                return white
            break
    raise ValueError("its values should lie from 0 to 1, to 255 or to 65535")


def _from_array(array: np.ndarray) -> np.ndarray:
    array = array[..., None] if array.ndim == 2 else array
    if array.ndim != 3 or array.shape[2] > 4 or not array.size or array.dtype.kind not in "buif":
        raise ValueError(
            f"expected (H, W) or (H, W, 1 to 4) numbers, got {array.dtype} of shape {array.shape}"
        )
    array = array[..., :3] if array.shape[2] > 2 else array[..., :1]  # without alpha
    if array.dtype != np.uint8:
        white = _white(array)
        scaled = array.astype(np.float32)
        scaled = scaled // ((white + 1) // 256) if white > 255 else (scaled * (255 / white)).round()
        array = scaled.clip(0, 255)
    array = array.astype(np.uint8, copy=False)
    return np.ascontiguousarray(array) if array.shape[2] == 3 else array.repeat(3, 2)


def _from_pillow(image: Image.Image, orientation: int) -> np.ndarray:
    # Not ImageOps.exif_transpose, which writes the EXIF again and fails on any odd entry.
    if orientation != 1:
        image = image.transpose(_TURNS[orientation])
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        image = (
            ImageCms.profileToProfile(
                image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
            )
            or image
        )
    # convert() would clip deep grey images to white.
    return _from_array(
        np.array(image if image.mode.startswith(("RGB", "I", "F")) else image.convert("RGB"))
    )


def as_rgb(image: Any) -> np.ndarray:
    """From a PIL image, which is turned as its EXIF says, or an array in RGB order."""
    with reading("The input", "image"):
        return (
            _from_pillow(image, _orientation(image))
            if isinstance(image, Image.Image)
            else _from_array(np.asarray(image))
        )


def read_image(path: Path, upright: bool = False) -> np.ndarray:
    """Read an image file as (H, W, 3) RGB bytes.

    The stored pixels, as benchmark labels expect; or `upright`, turned as EXIF says.
    """
    with _opened(path) as image:
        # Before the EXIF, since looking for that may load the pixels and clear the tiles.
        deep = image.mode in ("RGB", "RGBA") and _is_16_bit(image)
        orientation = _orientation(image) if upright else 1
        if isinstance(image, Jpeg):
            return _from_pillow(load_jpeg(Path(path).read_bytes()), orientation)
        if deep and image.format == "TIFF":
            _check_deep_tiff(path)
        if deep and image.format in ("PNG", "TIFF"):
            return _from_pillow(_deep_colour(path), orientation)
        return _from_pillow(image, orientation)


def write_jpeg(path: Path, image: np.ndarray, quality: int = 92) -> None:
    with replacing(path) as temporary:
        Image.fromarray(image).save(temporary, "JPEG", quality=quality)
