"""Telling a JPEG that only lacks its end marker from one that lacks part of its picture."""

import io
import re

import numpy as np
from PIL import Image, JpegImagePlugin

_END = b"\xff\xd9"
# Arbitrary data, with each restart marker, so that a decoder that is short of data takes some.
_FILLER = b"".join(bytes([*range(37, 255, 7), 0xFF, 0xD0 + n]) for n in range(8)) * 2
_SCAN = re.compile(
    rb"\xff\xda\0(?:\x08(\x01)..|\x0a(\x02).{4}|\x0c(\x03).{6}|\x0e(\x04).{8})(...)", re.S
)


class Jpeg(JpegImagePlugin.JpegImageFile):
    def _read_dpi_from_exif(self) -> None:
        """Pillow refuses the whole file over some odd resolutions, and we need none."""


def _decoded(content: bytes) -> Image.Image:
    (image := Jpeg(io.BytesIO(content + _END))).load()
    return image


def _has_every_scan(content: bytes, channels: int) -> bool:
    """A progressive JPEG is whole when its scans have given all 64 coefficients their last bit."""
    finished = 0
    for scan in _SCAN.findall(content):
        count, first, last, bits = b"".join(scan)
        finished += count * (last - first + 1) * (bits & 15 == 0)
    return finished >= 64 * channels


def load_jpeg(content: bytes) -> Image.Image:
    """Raises ValueError if the decoder would have to make up any of the picture."""
    # A copy that was interrupted may end in zeros.
    body = content.rstrip(b"\0") if content.endswith(bytes(16)) else content
    image = _decoded(content)
    ended = body.endswith(_END)
    # When the data runs out, the decoder fills the rest with mid-grey.
    if ended and np.any(np.array(image.getpixel((image.width - 1, image.height - 1))) != 128):
        return image
    body = body.removesuffix(_END).rstrip(b"\xff")
    whole = ended or not image.info.get("progressive") or _has_every_scan(body, len(image.mode))
    # A whole picture is the same whatever follows its data.
    padded = (_decoded(body + start + _FILLER) for start in (b"", b"\xda\xb6"))
    if not whole or any(other.tobytes() != image.tobytes() for other in padded):
        raise ValueError("it is truncated")
    return image
