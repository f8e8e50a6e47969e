"""Which part of a deep image's scale its sensor uses: 10 bits in a 16-bit file are nearly black."""

import numpy as np
from numpy.typing import NDArray

from hpnet import images
from hpnet.images.preprocess import Levels

_WHITES = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)
_SLIVER = 1 / 8
"""Data on less of its sensor's range would keep fewer than 32 grey levels."""
_LONGEST = 2048
_ROUNDS = 3


def range_of(data: bytes) -> Levels | None:
    """The darkest and brightest value of a deep image, passing over hot and dead pixels."""
    if (found := images.extremes(data)) is None:
        return None
    low, high = found
    # A hot pixel squeezes the rest into a few grey levels, so each round looks closer at those.
    for closer in range(_ROUNDS):
        if low == high:
            break
        pixels = np.asarray(images.picture(data, _LONGEST, (low, high)))
        if min(pixels.shape[:2]) < 2:
            break
        corners = pixels[1:, 1:], pixels[1:, :-1], pixels[:-1, 1:], pixels[:-1, :-1]
        # The extremes of what fills a square of four pixels.
        dark, bright = sorted(
            (int(np.maximum.reduce(corners).min()), int(np.minimum.reduce(corners).max()))
        )
        if bright - dark >= 128 and not closer:
            break
        step = (high - low) / 255
        low, high = max(low, low + (dark - 1) * step), min(high, low + (bright + 1) * step)
        if bright - dark >= 32:
            break
    return low, high


def learn_levels(ranges: NDArray[np.float64]) -> Levels | None:
    """Black and white for images with these ranges, which are NaN for an image of 8 bits."""
    ranges = ranges[~np.isnan(ranges[:, 0])]
    if not len(ranges):
        return None
    lows, highs = np.sort(ranges, axis=0).T
    low, high = float(lows[0]), float(highs[-1])
    # A few blank or burnt-out frames must not flatten all the others.
    odd = (len(ranges) + 80) // 100
    if 0 < (usual := highs[-1 - odd] - lows[odd]) < _SLIVER * (high - low):
        low, high = max(low, float(lows[odd] - usual)), min(high, float(highs[-1 - odd] + usual))

    white = next((white for white in _WHITES if high <= white), None)
    if white and low >= 0 and high - low >= _SLIVER * white:
        return None if white == _WHITES[-1] else (0.0, float(white))
    room = (high - low) / 2 or 1.0
    return max(low - room, 0.0) if low >= 0 else low - room, high + room


def about_levels(levels: Levels | None) -> list[str]:
    if levels is None:
        return []
    return [
        f"The images are deeper than 8 bits and use part of their range, so {levels[0]:,.6g} is "
        f"read as black and {levels[1]:,.6g} as white. Values beyond those are clipped."
    ]
