"""Resizing whose pixels stay the same from one release of Pillow to the next.

A large image is first shrunk by averaging whole blocks of pixels. Pillow's `reducing_gap` does the
same, but its releases round the averages differently, and bundles are calibrated on exact pixels.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hpnet.images.depth import strips
from hpnet.images.orientation import Box

_GAP = 3
"""Averaging leaves the filter at least this factor to shrink by."""
_REACH = {Image.Resampling.BILINEAR: 0.5, Image.Resampling.BICUBIC: 1.5}
"""How far each filter looks beyond the box, in pixels of the result."""


def resize(
    image: Image.Image, size: tuple[int, int], resample: Image.Resampling, box: Box
) -> Image.Image:
    """The `box` of a flat image, at `size`."""
    scale_x, scale_y = (box[2] - box[0]) / size[0], (box[3] - box[1]) / size[1]
    across, down = int(scale_x / _GAP) or 1, int(scale_y / _GAP) or 1
    if across == down == 1:
        return image.resize(size, resample, box)
    reach_x, reach_y = _REACH[resample] * scale_x, _REACH[resample] * scale_y
    left, right = max(0, int(box[0] - reach_x)), min(image.width, math.ceil(box[2] + reach_x))
    top, bottom = max(0, int(box[1] - reach_y)), min(image.height, math.ceil(box[3] + reach_y))
    small = Image.new(image.mode, (-((left - right) // across), -((top - bottom) // down)))
    for rows in strips((right - left) * down, small.height):
        area = left, top + rows.start * down, right, min(bottom, top + rows.stop * down)
        means = _means(np.stack([np.asarray(b) for b in image.crop(area).split()]), across, down)
        small.paste(Image.merge(image.mode, [Image.fromarray(b) for b in means]), (0, rows.start))
    x0, x1 = (box[0] - left) / across, (box[2] - left) / across
    y0, y1 = (box[1] - top) / down, (box[3] - top) / down
    return small.resize(size, resample, (x0, y0, x1, y1))


def _means(bands: NDArray[np.uint8], across: int, down: int) -> NDArray[np.uint8]:
    """Each block's mean, in the fixed-point arithmetic that defines `Preprocess.version` 1."""
    _, height, width = bands.shape
    sums = _sums(_sums(bands, down, down).swapaxes(1, 2), across, across * down).swapaxes(1, 2)
    heights = np.minimum(down, height - np.arange(0, height, down)).astype(np.uint32)
    widths = np.minimum(across, width - np.arange(0, width, across)).astype(np.uint32)
    counts = np.outer(heights, widths)
    inverse = (2**24 / counts.astype(np.float32)).astype(np.uint32)
    return np.asarray((sums + counts // 2) * inverse >> 24, np.uint8)


def _sums(bands: NDArray[Any], step: int, pixels: int) -> NDArray[Any]:
    """The sum of every `step` rows, in the smallest type that holds the sum of so many `pixels`."""
    sums = bands[:, ::step].astype(np.min_scalar_type(255 * pixels))
    for start in range(1, step):
        rows = bands[:, start::step]
        sums[:, : rows.shape[1]] += rows
    return sums
