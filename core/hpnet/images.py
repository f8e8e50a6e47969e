"""The one decoder that training, the command line, the library and the server share."""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from hpnet.errors import ImageError
from hpnet.preprocess import Preprocess

MAX_BYTES = 64 * 2**20
MAX_PIXELS = 64_000_000
Pixels = NDArray[np.uint8]


@dataclass(frozen=True, slots=True)
class Header:
    format: str
    media_type: str
    extension: str
    width: int
    height: int
    grey: bool


def _upright(data: bytes) -> Image.Image:
    try:
        return ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    except OSError as error:
        raise ImageError(f"The image is damaged: {error}") from error


def decode(data: bytes, wanted: Sequence[Preprocess]) -> tuple[Pixels, ...]:
    image = _upright(data).convert("RGB")
    arrays = {}
    for way in dict.fromkeys(wanted):
        w, h = image.size
        box = None
        if way.crop is not None:
            scale = min(w / way.width, h / way.height) * way.crop
            x, y = max(0, w - way.width * scale) / 2, max(0, h - way.height * scale) / 2
            box = (x, y, w - x, h - y)
        small = image.resize((way.width, way.height), Image.Resampling[way.resample.upper()], box)
        small = small.convert("L" if way.channels == 1 else "RGB")
        arrays[way] = np.asarray(small).reshape(way.shape)
    return tuple(arrays[way] for way in wanted)


def picture(data: bytes, longest: int) -> Image.Image:
    image = _upright(data).convert("RGB")
    image.thumbnail((longest, longest))
    return image


def inspect(data: bytes) -> Header:
    image = _upright(data)
    name = Image.open(io.BytesIO(data)).format or ""
    extension = ".jpg" if name == "JPEG" else f".{name.lower()}"
    return Header(name, f"image/{name.lower()}", extension, *image.size, image.mode == "L")


def read(source: bytes | str | os.PathLike[str] | Image.Image | np.ndarray) -> bytes:
    if isinstance(source, bytes):
        return source
    if isinstance(source, np.ndarray):
        source = Image.fromarray(source)
    if isinstance(source, Image.Image):
        source.save(file := io.BytesIO(), "PNG")
        return file.getvalue()
    return Path(source).read_bytes()
