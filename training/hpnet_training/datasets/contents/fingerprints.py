"""What is kept of a picture, to know it again after it was resized, recompressed or turned."""

import zlib
from collections.abc import Iterator
from itertools import islice, product

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.fft import dctn

THUMBNAIL = 128
FINGERPRINT_BYTES = 32

# Bundles store fingerprints, so a change to these parts hides their training images' copies.
SHAPE = slice(0, 24)
"""The signs of the 192 lowest spatial frequencies."""
COLOUR = slice(24, 27)
"""Of the centre."""
DETAIL = 27
"""The percentage of the picture that has detail."""
SIZE = slice(28, 30)
"""A hash of the file's size in pixels. Zero in bundles of format 1, as is `SCENE`."""
SCENE = 30
"""1 if different things look like this picture: see `scenes`."""

Prints = NDArray[np.uint8]

_SIDE = 64
_FREQUENCY = np.hypot(*np.indices((_SIDE, _SIDE))).ravel()
_LOWEST = np.argsort(_FREQUENCY, kind="stable")[1 : 1 + 8 * SHAPE.stop]


def fingerprint(thumbnail: Image.Image, size: tuple[int, int]) -> bytes:
    small = thumbnail.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)
    light = np.asarray(small.convert("F"))
    waves = dctn(light, norm="ortho").ravel()[_LOWEST]
    if np.median(np.abs(waves)) < 0.5:  # a blank frame or a plain gradient: the signs are noise
        return bytes(FINGERPRINT_BYTES)
    quarter = _SIDE // 4
    centre = small.reduce(2 * quarter, (quarter, quarter, 3 * quarter, 3 * quarter))
    detail = round(100 * float((np.hypot(*np.gradient(light)) > 4).mean()))
    size_hash = 1 + zlib.crc32(b"%dx%d" % size) % 0xFFFF
    parts = np.packbits(waves > 0).tobytes() + centre.tobytes() + bytes([detail])
    return (parts + size_hash.to_bytes(2)).ljust(FINGERPRINT_BYTES, b"\0")


def words(prints: Prints) -> NDArray[np.uint64]:
    """The shapes as three rows of 64 bits, in which `flips` counts fastest."""
    return np.ascontiguousarray(prints[:, SHAPE]).view(np.uint64).T.copy()


def flips(a: NDArray[np.uint64], b: NDArray[np.uint64]) -> NDArray[np.uint8]:
    """In how many signs shapes differ. Unrelated pictures differ in about half of the 192."""
    return np.asarray(np.bitwise_count(a ^ b).sum(0, dtype=np.uint8))


def turned(prints: Prints) -> Iterator[Prints]:
    """The fingerprints of the same pictures, turned and mirrored in each of the 7 other ways.

    A mirror changes the sign of the odd frequencies along its axis, and a quarter turn also swaps
    the axes.
    """
    down, across = np.divmod(_LOWEST, _SIDE)
    swapped = (across * _SIDE + down == _LOWEST[:, None]).argmax(axis=0)
    transposed = prints.copy()
    transposed[:, SHAPE] = np.packbits(np.unpackbits(prints[:, SHAPE], axis=1)[:, swapped], axis=1)
    for source, rows, columns in islice(product((prints, transposed), (0, 1), (0, 1)), 1, None):
        result = source.copy()
        result[:, SHAPE] ^= np.packbits((rows * down + columns * across) % 2)
        yield result
