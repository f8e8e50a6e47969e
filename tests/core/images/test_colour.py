"""Profiles, transparency and bit depths."""

import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from hpnet.images import decode, inspect, read
from hpnet.images.preprocess import Preprocess
from image_files import difference, encoded, photo, png, profile, quadrants, seen

# What CSS Color 4's matrices give for color(display-p3 200/255 100/255 50/255).
IN_P3, IN_SRGB = (200, 100, 50), (215, 93, 31)
RAMP = np.arange(256).reshape(16, 16)
WHITE = [255, 255, 255]


def near(data, colour, tolerance=2):
    return np.abs(seen(data) - np.array(colour)).max() <= tolerance


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
def test_display_p3_becomes_srgb(format):
    image = Image.new("RGB", (32, 32), IN_P3)
    assert near(encoded(image, format, icc_profile=profile("P3")), IN_SRGB, 4)


def test_display_p3_named_by_its_code_becomes_srgb():
    avif = encoded(Image.new("RGB", (32, 32), IN_P3), "AVIF", quality=100)
    assert near(avif, IN_P3)
    assert near(avif.replace(b"colrnclx\0\x01", b"colrnclx\0\x0c"), IN_SRGB, 4)
    assert near(read(Path(__file__).parent / "heic/p3.heic"), IN_SRGB, 4)


def test_a_grey_profile_is_applied():
    assert near(encoded(Image.new("L", (8, 8), 55), "PNG", icc_profile=profile("grey")), 128)


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_cmyk_with_and_without_a_profile(format):
    cyan = Image.new("CMYK", (16, 16), (255, 0, 0, 0))
    assert near(encoded(cyan, format), (0, 255, 255))
    assert near(encoded(cyan, format, icc_profile=profile("press")), 119, 4)


def test_lab_is_shrunk_across_the_neutral_axis():
    way = Preprocess(height=20, width=20)
    lab, rgb = (encoded(photo(90, 60).convert(mode), "TIFF") for mode in ("LAB", "RGB"))
    assert difference(decode(lab, [way]), decode(rgb, [way])) < 2


@pytest.mark.parametrize(
    "icc",
    [profile("sRGB"), b"junk", profile("P3")[:200], profile("press"), profile("grey")],
    ids=["srgb", "junk", "cut", "cmyk", "grey"],
)
def test_an_srgb_broken_or_unfitting_profile_changes_nothing(icc):
    assert difference(seen(encoded(photo(40, 30), "PNG", icc_profile=icc)), photo(40, 30)) == 0


@pytest.mark.parametrize(
    ("format", "mode"), [("PNG", "RGBA"), ("PNG", "LA"), ("TIFF", "RGBA"), ("WEBP", "RGBA")]
)
def test_noise_under_transparency_does_not_bleed(format, mode):
    pixels = np.random.default_rng(0).integers(0, 256, (64, 64, 4), np.uint8)
    pixels[:, :, 3] = 0
    pixels[21:43, 21:43] = (90, 90, 90, 255)
    clean = np.where(pixels[:, :, 3:], pixels[:, :, :3], 255)
    data = encoded(Image.fromarray(pixels).convert(mode), format, lossless=True, exact=True)
    wanted = [Preprocess(height=20, width=20)]
    assert np.array_equal(decode(data, wanted), decode(read(clean), wanted))


@pytest.mark.parametrize(
    ("depth", "kind", "row", "chunks", "opaque"),
    [
        (1, 0, b"\x40", {"tRNS": b"\0\0"}, 255),
        (2, 0, b"\x60", {"tRNS": b"\0\1"}, 170),
        (4, 0, b"\x35", {"tRNS": b"\0\3"}, 85),
        (8, 0, b"\7\x08", {"tRNS": b"\0\7"}, 8),
        (16, 0, b"\7\1\7\2", {"tRNS": b"\7\1"}, 7),
        (8, 2, b"\1\2\3\3\3\3", {"tRNS": b"\0\1\0\2\0\3"}, 3),
        (16, 2, b"\7\1" * 3 + b"\7\2" * 3, {"tRNS": b"\7\1" * 3}, 7),
        (8, 3, b"\0\1", {"PLTE": b"\1\2\3\5\5\5", "tRNS": b"\0"}, 5),
        (8, 3, b"\0\1", {"PLTE": b"\1\2\3\0\0\0", "tRNS": b"\0\x80"}, 127),
        (16, 4, b"\7\7\0\0\x09\x09\xff\xff", {}, 9),
    ],
)
def test_each_kind_of_png_transparency(depth, kind, row, chunks, opaque):
    assert seen(png(2, 1, depth, kind, [row], **chunks)).tolist() == [[WHITE, [opaque] * 3]]


