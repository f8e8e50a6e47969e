"""The eight EXIF orientations: finding one, and relating the stored frame to the upright one."""

import struct
from contextlib import suppress
from typing import TypeVar

from PIL import Image

from hpnet.images.formats.directory import Directory
from hpnet.images.formats.signatures import TIFF

TAG = 274
Box = tuple[float, float, float, float]
_Side = TypeVar("_Side", int, float)

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def from_exif(exif: bytes) -> int:
    """Read the orientation and no other field. Pillow's parser gives up at a malformed one."""
    exif = exif.removeprefix(b"Exif\0\0").removeprefix(b"Exif\0\0")
    if TIFF.signature.match(exif):
        with suppress(struct.error):
            directory = Directory(exif)
            for field in directory:
                if field.tag == TAG and (value := directory.integer(field)) is not None:
                    return value if value in _TURNS else 1
    return 1


def from_info(image: Image.Image) -> int:
    """The orientation among the metadata that Pillow has set aside."""
    exif = image.info.get("exif")
    # ImageMagick keeps a PNG's EXIF as text: three lines of heading, then hexadecimal.
    if not exif and (text := image.info.get("Raw profile type exif")):
        with suppress(ValueError):
            exif = bytes.fromhex(text.split("\n", 3)[-1])
    return from_exif(exif) if isinstance(exif, bytes) else 1


def upright(image: Image.Image, orientation: int) -> Image.Image:
    return image if orientation == 1 else image.transpose(_TURNS[orientation])


def turned(size: tuple[_Side, _Side], orientation: int) -> tuple[_Side, _Side]:
    """A stored size as it is upright, or the other way round."""
    return (size[1], size[0]) if orientation >= 5 else size


def stored(box: Box, orientation: int) -> Box:
    """Where a box of the upright frame lies in the stored one, both as shares of the frame."""
    left, top, right, bottom = box
    if orientation in (2, 3, 6, 7):
        left, right = 1 - right, 1 - left
    if orientation in (3, 4, 7, 8):
        top, bottom = 1 - bottom, 1 - top
    return (*turned((left, top), orientation), *turned((right, bottom), orientation))
