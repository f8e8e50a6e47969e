"""Telling images that are unlike the training set: other things, blank frames and noise."""

import io

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn

from hpnet_training.heads.logistic import Logistic

GIVEN_UP = 0.01
"""The share of real images that lies beyond the limit of familiarity."""
GIVEN_UP_FROM_SCRATCH = 0.003
"""A network that knows only the user's classes can tell less from distance, so less is spent."""
EMPTY_FRAMES = 512


def empty_frame(number: int, side: int) -> bytes:
    """A frame with nothing in it: one colour, or noise of any strength and grain."""
    random = np.random.default_rng(number)
    height = round(side * 2 ** random.uniform(-3.5, 1.5)) if random.random() < 0.6 else side
    shape = max(height, 8), max(round(height * random.choice([1, 4 / 3])), 8), random.choice([1, 3])
    level = random.choice([0, 255, -1, -1, -1])
    colour = random.uniform(0, 255, shape[2]) if level < 0 else level
    match number % 4:
        case 0:
            pixels = np.broadcast_to(colour, shape)
        case 1:
            pixels = random.uniform(0, 256, shape)
        case _:  # from a sensor's grain to static that is clipped to black and white
            pixels = colour + random.normal(0, 2 ** random.uniform(0, 11), shape)
    buffer = io.BytesIO()
    frame = Image.fromarray(pixels.clip(0, 255).astype(np.uint8).squeeze())
    frame.save(buffer, random.choice(["BMP", "JPEG"]))
    return buffer.getvalue()


class Familiarity(nn.Module):
    """Distance finds other things. It passes blank frames when the training photos have plain
    backgrounds, so a linear probe looks for those."""

    def __init__(self, features: Tensor, nearest: Tensor, empty: Tensor, given_up: float) -> None:
        """`features` and `nearest` are those of held-out images, and `empty` of empty frames."""
        super().__init__()
        self.least_nearness = float(nearest.quantile(given_up, interpolation="lower")) - 1e-3
        fitted, spare = features[::2], features[1::2]
        labels = torch.cat([torch.zeros(len(fitted)), torch.ones(len(empty))]).long()
        weights = torch.tensor([1.0, max(len(fitted) / len(empty), 1)])
        signals = F.normalize(torch.cat([fitted, empty]))
        self.probe = Logistic(signals, labels, 2, variance=20, weights=weights)
        # Where real images look empty, as a class of bare surfaces does, they come first.
        real = torch.cat([self._emptiness(spare), torch.zeros(1)])
        self.most_emptiness = max(float(real.quantile(0.997, interpolation="higher")), 0) + 1e-3

    def _emptiness(self, features: Tensor) -> Tensor:
        real, empty = self.probe(F.normalize(features)).unbind(dim=1)
        result: Tensor = empty - real
        return result

    def forward(self, features: Tensor, nearest: Tensor) -> Tensor:
        """Which images are unfamiliar."""
        return (nearest < self.least_nearness) | (self._emptiness(features) > self.most_emptiness)
