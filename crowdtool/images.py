"""Image files to and from (H, W, 3) RGB arrays of uint8."""

from pathlib import Path

import numpy as np
from PIL import Image

from crowdtool.errors import InputError
from crowdtool.files import reading, replacing

MAX_PIXELS = 150_000_000


def read_image(path: Path) -> np.ndarray:
    """The stored pixels, without EXIF rotation, as benchmark labels expect."""
    # Pillow, because OpenCV fills a truncated JPEG with grey and carries on.
    with reading(path, "image"), Image.open(path) as image:
        if image.width * image.height > MAX_PIXELS:
            raise InputError(f"{path}: over the limit of {MAX_PIXELS // 10**6} megapixels.")
        if image.mode.startswith("I"):  # 16-bit grey, which convert() would clip to white
            return np.dstack([(np.asarray(image) >> 8).astype(np.uint8)] * 3)
        return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def write_jpeg(path: Path, image: np.ndarray, quality: int = 92) -> None:
    with replacing(path) as temporary:
        Image.fromarray(image).save(temporary, "JPEG", quality=quality)
