"""The eight EXIF orientations: how each relates the stored frame to the upright one."""

from typing import TypeVar

from PIL import Image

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
