"""From an image file's bytes to the pixels that a network or a person sees.

A bundle is calibrated on the exact pixels that come out of here: see `Preprocess.version`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hpnet.images import colour, cost, orientation
from hpnet.images.formats.encoded import Bmp, EncodedImage, Gif, Webp
from hpnet.images.formats.failures import as_image_errors
from hpnet.images.formats.heif import Avif, Heic
from hpnet.images.formats.jpeg import Jpeg
from hpnet.images.formats.png import Png
from hpnet.images.formats.signatures import identify
from hpnet.images.formats.tiff import Tiff
from hpnet.images.orientation import Box
from hpnet.images.preprocess import Levels, Preprocess
from hpnet.images.resize import resize

Pixels = NDArray[np.uint8]
"""Height x width x channels."""

_BY_FORMAT: dict[str, Callable[[bytes], EncodedImage]] = {
    "JPEG": Jpeg, "PNG": Png, "BMP": Bmp, "WEBP": Webp,
    "GIF": Gif, "TIFF": Tiff, "AVIF": Avif, "HEIC": Heic,
}  # fmt: skip
_Size = tuple[int, int]
_WHOLE_FRAME = (0.0, 0.0, 1.0, 1.0)
_FILTERS = {"bilinear": Image.Resampling.BILINEAR, "bicubic": Image.Resampling.BICUBIC}
_LEAST_DECODED_SIDE = 256
"""A JPEG is not reduced below this, so that all networks up to this size share one decoding."""
_MOST_KEPT_PIXELS = 2**20


@dataclass(frozen=True, slots=True)
class Header:
    format: str
    width: int
    """Upright, as is `height`."""
    height: int
    grey: bool
    """Stored without colour. A colour file that happens to show only greys doesn't count."""
    deep: bool
    """Has more than 8 bits a sample, so that `Preprocess.levels` applies."""
    memory: int
    """An upper estimate of the bytes that decoding takes at its peak: see `inspect`."""
    pixels: int
    """As in `Cost`."""


def decode(data: bytes, wanted: Sequence[Preprocess]) -> tuple[Pixels, ...]:
    """One read-only array for each entry of `wanted`. Equal entries share one.

    An entry's pixels never depend on the other entries, so a network sees the same image in
    training and in any bundle. For that, a JPEG is decoded again if one entry needs it larger.
    """
    return tuple(Decoded(data, wanted))


class Decoded:
    """What `decode` gives, except that a small picture is resized for an entry when it is read.

    Most images never reach the costly network. Damage is still found at once.
    """

    def __init__(self, data: bytes, wanted: Sequence[Preprocess]) -> None:
        self._name, self._wanted = identify(data).name, wanted
        self._pixels: dict[Preprocess, Pixels | Callable[[], Pixels]] = {}
        with as_image_errors(self._name):
            file = _BY_FORMAT[self._name](data)
            plan = {}
            for way in wanted:
                resized, box = _crop(file.size, way)
                plan[way] = (_reduction(file, resized), way.levels if file.deep else None), box
            keys = {key for key, _ in plan.values()}
            cost.check(cost.estimate(file, [reduction for reduction, _ in keys]))
            frames: dict[tuple[int, Levels | None], Image.Image] = {}
            for way, (key, box) in plan.items():
                if key not in frames:
                    frames[key] = file.load(*key)
                frame = frames[key]
                make = partial(_pixels, file, frame, key[0], box, way)
                put_off = self._pixels and frame.width * frame.height <= _MOST_KEPT_PIXELS
                self._pixels[way] = make if put_off else make()

    def __iter__(self) -> Iterator[Pixels]:
        return (self[index] for index in range(len(self._wanted)))

    def __getitem__(self, index: int) -> Pixels:
        way = self._wanted[index]
        if callable(pixels := self._pixels[way]):
            with as_image_errors(self._name):
                pixels = self._pixels[way] = pixels()
        return pixels


