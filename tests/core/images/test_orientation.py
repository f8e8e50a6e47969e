"""Geometry and orientation."""

import struct
from pathlib import Path

import pytest
from PIL import Image

from hpnet.images import decode, inspect
from hpnet.images.preprocess import Preprocess
from image_files import difference, encoded, exif, quadrants, seen, stored

HEIC = Path(__file__).parent / "heic"


@pytest.mark.parametrize("turn", range(1, 9))
@pytest.mark.parametrize(
    ("format", "options"),
    [
        ("JPEG", {"quality": 95, "subsampling": 0}),
        ("MPO", {"save_all": True, "append_images": [Image.new("RGB", (8, 8))]}),
        ("PNG", {}),
        ("WEBP", {"lossless": True}),
        ("AVIF", {"speed": 10}),
        ("TIFF", {}),
        ("TIFF", {"compression": "tiff_lzw"}),
        ("TIFF", {"compression": "jpeg"}),
        ("YCbCr TIFF", {"compression": "tiff_lzw"}),
        ("HEIC", {}),
    ],
)
def test_every_orientation_in_every_format(format, options, turn):
    image = stored(quadrants(), turn)
    if format == "HEIC":
        # Made with pillow-heif from `image` and `exif(turn)`. Container and EXIF both hold it.
        data = (HEIC / f"{turn}.heic").read_bytes()
    elif format == "YCbCr TIFF":
        data = encoded(image.convert("YCbCr"), "TIFF", exif=exif(turn), **options)
    else:
        data = encoded(image, format, exif=exif(turn), **options)
    header = inspect(data)
    assert (header.width, header.height) == (96, 64)
    assert difference(seen(data), quadrants()) < 6
    assert difference(decode(data, [Preprocess(height=64, width=96)])[0], quadrants()) < 6


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("order", "<>")
def test_orientation_survives_malformed_neighbours(format, order):
    fields = [
        struct.pack(order + "HHII", 271, 2, 40, 0xFFFFFF),  # Text far past the end.
        struct.pack(order + "HHII", 272, 99, 1, 0),  # An unknown type.
        struct.pack(order + "HHIHH", 274, 3, 1, 6, 0),
        struct.pack(order + "HHI4s", 282, 2, 1, b"7"),  # A resolution as text.
    ]
    start = (b"II*\0" if order == "<" else b"MM\0*") + struct.pack(order + "IH", 8, 500)
    data = encoded(stored(quadrants(), 6), format, exif=b"Exif\0\0" + start + b"".join(fields))
    assert difference(seen(data), quadrants()) < 6


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_tiff_with_a_malformed_field_is_upright(compression):
    tags = exif(6)
    tags[271] = "Camera maker"
    data = encoded(stored(quadrants(), 6), "TIFF", exif=tags, compression=compression)
    at = data.index(struct.pack("<HHI", 271, 2, 13)) + 8
    assert difference(seen(data[:at] + b"\xff\xff\xff\0" + data[at + 4 :]), quadrants()) == 0


def test_an_avif_with_malformed_exif_is_upright():
    tags = exif(6)
    tags[282] = 72
    data = encoded(stored(quadrants(), 6), "AVIF", exif=tags, speed=10)
    broken = data.replace(b"\x01\x1a\0\x05\0\0\0\x01", b"\x01\x1a\0\x02\0\0\0\x08")
    assert broken != data
    assert difference(seen(broken), quadrants()) < 6


@pytest.mark.parametrize("block", [b"Exif\0\0", b"Exif\0\0MM\0*\xff\xff", exif(0), exif(9)])
def test_useless_exif_leaves_the_image_as_stored(block):
    assert difference(seen(encoded(quadrants(), "JPEG", exif=block)), quadrants()) < 6


def test_png_exif_may_follow_the_pixels():
    data = encoded(stored(quadrants(), 8), "PNG", exif=exif(8))
    start, end = data.index(b"eXIf") - 4, data.index(b"IDAT") - 4
    moved = data[:start] + data[end:-12] + data[start:end] + data[-12:]
    assert inspect(moved).width == 96
    assert difference(seen(moved), quadrants()) == 0
