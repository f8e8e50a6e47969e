"""What an image processor of transformers does to a picture, measured on test patterns.

Each family of models has its own settings, and the same name means different things in two of them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from hpnet.images import Pixels
from hpnet.images.preprocess import Preprocess

Process = Callable[[Pixels], NDArray[np.float32]]
"""From a picture to the model's input, channels first."""

_HEIGHT, _WIDTH = 512, 768
_CLOSE = 0.015


@dataclass(frozen=True)
class Processing:
    preprocess: Preprocess
    margin: int
    """Pixels to cut from each edge afterwards, where a picture is first squashed, then cropped."""
    order: list[int]
    """The picture's channel behind each of the model's."""
    mean: list[float]
    deviation: list[float]
    """Like `mean`, for red, green and blue from 0 to 1."""

    @classmethod
    def of(cls, process: Process, resample: Literal["bilinear", "bicubic"]) -> Self:
        """Raises ValueError if it does more than resize, crop the centre and scale the colours."""
        colours = np.vstack([np.zeros(3), 255 * np.eye(3)]).astype(np.uint8)
        plain = np.stack([process(np.tile(colour, (_HEIGHT, _HEIGHT, 1))) for colour in colours])
        _, channels, height, width = plain.shape
        black, *lit = plain[:, :, height // 2, width // 2]
        gains = np.array(lit) - black
        order = np.abs(gains).argmax(axis=0)
        if channels != 3 or len(set(order)) < 3:
            raise ValueError("its image processor doesn't give red, green and blue")
        places = np.argsort(order)
        offset, gain = black[places], gains[np.arange(3), places]

        # Red rises from left to right and green from top to bottom, so they show what is kept.
        ys, xs = (np.mgrid[:_HEIGHT, :_WIDTH] + 0.5) / np.array([[[_HEIGHT]], [[_WIDTH]]])
        ramps = np.stack([xs, ys, np.full_like(xs, 0.5)], axis=2)
        seen = process((255 * ramps).round().astype(np.uint8))[places]
        red, green, blue = (seen - offset[:, None, None]) / gain[:, None, None]
        across, down = _share(red.mean(axis=0)), _share(green.mean(axis=1))
        if max(np.abs(blue - 0.5).max(), abs(red.mean() - 0.5), abs(green.mean() - 0.5)) > _CLOSE:
            raise ValueError("its image processor pads pictures, or changes their colours")

        squashed = abs(across - down) < _CLOSE and red.shape == (height, width)
        margin = round(height * (1 / down - 1) / 2) if squashed else 0
        # The share is a ratio of two whole numbers of pixels, such as 224 of 256.
        crop = None if squashed else min(height / round(height / down), 1)
        preprocess = Preprocess(
            height=height + 2 * margin, width=width + 2 * margin, crop=crop, resample=resample
        )
        return cls(
            preprocess, margin, order.tolist(), (-offset / gain).tolist(), (1 / gain).tolist()
        )


def _share(ramp: NDArray[np.floating]) -> float:
    """Of a ramp from 0 to 1, how much this piece spans."""
    return float(np.polyfit(np.arange(len(ramp)) / len(ramp), ramp, 1)[0])
