"""Trunks: networks from uint8 images to features, with the normalisation inside."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np
import timm
import torch
from torch import Tensor, nn

from hpnet.arrays import Floats
from hpnet.errors import TrainingError
from hpnet.images import Pixels
from hpnet.images.preprocess import Preprocess
from hpnet_training.datasets import Dataset
from hpnet_training.networks.taps import PoolingTaps, Taps

TINY = 64
"""Up to this many pixels a side, small networks trained from scratch suit the images."""
_LEAST_SIDE = 28
_NEARLY_SQUARE = 1.15


class Trunk(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(
        self,
        name: str,
        body: nn.Module,
        preprocess: Preprocess,
        mean: Sequence[float] = (0.5,),
        deviation: Sequence[float] = (0.3,),
    ) -> None:
        super().__init__()
        self.name, self.body, self.preprocess = name, body, preprocess
        self.pretrained = name not in SCRATCH
        # For a whole row of pixels: ONNX Runtime is slow to broadcast over three values at a time.
        row = torch.ones(preprocess.width, preprocess.channels)
        self.register_buffer("mean", (255 * torch.tensor(mean) * row).flatten())
        self.register_buffer("deviation", (255 * torch.tensor(deviation) * row).flatten())
        blank = np.zeros((1, *preprocess.shape), np.uint8)
        self.parts: tuple[int, ...] = self.apply_to(blank).shape[1:]
        """The widths of the parts of its features, each from another place in the network."""

    def tap(self) -> None:
        """Give the features of middle layers too, where the network lets them be read."""
        taps = Taps(self.body) if self.pretrained else PoolingTaps(self.body)
        height, width, channels = self.preprocess.shape
        # Some have no such method, and others refuse its options, each with an error of its own.
        with suppress(Exception), torch.no_grad():
            parts = taps.parts(torch.zeros(1, channels, height, width))
            self.body, self.parts = taps, tuple(part.shape[1] for part in parts)

    @property
    def width(self) -> int:
        return sum(self.parts)

    def standardise(self, images: Tensor) -> None:
        """Take each channel's mean and deviation from these images."""
        deviation, mean = torch.std_mean(images.float(), dim=(0, 1, 2))
        self.mean[:] = mean.repeat(self.preprocess.width)
        self.deviation[:] = deviation.clamp(min=1).repeat(self.preprocess.width)

    def apply_to(self, images: Pixels) -> Floats:
        with torch.no_grad():
            return np.asarray(self.eval()(torch.from_numpy(images)))

    def forward(self, image: Tensor) -> Tensor:
        rows = (image.float().flatten(2) - self.mean) / self.deviation
        features: Tensor = self.body(rows.reshape(-1, *self.preprocess.shape).permute(0, 3, 1, 2))
        return features


