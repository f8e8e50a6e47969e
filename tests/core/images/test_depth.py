"""A sensor's range in images deeper than 8 bits."""

import io

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from pydantic import ValidationError

from hpnet.errors import ImageError
from hpnet.images import decode, extremes, inspect, picture, read
from hpnet.images.preprocess import Preprocess
from image_files import encoded, photo

SAMPLES = np.array([[400, 500, 600, 1010, 1023]])
LEVELS = (500, 1010)
STRETCHED = [0, 0, 50, 255, 255]
PLAIN = Preprocess(height=1, width=5, channels=1)
SENSOR = Preprocess(height=1, width=5, channels=1, levels=LEVELS)
DEEP = [("PNG", "<u2"), ("TIFF", "<u2"), ("TIFF", ">u2"), ("TIFF", "i4"), ("TIFF", "f4")]


def deep(format="PNG", dtype="<u2", **options):
    return encoded(Image.fromarray(SAMPLES.astype(dtype)), format, **options)


@pytest.mark.parametrize(("format", "dtype"), DEEP)
def test_levels_become_black_and_white(format, dtype):
    data = deep(format, dtype)
    assert inspect(data).deep
    assert extremes(data) == (SAMPLES.min(), SAMPLES.max())
    assert decode(data, [SENSOR])[0].ravel().tolist() == STRETCHED
    assert np.asarray(picture(data, 5, LEVELS))[0, :, 0].tolist() == STRETCHED


def test_each_entry_has_its_own_levels():
    plain, sensor = decode(deep(), [PLAIN, SENSOR])
    assert plain.ravel().tolist() == (SAMPLES[0] >> 8).tolist()
    assert sensor.ravel().tolist() == STRETCHED


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF"])
def test_levels_leave_8_bits_alone(format):
    data = encoded(photo(20, 20).convert("L"), format)
    assert not inspect(data).deep
    assert extremes(data) is None
    assert np.array_equal(*decode(data, [PLAIN, SENSOR]))


def test_extremes_pass_over_what_is_not_a_measurement():
    floats = np.array([[np.nan, -np.inf, 2, 3, np.inf]], "f4")
    assert extremes(encoded(Image.fromarray(floats), "TIFF")) == (2, 3)
    assert extremes(encoded(Image.fromarray(floats[:, :2]), "TIFF")) is None
    assert extremes(deep(transparency=400)) == (500, 1023)


@pytest.mark.parametrize("levels", [(5, 5), (6, 5), (0, np.inf), (np.nan, 1)])
def test_levels_must_rise_and_be_finite(levels):
    with pytest.raises(ValidationError):
        Preprocess(height=1, width=1, levels=levels)


def sensor_photo(channels):
    """12-bit values whose stretch between 0 and 4,080 is a sixteenth of them."""
    return np.random.default_rng(0).integers(0, 256, (40, 50, channels), "u2") * 16


@pytest.mark.parametrize(
    "save",
    [
        imagecodecs.png_encode,
        imagecodecs.tiff_encode,
        lambda rgb: imagecodecs.tiff_encode(rgb, compression="lzw", predictor=True, tile=(16, 32)),
        lambda rgb: imagecodecs.tiff_encode(
            np.moveaxis(rgb, 2, 0).copy(), photometric="rgb", planarconfig="separate"
        ),
    ],
    ids=["PNG", "TIFF", "tiled TIFF", "planar TIFF"],
)
def test_16_bit_colour_keeps_its_low_bytes(save):
    values = sensor_photo(3)
    data = save(values)
    assert inspect(data).deep
    assert extremes(data) == (values.min(), values.max())
    assert np.array_equal(picture(data, 50, (0, 4080)), values // 16)
    with pytest.raises(ImageError):
        picture(data[: len(data) // 2], 50, (0, 4080))


@pytest.mark.parametrize("channels", [2, 4])
def test_levels_leave_alpha_alone(channels):
    values = sensor_photo(channels)
    values[:20, :, -1], values[20:, :, -1], values[0, 0, 0] = 0, 65535, 60000
    data = imagecodecs.png_encode(values)
    pixels = np.asarray(picture(data, 50, (0, 4080)))
    assert extremes(data) == (0, 4080)
    assert (pixels[:20] == 255).all()
    assert (pixels[20:] == values[20:, :, :-1] // 16).all()


@pytest.mark.parametrize(("format", "dtype"), DEEP)
def test_a_loaded_pil_image_keeps_its_depth(format, dtype):
    image = Image.open(io.BytesIO(deep(format, dtype))).copy()
    assert decode(read(image), [SENSOR])[0].ravel().tolist() == STRETCHED


def test_a_loaded_deep_image_keeps_its_transparent_value():
    image = Image.open(io.BytesIO(deep(transparency=400))).copy()
    assert decode(read(image), [SENSOR])[0].ravel().tolist() == [255, *STRETCHED[1:]]


@pytest.mark.parametrize("dtype", ["<u2", ">u2"])
def test_a_uint16_array_is_deep(dtype):
    assert decode(read(SAMPLES.astype(dtype)), [SENSOR])[0].ravel().tolist() == STRETCHED


def test_a_deep_array_too_large_to_send_raw_keeps_its_depth():
    assert extremes(read(np.full((5000, 6000), 600, "u2"))) == (600, 600)
