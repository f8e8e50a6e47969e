"""From samples of more than 8 bits to 8 bits."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hpnet.images.preprocess import Levels


def is_deep(image: Image.Image) -> bool:
    return image.mode[0] in "IF"


def strips(width: int, height: int) -> list[slice]:
    """Rows to work on at a time, so that no temporary copy is as large as the image."""
    step = 2**18 // width + 1
    return [slice(top, min(top + step, height)) for top in range(0, height, step)]


@dataclass(frozen=True, slots=True)
class Samples:
    values: NDArray[Any]
    """Height x width x 1 or 3."""
    alpha: NDArray[np.uint8] | None = None

    @classmethod
    def of(cls, image: Image.Image) -> Self:
        values, key = np.asarray(image), image.info.get("transparency")
        return cls(values[:, :, None], None if key is None else (values != key) * np.uint8(255))

    @classmethod
    def of_channels(cls, values: NDArray[Any]) -> Self:
        """From 16-bit grey with alpha, RGB or RGBA."""
        if values.shape[2] == 3:
            return cls(values)
        return cls(values[:, :, :-1], (values[:, :, -1] >> 8).astype(np.uint8))

    def extremes(self) -> Levels | None:
        """The lowest and highest value that is finite and not hidden."""
        counted = np.isfinite(self.values)
        if self.alpha is not None:
            counted &= self.alpha[:, :, None] > 0
        if not counted.any():
            return None
        some = self.values.flat[counted.argmax()]
        low, high = (f(self.values, where=counted, initial=some) for f in (np.min, np.max))
        return float(low), float(high)

    def to_8_bits(self, levels: Levels | None) -> Image.Image:
        height, width, channels = self.values.shape
        if levels is None and self.values.itemsize > 2:
            levels = _customary(self.extremes())
        pixels = np.empty((height, width, channels + (self.alpha is not None)), np.uint8)
        for rows in strips(width, height):
            values = self.values[rows]
            pixels[rows, :, :channels] = _stretch(values, levels) if levels else values >> 8
        if self.alpha is not None:
            pixels[:, :, channels] = self.alpha
        return Image.fromarray(pixels[:, :, 0] if pixels.shape[2] == 1 else pixels)


def _customary(found: Levels | None) -> Levels:
    """Levels for 32-bit samples, whose files don't say which value is white."""
    low, high = map(float, np.array(found or (0, 1), np.float32))
    # A customary range keeps brightness comparable between images. Filters overshoot it a little.
    for white in (1, 255, 65535):
        if high <= 1.25 * white and low >= -0.25 * high and (white == 1 or high > white / 16):
            return 0, white
    return low, high


def _stretch(values: NDArray[Any], levels: Levels) -> NDArray[Any]:
    low, high = levels
    with np.errstate(all="ignore"):
        scaled = (values.astype(np.float32) - low) * (255 / (high - low or 1))
        return np.asarray(np.rint(np.nan_to_num(scaled.clip(0, 255))))
