"""Image files as cameras, phones and editors write them."""

import base64
import io
import struct

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from crowdtool.errors import InputError
from crowdtool.io.images import as_rgb, image_sizes, read_image

COLOUR = np.array(
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (8, 12, 3), np.uint8)).resize(
        (60, 40)
    )
)
GREY = COLOUR[..., 0]
# 96 x 64 with a red top left corner. As a phone does, it stores the picture on its side, and
# states the turn both in the container and in EXIF.
HEIC = base64.b64decode(
    "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAaFtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAA"
    "AAAAAAAAADRpbG9jAAAAAERAAAIAAQAAAAABxQABAAAAAAAAAGUAAgAAAAACKgABAAAAAAAAACQAAAA4aWluZgAAAAAA"
    "AgAAABVpbmZlAgAAAAABAABodmMxAAAAABVpbmZlAgAAAQACAABFeGlmAAAAAA5waXRtAAAAAAABAAAA4GlwcnAAAADA"
    "aXBjbwAAAHhodmNDAQNwAAAAkAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH//wNwAAADAJAAAAMAAAMAHroCQGEAAQAr"
    "QgEBA3AAAAMAkAAAAwAAAwAeoCCBhZbqSSmubgIaDAgAAAMAyAAAAwAIQGIAAQAHRAHBcrAiQAAAABNjb2xybmNseAAB"
    "AA0ABoAAAAAUaXNwZQAAAAAAAABAAAAAYAAAABBwaXhpAAAAAAMICAgAAAAJaXJvdAMAAAAYaXBtYQAAAAAAAAABAAEF"
    "gQIDBIUAAAAaaXJlZgAAAAAAAAAOY2RzYwACAAEAAQAAAJFtZGF0AAAAYSgBrxOA5shoU///uuOnlGGb1N9Bq35DKd/9"
    "OueH6eMBep39DNsaQRNlGdAbbhPsmi/isQDXY5fP+YMr4ZXD5gS8AjsQ48OF8taaRs6gaJLyHh+8PivzZtu9X43vGL7s"
    "N8AAAAAGRXhpZgAATU0AKgAAAAgAAQESAAMAAAABAAYAAAAAAAA="
)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("picture", [GREY[..., None], COLOUR], ids=["grey", "colour"])
def test_any_depth_in_a_16_bit_file(tmp_path, bits, name, picture):
    noise = np.random.default_rng(0).integers(0, 2 ** (bits - 8), picture.shape, np.uint16)
    deep = (picture.astype(np.uint16) << bits - 8) + noise
    deep[0, 0] = 65535  # a stuck pixel
    cv2.imwrite(str(tmp_path / name), deep[..., ::-1])
    assert (read_image(tmp_path / name) == picture)[1:].all()


@pytest.mark.parametrize("factor", [256, 257])
def test_a_dark_picture_that_was_widened_to_16_bits_stays_dark(factor):
    assert (as_rgb((GREY // 20).astype(np.uint16) * factor)[..., 0] == GREY // 20).all()


@pytest.mark.parametrize("white", [1, 255, 4095])
@pytest.mark.parametrize("picture", [GREY[..., None], COLOUR], ids=["grey", "colour"])
def test_floats_may_overshoot(tmp_path, white, picture):
    floats = (picture * (white / 255)).astype(np.float32)
    floats[0], floats[1] = 1.05 * white, -0.03 * white
    cv2.imwrite(str(tmp_path / "a.tif"), floats[..., ::-1], [cv2.IMWRITE_TIFF_COMPRESSION, 1])
    image = read_image(tmp_path / "a.tif")
    assert np.abs(image - picture.astype(int))[2:].max() <= 1
    assert (image[0] == 255).all() and not image[1].any()


def jpeg(**options):
    Image.fromarray(COLOUR).save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 1}])
def test_a_jpeg_may_lack_its_end_marker_but_none_of_its_picture(tmp_path, options):
    whole, path = jpeg(**options), tmp_path / "a.jpg"
    for content in (whole[:-2], whole[:-1], whole + b"trailer", whole + bytes(99)):
        path.write_bytes(content)
        assert np.array_equal(read_image(path), Image.open(io.BytesIO(whole)))
    for length in range(len(whole) // 2, len(whole) - 8):
        path.write_bytes(whole[:length] + bytes(length % 2 * 999))
        with pytest.raises(InputError, match="cannot read this image"):
            read_image(path)


def test_a_truncated_jpeg_is_refused_even_with_an_end_marker(tmp_path):
    (tmp_path / "a.jpg").write_bytes(jpeg()[:-300] + b"\xff\xd9")
    with pytest.raises(InputError, match="truncated"):
        read_image(tmp_path / "a.jpg")


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
@pytest.mark.parametrize("orientation", range(10))
def test_the_picture_is_turned_once(tmp_path, name, orientation):
    (exif := Image.Exif())[274] = orientation
    Image.fromarray(COLOUR).save(tmp_path / name, exif=exif)
    shown = np.array(ImageOps.exif_transpose(Image.open(tmp_path / name)))
    assert np.array_equal(read_image(tmp_path / name, upright=True), shown)
    assert image_sizes(tmp_path / name) == (read_image(tmp_path / name).shape[:2], shown.shape[:2])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_odd_exif_does_not_stop_a_picture(tmp_path):
    entries = struct.pack("<HHII HHI4s", 274, 3, 1, 6, 282, 2, 3, b"72")  # a resolution as text
    exif, path = b"Exif\0\0II*\0\x08\0\0\0\x02\0" + entries + bytes(4), tmp_path / "a.jpg"
    path.write_bytes(jpeg(exif=exif))
    assert np.array_equal(read_image(path, upright=True), np.rot90(read_image(path), -1))
    rng = np.random.default_rng(0)
    for _ in range(300):
        spoilt = bytearray(exif)
        spoilt[rng.integers(6, len(exif))] = rng.choice([0, 1, 2, 5, 7, 11, 255])
        path.write_bytes(jpeg(exif=bytes(spoilt)))
        assert read_image(path, upright=True).size == COLOUR.size


@pytest.mark.parametrize("name", ["a.HEIC", "misnamed.jpg"])
def test_a_phones_heic_is_upright(tmp_path, name):
    (path := tmp_path / name).write_bytes(HEIC)
    image = read_image(path, upright=True)
    assert image.shape[:2] == image_sizes(path)[1] == (64, 96)
    assert image[10, 10] == pytest.approx([255, 0, 0], abs=9) and image[50, 80].max() < 9
    path.write_bytes(HEIC[:-20])
    with pytest.raises(InputError, match="cannot read this image"):
        read_image(path)
