"""Geometry and orientation."""

import io
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from hpnet.images import Decoded, decode, inspect, picture, read
from hpnet.images.formats.signatures import identify
from hpnet.images.preprocess import Preprocess
from image_files import difference, encoded, exif, photo, profile, quadrants, seen, stored
from shared_data import shared

IMAGENET = Preprocess(height=224, width=224, crop=0.875)


def resize_and_crop(image, short, side, resample):
    """torchvision's Resize(short) and CenterCrop(side), without its slow import."""
    size = [int(short * n / min(image.size)) for n in image.size]
    left, top = (round((n - side) / 2) for n in size)
    return image.resize(size, resample).crop((left, top, left + side, top + side))


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    size=st.tuples(st.integers(5, 160), st.integers(5, 160)),
    turn=st.integers(1, 8),
    resample=st.sampled_from(["bilinear", "bicubic"]),
)
def test_pixels_are_those_of_resize_then_centre_crop(size, turn, resample):
    image = photo(*size)
    way = Preprocess(height=28, width=28, crop=0.875, resample=resample)
    (pixels,) = decode(encoded(stored(image, turn), "PNG", exif=exif(turn)), [way])
    expected = resize_and_crop(image, 32, 28, Image.Resampling[resample.upper()])
    assert np.abs(pixels - np.asarray(expected, int)).max() <= 2


@pytest.mark.parametrize("size", [(500, 375), (701, 933), (1501, 1103), (2305, 2051)])
@pytest.mark.parametrize("turn", [1, 7])
def test_a_reduced_jpeg_stays_close_to_a_full_decoding(size, turn):
    data = encoded(stored(photo(*size), turn), "JPEG", exif=exif(turn), quality=90)
    full = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    expected = resize_and_crop(full, 256, 224, Image.Resampling.BILINEAR)
    assert difference(decode(data, [IMAGENET])[0], expected) < 1


@pytest.mark.parametrize("format", ["PNG", "BMP"])
def test_an_image_that_fits_is_unchanged(format):
    image = photo(28, 28).convert("L")
    grey, colour = decode(
        encoded(image, format), [Preprocess(height=28, width=28, channels=n) for n in (1, 3)]
    )
    assert (grey.shape, colour.shape, grey.dtype) == ((28, 28, 1), (28, 28, 3), np.uint8)
    assert np.array_equal(grey[:, :, 0], image)
    assert (colour == grey).all()


@pytest.mark.parametrize(
    ("mode", "way", "checksum"),
    [
        ("RGB", Preprocess(height=28, width=28, crop=0.875), 0x1E9EC85B),
        ("L", Preprocess(height=20, width=50, crop=None, resample="bicubic"), 0x03228741),
        ("CMYK", Preprocess(height=3, width=2, channels=1), 0xF49FEC7E),
        ("RGBA", IMAGENET, 0xA77BB316),
    ],
)
def test_pixels_are_those_that_stored_bundles_are_calibrated_on(mode, way, checksum):
    noise = np.arange(701 * 503 * len(mode), dtype=np.uint32) ** 2 % 251
    image = Image.frombytes(mode, (701, 503), noise.astype(np.uint8).tobytes())
    assert zlib.crc32(decode(encoded(image, "TIFF", exif=exif(6)), [way])[0]) == checksum


def test_no_crop_squashes_and_one_channel_is_luma():
    image = photo(60, 40)
    way = Preprocess(height=30, width=20, channels=1, crop=None)
    expected = image.resize((20, 30), Image.Resampling.BILINEAR).convert("L")
    assert np.array_equal(decode(encoded(image, "PNG"), [way])[0][:, :, 0], expected)


def test_an_entry_does_not_depend_on_the_others():
    data = encoded(photo(1200, 1100), "JPEG")
    wanted = [IMAGENET, *(Preprocess(height=n, width=n) for n in (28, 384, 600))]
    together = decode(data, [*wanted, IMAGENET.model_copy()])
    assert together[0] is together[-1]
    for way, pixels in zip(wanted, together, strict=False):
        assert np.array_equal(pixels, decode(data, [way])[0])


