"""The eight EXIF orientations: finding one, and relating the stored frame to the upright one."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

from PIL import Image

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
_BYTE_ORDERS = {b"II*\0": "<", b"MM\0*": ">"}
_INTEGER_TYPES = {1: "B", 3: "H", 4: "I", 8: "h", 9: "i"}


def fields(block: bytes) -> Iterator[tuple[int, str, int, int, int, int]]:
    """The first directory of a TIFF or EXIF block, as far as it can be read.

    Yields each field's position, byte order, tag, type, count, and value or offset.
    """
    with suppress(KeyError, struct.error):
        order = _BYTE_ORDERS[block[:4]]
        (directory,) = struct.unpack_from(order + "I", block, 4)
        (count,) = struct.unpack_from(order + "H", block, directory)
        for at in range(directory + 2, directory + 2 + 12 * count, 12):
            tag, kind, values, offset = struct.unpack_from(order + "HHII", block, at)
            yield at, order, tag, kind, values, offset


def from_exif(exif: bytes) -> int:
    """Read the orientation and no other field. Pillow's parser gives up at a malformed one."""
    exif = exif.removeprefix(b"Exif\0\0").removeprefix(b"Exif\0\0")
    for at, order, tag, kind, _, _ in fields(exif):
        if tag == TAG and kind in _INTEGER_TYPES:
            return valid(struct.unpack_from(order + _INTEGER_TYPES[kind], exif, at + 8)[0])
    return 1


def from_info(image: Image.Image) -> int:
    """The orientation among the metadata that Pillow has set aside."""
    exif = image.info.get("exif")
    # ImageMagick keeps a PNG's EXIF as text: three lines of heading, then hexadecimal.
    if not exif and (text := image.info.get("Raw profile type exif")):
        with suppress(ValueError):
            exif = bytes.fromhex(text.split("\n", 3)[-1])
    return from_exif(exif) if isinstance(exif, bytes) else 1


def valid(value: object) -> int:
    return value if isinstance(value, int) and value in _TURNS else 1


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