def _lenet5(channels: int) -> list[nn.Module]:
    return [
        *(nn.Conv2d(channels, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
        *(nn.LazyLinear(120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU()),
    ]


def _kerasnet(channels: int) -> list[nn.Module]:
    def block(before: int, after: int) -> list[nn.Module]:
        return [
            *(nn.Conv2d(before, after, 3, padding=1), nn.ReLU()),
            *(nn.Conv2d(after, after, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Dropout(0.25)),
        ]

    dense = [nn.Flatten(), nn.LazyLinear(512), nn.ReLU(), nn.Dropout(0.5)]
    return [*block(channels, 32), *block(32, 64), *dense]


def _convnet(channels: int) -> list[nn.Module]:
    def conv(before: int, after: int) -> list[nn.Module]:
        return [
            nn.Conv2d(before, after, 3, padding=1, bias=False),
            nn.BatchNorm2d(after),
            nn.ReLU(),
        ]

    return [
        *(*conv(channels, 32), nn.MaxPool2d(2)),
        *(*conv(32, 64), *conv(64, 64), nn.MaxPool2d(2)),
        *(*conv(64, 96), nn.MaxPool2d(2), nn.Flatten()),
        *(nn.LazyLinear(96), nn.BatchNorm1d(96), nn.ReLU()),
    ]


SCRATCH: dict[str, Callable[[int], list[nn.Module]]] = {
    "lenet5": _lenet5,
    "kerasnet": _kerasnet,
    "convnet": _convnet,
}


def is_tiny(dataset: Dataset) -> bool:
    return dataset.longest <= TINY


def fitted_size(aspect: float, side: int, step: int, least: int) -> tuple[int, int]:
    """A height and width with about the area of a square of `side`, and this width over height."""
    short = max(step * round(side / math.sqrt(max(aspect, 1 / aspect)) / step), least)
    if short >= side or max(aspect, 1 / aspect) < _NEARLY_SQUARE:
        return side, side
    long = step * round(side**2 / short / step)
    return (short, long) if aspect > 1 else (long, short)


def build_trunk(
    name: str, dataset: Dataset, size: int | None, *, keep_head: bool = False, as_is: bool = False
) -> Trunk:
    """One of `SCRATCH`, or a pretrained timm model, that sees the whole picture.

    With `keep_head` a timm model's features are its logits; `as_is` also keeps its preprocessing.
    """
    if name.lower() in SCRATCH:
        side = size or min(max(dataset.longest, _LEAST_SIDE), TINY)
        aspect = 1 if is_tiny(dataset) else dataset.width / dataset.height
        height, width = fitted_size(aspect, side, 4, _LEAST_SIDE)
        channels: Literal[1, 3] = 1 if dataset.grey else 3
        whole = Preprocess(
            height=height, width=width, channels=channels, crop=None, levels=dataset.levels
        )
        return Trunk(name.lower(), nn.Sequential(*SCRATCH[name.lower()](channels)), whole)
    if as_is:
        return own_trunk(name, size)
    return _timm_trunk(name, lambda config: _whole_input(config, size, dataset), keep_head)


def own_trunk(name: str, size: int | None = None) -> Trunk:
    """A timm model with its own head and preprocessing."""
    return _timm_trunk(name, lambda config: _own_input(config, size), keep_head=True)


def _timm_trunk(name: str, input_of: Callable[[Any], Preprocess], keep_head: bool) -> Trunk:
    if not timm.is_model(name):
        raise TrainingError(
            f"There is no network called {name!r}. Give one of {', '.join(SCRATCH)}, a timm model "
            "such as resnet50.a1_in1k, a Hugging Face model or its folder, or an .onnx file."
        )
    try:
        config: Any = timm.get_pretrained_cfg(name)
        preprocess = input_of(config)
        options: dict[str, Any] = {} if keep_head else {"num_classes": 0}
        if config.fixed_input_size:
            height, width, _ = preprocess.shape
            options["img_size"] = height if height == width else (height, width)
        body = timm.create_model(name, pretrained=True, **options)
    except Exception as error:  # the hub, the cache and timm each have their own
        raise TrainingError(f"Can't load the pretrained weights of {name}: {error}") from error
    try:
        return Trunk(name, body, preprocess, config.mean, config.std)
    except (RuntimeError, AssertionError) as error:
        raise TrainingError(
            f"{name} can't take an input of {preprocess.width}x{preprocess.height} pixels: {error}"
            "\nGive a larger --size, or another network."
        ) from error


def _own_input(config: Any, size: int | None) -> Preprocess:
    side = size or config.input_size[-1]
    resample = "bicubic" if config.interpolation == "bicubic" else "bilinear"
    return Preprocess(height=side, width=side, crop=min(config.crop_pct, 1), resample=resample)


def _whole_input(config: Any, size: int | None, dataset: Dataset) -> Preprocess:
    """In the user's own photos, the edge may be what counts, so nothing is cropped."""
    own = _own_input(config, size or min(config.input_size[-1], 224))
    patch = re.match(r"(?:vit|deit|eva)\w*_patch(\d+)", config.architecture)
    step = int(patch[1]) if patch else 8
    # Other networks of a fixed size have windows that only a square is sure to fit.
    aspect = 1 if config.fixed_input_size and not patch else dataset.width / dataset.height
    # Patches that don't fill the input would leave its right and lower edges unseen.
    side = step * round(own.height / step) if patch else own.height
    height, width = fitted_size(aspect, side, step, step * math.ceil(TINY / step))
    # Shrinking a photo by the bicubic filter takes as long as a small convolutional network.
    resample = own.resample if patch or dataset.longest <= side else "bilinear"
    return Preprocess(
        height=height, width=width, crop=None, resample=resample, levels=dataset.levels
    )
