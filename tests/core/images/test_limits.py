"""What is refused, what is large, and what the host program notices."""

import io
import random
import struct
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFile

from hpnet.errors import ImageError, ImageTooLarge, UnsupportedImage
from hpnet.images import MAX_BYTES, decode, inspect, picture, read
from hpnet.images.formats import heif
from hpnet.images.preprocess import Preprocess
from image_files import difference, encoded, exif, photo, png, quadrants, seen
from shared_data import shared

WANTED = [Preprocess(height=32, width=32)]
FORMATS = ["JPEG", "PNG", "BMP", "GIF", "WEBP", "TIFF", "AVIF", "HEIC"]


def sample(format):
    if format == "HEIC":
        return read(Path(__file__).parent / "heic/6.heic")
    return encoded(photo(96, 64), format, exif=exif(6))


def segment(marker, body):
    return struct.pack(">BBH", 255, marker, len(body) + 2) + body


def grey_jpeg(width, height, progressive):
    """A whole mid-grey JPEG. Every block is zero, and every Huffman code is one zero bit."""
    blocks = -(-width // 8) * -(-height // 8)
    frame = struct.pack(">BHHB", 8, height, width, 1) + b"\1\x11\0"
    data = b"\xff\xd8" + segment(0xDB, b"\0" + b"\1" * 64) + segment(0xC0 + 2 * progressive, frame)
    data += b"".join(segment(0xC4, table + b"\1" + bytes(16)) for table in (b"\0", b"\x10"))
    for band in [b"\0\0\0", b"\1\x3f\0"] if progressive else [b"\0\x3f\0"]:
        data += segment(0xDA, b"\1\1\0" + band) + bytes(blocks // (8 if progressive else 4) + 1)
    return data + b"\xff\xd9"


def python(script, data):
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", script], input=data, capture_output=True, check=True
    )
    return done.stdout.decode().split()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"%PDF-1.7\n", "a PDF"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n", "an EPS"),
        (b'<?xml version="1.0"?>\n<svg xmlns="http://www.w3.org/2000/svg"/>', "an SVG"),
        (b"<!DOCTYPE html><html><svg/></html>", "an HTML page"),
        ("BMW, Citroën and other words".encode(), "is text"),
        (b"iVBORw0KGgoAAAANSUhEUg", "base64"),
        (b"\0\0\0\x18ftypmp42\0\0\0\0", "a video"),
        (encoded(quadrants(), "PPM"), "Netpbm"),
        (encoded(quadrants(), "TGA"), "not an image in a known format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_named(data, cause):
    for call in (inspect, seen, lambda data: decode(data, WANTED)):
        with pytest.raises(UnsupportedImage, match=cause):
            call(data)


def test_an_empty_file():
    with pytest.raises(ImageError, match="empty"):
        decode(b"", WANTED)


@pytest.mark.parametrize("lenient_host", [False, True])
@pytest.mark.parametrize("format", FORMATS)
def test_truncated_files_are_refused(format, lenient_host, monkeypatch):
    data = sample(format)
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", lenient_host)
    # The last bytes of a GIF or a PNG hold no pixels.
    for end in range(20, len(data) - 16, len(data) // 100):
        with pytest.raises(ImageError, match="truncated"):
            decode(data[:end], WANTED)


def test_a_tiled_iphone_photo_that_lacks_tiles_is_refused():
    data = read(shared("formats") / "camera/IMG_5195.HEIC")
    for end in (data.index(b"mdat") - 4, len(data) // 2, len(data) - 1):
        with pytest.raises(ImageError, match="truncated"):
            decode(data[:end], WANTED)


def test_a_heic_is_known_to_be_truncated_before_it_is_decoded():
    with pytest.raises(ImageError, match="truncated"):
        inspect(sample("HEIC")[:-1])


def test_bytes_after_a_heic_do_no_harm():
    assert np.array_equal(seen(sample("HEIC") + b"A phone's own trailer"), seen(sample("HEIC")))


def test_a_truncated_200_mp_jpeg_is_refused():
    with pytest.raises(ImageError, match="truncated"):
        decode(grey_jpeg(16320, 12240, False)[:-1000], WANTED)


@pytest.mark.parametrize("format", FORMATS)
def test_damaged_bytes_give_pixels_or_an_image_error(format):
    chance, whole = random.Random(0), sample(format)
    refused = 0
    for _ in range(60):
        data = bytearray(whole)
        for _ in range(3):
            data[chance.randrange(min(len(data), 200))] = chance.randrange(256)
        try:
            assert decode(bytes(data), WANTED)[0].shape == (32, 32, 3)
        except ImageError:
            refused += 1
    assert refused


def bombs():
    tiny = Image.new("L", (1, 1))
    bmp, gif, tiff = (encoded(tiny, format) for format in ("BMP", "GIF", "TIFF"))
    webp = encoded(tiny, "WEBP", lossless=True)
    for tag in (256, 257):
        field = struct.pack("<HHI", tag, 4, 1)
        tiff = tiff.replace(field + b"\1\0", field + struct.pack("<H", 30000))
    return {
        "png": png(10000, 10000, 8, 2, []),
        "thin png": png(1, 50_000_000, 8, 0, []),
        "bmp": bmp[:18] + struct.pack("<ii", 30000, 30000) + bmp[26:],
        "gif": gif[:6] + b"\xff" * 4 + gif[10:],
        "gif frame": gif.replace(b",\0\0\0\0\1\0\1\0", b",\0\0\0\0" + b"\xff" * 4),
        "tiff": tiff,
        "webp": webp[:21] + b"\xff\xff\xff\x0f" + webp[25:],
        "jpeg": grey_jpeg(17000, 17000, False),
        "hollow jpeg": grey_jpeg(15000, 15000, True)[:1000],
        "bytes": b"\xff\xd8\xff" + bytes(MAX_BYTES),
    }


def test_bombs_are_refused_by_their_headers():
    for data in bombs().values():
        for call in (inspect, lambda data: decode(data, WANTED)):
            with pytest.raises(ImageTooLarge):
                call(data)


def test_a_large_file_is_refused_unread(tmp_path):
    with (tmp_path / "scan.tif").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(ImageTooLarge, match=r"scan\.tif is larger"):
        read(tmp_path / "scan.tif")


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize(
    ("build", "megabytes"),
    [
        (lambda: png(1, 20000, 8, 0, [b"\x80"] * 20000), 10),
        (lambda: png(8000, 6000, 8, 0, [b"\x80" * 8000] * 6000), 70),
        (lambda: grey_jpeg(16320, 12240, False), 20),
        (lambda: grey_jpeg(16320, 12240, True), 450),
    ],
    ids=["1x20000", "48 MP PNG", "200 MP JPEG", "200 MP progressive JPEG"],
)
def test_large_images_are_decoded_in_bounded_memory(build, megabytes):
    script = """
import pathlib, sys
from hpnet.images import decode
from hpnet.images.preprocess import Preprocess
def peak():
    return int(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
before = peak()
(pixels,) = decode(sys.stdin.buffer.read(), [Preprocess(height=224, width=224)])
print(pixels.min(), pixels.max(), (peak() - before) // 1024)
"""
    low, high, used = map(int, python(script, build()))
    assert low == high == 128
    assert used < megabytes


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize(
    ("mode", "format", "options"),
    [
        ("RGB", "JPEG", {"progressive": True, "subsampling": 0}),
        ("P", "PNG", {"transparency": 0}),
        ("P", "GIF", {"transparency": 0, "disposal": 2}),
        ("RGBA", "WEBP", {"lossless": True, "method": 0}),
        ("F", "TIFF", {"compression": "packbits", "strip_size": 2**30}),
    ],
)
def test_the_header_is_cheap_and_bounds_the_memory_of_decoding(mode, format, options):
    script = """
import pathlib, sys
from hpnet.images import inspect, picture
def peak():
    return 1024 * int(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
data, before = sys.stdin.buffer.read(), peak()
print(inspect(data, 200).memory, peak() - before)
picture(data, 200)
print(peak() - before)
"""
    data = encoded(Image.new(mode, (3000, 3000)), format, **options)
    estimate, for_header, for_pixels = map(int, python(script, data))
    assert for_header < 6 * 2**20
    assert for_pixels < estimate < 3 * for_pixels


def test_a_48_mp_avif_is_decoded():
    data = encoded(Image.new("L", (8000, 6000), 128), "AVIF", speed=10)
    assert np.all(decode(data, WANTED)[0] == 128)


def test_an_animated_avif_too_large_for_pillow_is_refused(monkeypatch):
    monkeypatch.setattr(heif, "_MOST_FOR_PILLOW", 100)
    data = encoded(quadrants(), "AVIF", save_all=True, append_images=[photo(96, 64)], speed=10)
    with pytest.raises(ImageTooLarge):
        decode(data, WANTED)


def test_a_lossless_jpeg_is_decoded_at_full_size():
    data = b"\xff\xd8" + segment(0xC3, struct.pack(">BHHB", 8, 1024, 1024, 1) + b"\1\x11\0")
    data += segment(0xC4, b"\0\1" + bytes(16)) + segment(0xDA, b"\1\1\0\1\0\0")
    assert np.all(decode(data + bytes(2**17) + b"\xff\xd9", WANTED)[0] == 128)


def test_a_loaded_photo_too_large_to_send_raw_is_reduced():
    data = read(quadrants().resize((6000, 4000), Image.Resampling.NEAREST))
    assert difference(picture(data, 96), quadrants()) < 2


def test_only_the_hosts_own_warnings_get_through():
    data = png(1, 1, 8, 0, [b"\7"], acTL=bytes(8))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        filters = list(warnings.filters)
        assert np.all(seen(data) == 7)
        assert not caught
        assert warnings.filters == filters
        Image.open(io.BytesIO(data))
        assert "Invalid APNG" in str(caught[0].message)


def test_optional_decoders_load_late_and_pillow_keeps_its_settings():
    script = """
import sys
from PIL import Image, ImageFile
limit = Image.MAX_IMAGE_PIXELS
from hpnet.images import picture
print(bool({"pi_heif", "simplejpeg", "imagecodecs", "PIL.ImageCms"} & set(sys.modules)))
picture(sys.stdin.buffer.read(), 8)
print("HEIF" in Image.OPEN, ImageFile.LOAD_TRUNCATED_IMAGES, Image.MAX_IMAGE_PIXELS != limit)
"""
    assert python(script, sample("HEIC")) == ["False"] * 4


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
@pytest.mark.parametrize("lossless", [False, True])
def test_a_large_webp_gets_the_pixels_that_pillow_gives(monkeypatch, mode, lossless):
    noise = np.random.default_rng(0).integers(0, 256, (61, 83, len(mode)), np.uint8)
    data = encoded(Image.fromarray(noise), "WEBP", lossless=lossless)
    by_pillow = decode(data, WANTED)[0]
    monkeypatch.setattr("hpnet.images.formats.encoded._MOST_UNDER_THE_GIL", 0)
    assert np.array_equal(decode(data, WANTED)[0], by_pillow)
    with pytest.raises(ImageError):
        decode(data[: len(data) // 2], WANTED)