def test_gif_and_avif_transparency():
    assert near(encoded(Image.new("P", (8, 8)), "GIF", transparency=0), WHITE, 0)
    assert near(encoded(Image.new("RGBA", (8, 8), (200, 0, 0, 0)), "AVIF"), WHITE, 0)


def test_premultiplied_alpha():
    pixel = (100, 50, 0, 128)
    straight = encoded(Image.new("RGBA", (4, 4), pixel), "TIFF")
    tag = struct.pack("<HHI", 338, 3, 1)
    assert near(straight.replace(tag + b"\2", tag + b"\1"), (227, 177, 127), 1)
    assert near(read(Image.new("RGBa", (4, 4), pixel)), (227, 177, 127), 1)
    assert near(read(Image.new("La", (4, 4), (100, 128))), 227, 1)


def test_a_bmp_whose_alpha_is_all_zero_is_opaque():
    header = struct.pack("<IiiHHI20x4I", 56, 1, 1, 1, 32, 3, 0xFF0000, 0xFF00, 0xFF, 0xFF000000)
    data = b"BM" + struct.pack("<III", 74, 0, 70) + header + bytes([30, 20, 10, 0])
    assert near(data, (10, 20, 30), 0)


@pytest.mark.parametrize(
    ("format", "values"),
    [
        ("PNG", (RAMP * 257).astype("<u2")),
        ("TIFF", (RAMP * 257).astype("<u2")),
        ("TIFF", (RAMP * 257).astype(">u2")),
        ("TIFF", RAMP.astype("i4")),
        ("TIFF", (RAMP * 257).astype("i4")),
        ("TIFF", (RAMP * 8 - 1024).astype("i4")),
        ("TIFF", (RAMP / 255).astype("f4")),
        ("TIFF", RAMP.astype("f4")),
        ("TIFF", np.where(RAMP, RAMP / 255, np.nan).astype("f4")),
    ],
)
def test_deep_grey_is_scaled(format, values):
    data = encoded(Image.fromarray(values), format)
    assert inspect(data).grey
    assert np.array_equal(seen(data)[:, :, 0], RAMP)


@pytest.mark.parametrize(("value", "grey"), [(0, 0), (0.4, 102), (1.1, 255), (np.nan, 0), (-5, 0)])
def test_a_blank_float_image(value, grey):
    assert near(encoded(Image.new("F", (4, 4), value), "TIFF"), grey, 0)


def test_16_bit_tiff_where_zero_is_white():
    data = encoded(Image.fromarray((RAMP * 257).astype("<u2")), "TIFF")
    tag = struct.pack("<HHI", 262, 3, 1)
    assert np.array_equal(seen(data.replace(tag + b"\1", tag + b"\0"))[:, :, 0], 255 - RAMP)


def test_12_bit_tiff_is_scaled_by_its_own_range():
    data = encoded(Image.frombytes("I;16", (2, 1), b"\xff\xf8\0\0"), "TIFF")
    tag = struct.pack("<HHI", 258, 3, 1)
    assert seen(data.replace(tag + b"\x10", tag + b"\x0c"))[0, :, 0].tolist() == [255, 128]


def test_a_palette_is_averaged_as_colours():
    image = quadrants().quantize(4)
    wanted = [Preprocess(height=9, width=9)]
    assert np.array_equal(decode(encoded(image, "GIF"), wanted), decode(read(quadrants()), wanted))