@pytest.mark.parametrize("size", [(1, 1), (1, 20000), (20000, 1)])
@pytest.mark.parametrize("crop", [None, 0.875])
def test_extreme_shapes(size, crop):
    data = encoded(Image.new("RGB", size, (200, 100, 50)), "PNG")
    (pixels,) = decode(data, [Preprocess(height=224, width=224, crop=crop)])
    assert np.abs(pixels - np.array([200, 100, 50])).max() <= 1
    assert picture(data, 64).size == tuple(min(n, 64) for n in size)


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "TIFF", "MPO", "AVIF"])
def test_the_first_frame_is_read(format):
    second = ImageOps.invert(quadrants())
    data = encoded(quadrants(), format, save_all=True, append_images=[second])
    assert difference(seen(data), quadrants()) < 6


def test_picture_shrinks_never_enlarges_and_drops_metadata():
    data = encoded(photo(600, 900).convert("L"), "JPEG", exif=exif(6), comment="private")
    small = picture(data, 90)
    assert (small.size, small.mode, small.info) == ((90, 60), "RGB", {})
    assert picture(data, 5000).size == (900, 600)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "BMP", "GIF", "TIFF"])
def test_inspect(format):
    data = encoded(quadrants(), format)
    header, found = inspect(data), identify(data)
    assert (header.format, found.media_type) == (format, Image.MIME[format])
    assert Image.registered_extensions()[found.extension] == format
    assert not header.grey
    assert inspect(encoded(quadrants().convert("L"), format)).grey


def test_threads_get_the_same_pixels():
    files = [
        encoded(photo(90 + n, 70), format, icc_profile=profile("P3"), exif=exif(n + 1))
        for n, format in enumerate(["JPEG", "PNG", "TIFF", "WEBP"])
    ]
    expected = [decode(data, [IMAGENET])[0] for data in files]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda data: decode(data, [IMAGENET])[0], files * 20))
    assert np.array_equal(results, expected * 20)


@pytest.mark.parametrize(
    ("name", "twin", "tolerance"),
    [
        *((f"exif_orientation/Landscape_{n}.jpg", "Landscape_1.jpg", 1.5) for n in range(9)),
        *(
            (f"pillow/hopper{rest}", "hopper.png", 6)
            for rest in [".Lab.tif", ".avif", ".bmp", ".gif", ".jpg", "_orientation_6.webp"]
        ),
        ("pillow/pil_sample_cmyk.jpg", "pil_sample_rgb.jpg", 8),
        ("pillow/icc_profile.avif", "icc_profile.png", 3),
        ("pillow/iss634.apng", "iss634.webp", 6),
        ("pngsuite/tbbn2c16.png", "tbrn2c08.png", 1),
        ("pngsuite/tbbn0g04.png", "tbwn0g16.png", 6),
        ("wide_gamut/P3-sRGB-color-bars.png", "P3-sRGB-color-bars.jpg", 2),
    ],
)
def test_real_files_match_their_twins(name, twin, tolerance):
    path = shared("formats") / name
    one, other = (picture(read(file), 64) for file in (path, path.with_name(twin)))
    assert difference(one, other) < tolerance


def test_a_real_iphone_photo():
    data = read(shared("formats") / "camera/IMG_5195.HEIC")
    assert identify(data).media_type == "image/heic"
    image = np.asarray(picture(data, 64), int)
    assert image.shape == (64, 50, 3)
    violet = image[:, :, 2] - image[:, :, 1]
    assert violet[32:].mean() > violet[:32].mean() + 10  # The flowers are in the lower half.


@pytest.mark.parametrize("side", [300, 2400])
def test_a_resize_that_is_put_off_gives_the_same_pixels(side):
    coarse = np.random.default_rng(0).integers(256, size=(9, 9, 3), dtype=np.uint8)
    data = read(Image.fromarray(coarse).resize((side, side // 2)))
    wanted = [Preprocess(height=n, width=n) for n in (64, 48)]
    late = Decoded(data, wanted)
    for index in (1, 0, 1):
        assert np.array_equal(late[index], decode(data, [wanted[index]])[0])