def _pixels(
    file: EncodedImage, frame: Image.Image, reduction: int, box: Box, way: Preprocess
) -> Pixels:
    size = way.width, way.height
    image = _render(file, frame, reduction, box, size, _FILTERS[way.resample])
    if image.mode != (mode := "L" if way.channels == 1 else "RGB"):
        image = image.convert(mode)
    return np.frombuffer(image.tobytes(), np.uint8).reshape(way.shape)


def picture(data: bytes, longest: int, levels: Levels | None = None) -> Image.Image:
    """The whole upright frame in sRGB, with no side above `longest` and no metadata."""
    with _opened(data) as file:
        size = _within(file.size, longest)
        reduction = _reduction(file, size)
        frame = file.load(reduction, levels)
        image = _render(file, frame, reduction, _WHOLE_FRAME, size, Image.Resampling.BICUBIC)
        # `convert` always copies, which also lets go of the stream.
        image = image.convert("RGB")
    image.info = {}
    return image


def inspect(data: bytes, longest: int = 1600) -> Header:
    """What the header says. The pixels are not decoded, so they may yet prove damaged.

    `Header.memory` holds for a `picture` of up to `longest` pixels a side, and for networks of up
    to half that, besides their own arrays.
    """
    with _opened(data) as file:
        width, height = _within(file.size, longest)
        reduction = _reduction(file, (max(width, longest // 2), max(height, longest // 2)))
        needs = cost.estimate(file, [reduction], width * height)
        return Header(identify(data).name, *file.size, file.grey, file.deep, *needs)


def extremes(data: bytes) -> Levels | None:
    """The lowest and highest finite sample of a deep image, on the scale of `Preprocess.levels`.

    None for an image of 8 bits, which is not decoded, and for one without a finite sample.
    """
    with _opened(data) as file:
        return file.samples().extremes() if file.deep else None


@contextmanager
def _opened(data: bytes) -> Iterator[EncodedImage]:
    name = identify(data).name
    with as_image_errors(name):
        yield _BY_FORMAT[name](data)


def _within(size: _Size, longest: int) -> _Size:
    zoom = min(1, longest / max(size))
    return max(1, round(size[0] * zoom)), max(1, round(size[1] * zoom))


def _crop(size: _Size, way: Preprocess) -> tuple[_Size, Box]:
    """The size that torchvision's Resize would give, and the shares of it that CenterCrop keeps."""
    if way.crop is None:
        return (way.width, way.height), _WHOLE_FRAME
    zoom = max(_floor(way.width / way.crop) / size[0], _floor(way.height / way.crop) / size[1])
    width, height = _floor(size[0] * zoom), _floor(size[1] * zoom)
    left, top = round((width - way.width) / 2), round((height - way.height) / 2)
    box = left / width, top / height, (left + way.width) / width, (top + way.height) / height
    return (width, height), box


def _floor(value: float) -> int:
    return int(value + 1e-6)  # A whole number may come out of a division a hair too small.


def _reduction(file: EncodedImage, needed: _Size) -> int:
    """The greatest reduction that leaves the upright frame at least as large as `needed`."""
    width, height = file.size
    room = min(width // needed[0], height // needed[1], min(width, height) // _LEAST_DECODED_SIDE)
    return max((n for n in file.reductions if n <= room), default=file.reductions[0])


def _render(
    file: EncodedImage,
    frame: Image.Image,
    reduction: int,
    box: Box,
    size: _Size,
    resample: Image.Resampling,
) -> Image.Image:
    """Crop and resize in one step, and only then turn and convert the few pixels that are left."""
    size = orientation.turned(size, file.orientation)
    if box != _WHOLE_FRAME or size != frame.size:
        # A reduced JPEG is rounded up to whole pixels, so its last row and column are partial.
        width, height = frame.size if reduction == 1 else (n / reduction for n in file.stored_size)
        left, top, right, bottom = orientation.stored(box, file.orientation)
        box = left * width, top * height, right * width, bottom * height
        frame = resize(frame, size, resample, box)
    return colour.to_srgb(orientation.upright(frame, file.orientation), file.profile)
