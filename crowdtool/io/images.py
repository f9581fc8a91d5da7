"""Image files and objects to and from (H, W, 3) RGB arrays of uint8."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps

from crowdtool.errors import InputError
from crowdtool.io.files import reading, replacing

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
    ".ppm",
    ".pgm",
)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    # Pillow, because OpenCV fills a truncated JPEG with grey and carries on.
    with reading(path, "image"), Image.open(path) as image:
        if image.width * image.height > MAX_PIXELS:
            raise InputError(f"{path}: over the limit of {MAX_PIXELS // 10**6} megapixels.")
        yield image


def _orientation(image: Image.Image) -> int:
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def image_sizes(path: Path) -> tuple[tuple[int, int], tuple[int, int]]:
    """Height and width as stored, and as EXIF turns it."""
    with _opened(path) as image:
        return image.size[::-1], image.size if _orientation(image) > 4 else image.size[::-1]


def _from_array(array: np.ndarray) -> np.ndarray:
    array = array[..., None] if array.ndim == 2 else array
    if array.ndim != 3 or array.shape[2] > 4 or not array.size or array.dtype.kind not in "buif":
        raise ValueError(
            f"expected (H, W) or (H, W, 1 to 4) numbers, got {array.dtype} of shape {array.shape}"
        )
    array = array[..., :3] if array.shape[2] > 2 else array[..., :1]  # without alpha
    if array.dtype != np.uint8:
        # The range is the smallest usual one that holds the values, so no picture turns black.
        full = next((top for top in (1, 255, 65535) if array.max() <= top), None)
        if full is None or array.min() < 0:
            raise ValueError("its values should lie from 0 to 1, to 255 or to 65535")
        array = array // 256 if full == 65535 else (array * np.float32(255 / full)).round()
    array = array.astype(np.uint8, copy=False)
    return np.ascontiguousarray(array) if array.shape[2] == 3 else array.repeat(3, 2)


def _from_pillow(image: Image.Image, upright: bool) -> np.ndarray:
    if upright and _orientation(image) != 1:
        image = ImageOps.exif_transpose(image)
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
            _from_pillow(image, True)
            if isinstance(image, Image.Image)
            else _from_array(np.asarray(image))
        )


def read_image(path: Path, upright: bool = False) -> np.ndarray:
    """The stored pixels, as benchmark labels expect; or `upright`, turned as EXIF says."""
    with _opened(path) as image:
        return _from_pillow(image, upright)


def write_jpeg(path: Path, image: np.ndarray, quality: int = 92) -> None:
    with replacing(path) as temporary:
        Image.fromarray(image).save(temporary, "JPEG", quality=quality)
