"""A sensor's range in images deeper than 8 bits."""

import numpy as np
import pytest
from PIL import Image
from pydantic import ValidationError

from hpnet.images import decode, extremes, inspect, picture
from hpnet.preprocess import Preprocess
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
