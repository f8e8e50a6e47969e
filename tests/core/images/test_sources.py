"""Geometry and orientation."""

import io

import numpy as np
import pytest
from PIL import Image

from hpnet.errors import ImageError
from hpnet.images import decode, read
from hpnet.images.preprocess import Preprocess
from image_files import difference, encoded, exif, photo, profile, quadrants, seen

IMAGENET = Preprocess(height=224, width=224, crop=0.875)


def test_read_names_a_missing_file(tmp_path):
    with pytest.raises(ImageError, match=r"a\.jpg: No such file"):
        read(tmp_path / "a.jpg")


def test_read_a_path(tmp_path):
    path = tmp_path / "a.jpg"
    path.write_bytes(data := encoded(quadrants(), "PNG"))
    assert read(path) == read(str(path)) == read(data) == data
    with Image.open(path) as image:
        assert read(image) == data
        assert difference(image, quadrants()) == 0


@pytest.mark.parametrize(
    ("format", "mode"),
    [
        *(("PNG", mode) for mode in ["1", "L", "LA", "P", "RGB", "RGBA", "I;16"]),
        *(("TIFF", mode) for mode in ["RGB", "CMYK", "LAB", "I", "F"]),
        *((format, "RGB") for format in ["JPEG", "WEBP", "AVIF"]),
    ],
)
def test_a_loaded_pil_image_gives_the_pixels_of_its_file(format, mode):
    image = photo(40, 30).convert(mode)
    if mode in ("LA", "RGBA"):
        image.putalpha(photo(40, 30).getchannel(1))
    data = encoded(image, format, exif=exif(6), icc_profile=profile("P3"))
    loaded = Image.open(io.BytesIO(data))
    loaded.load()
    # Pillow turns a TIFF as it loads it, and resizing a turned frame rounds differently.
    tolerance = 0.5 if format == "TIFF" else 0
    assert difference(decode(read(loaded), [IMAGENET]), decode(data, [IMAGENET])) <= tolerance


@pytest.mark.parametrize("format", ["JPEG", "PNG", "GIF", "TIFF", "WEBP"])
def test_a_pil_image_that_was_drawn_on_is_not_sent_as_its_file(format):
    data = encoded(quadrants().convert("L"), format, compression="tiff_lzw")
    image = Image.open(io.BytesIO(data))
    image.paste(0, (0, 0, *image.size))
    assert (seen(read(image)) == image.convert("RGB").getpixel((0, 0))).all()


def test_a_jpeg_in_draft_mode_is_not_sent_as_its_file():
    image = Image.open(io.BytesIO(encoded(quadrants(), "JPEG")))
    image.draft(None, (48, 32))
    assert seen(read(image)).shape == (32, 48, 3)


def test_read_an_array():
    array = np.asarray(photo(40, 30))
    assert np.array_equal(seen(read(array[::2, ::-1])), array[::2, ::-1])
    assert (seen(read(array[:, :, :1])) == array[:, :, :1]).all()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.zeros((30, 40, 3)), "Pass uint8 of shape"),
        (np.zeros((3, 30, 40), np.uint8), "Pass uint8 of shape"),
        (np.zeros((1, 30, 40, 3), np.uint8), "Pass uint8 of shape"),
        (np.zeros(3, np.uint8), "Pass uint8 of shape"),
        (np.zeros((0, 40, 3), np.uint8), "empty"),
        (None, "NoneType is not an image"),
    ],
    ids=["floats", "channels first", "a batch", "one pixel", "no rows", "None"],
)
def test_read_refuses_what_is_no_image(source, cause):
    with pytest.raises(ImageError, match=cause):
        read(source)
