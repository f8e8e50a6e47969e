"""HEIC and AVIF, which share a container. It holds the orientation, and EXIF only repeats that."""

import io
import re
from collections.abc import Iterator

import numpy as np
from PIL import Image

from hpnet.errors import ImageError
from hpnet.images.formats import signatures
from hpnet.images.formats.encoded import EncodedImage
from hpnet.images.formats.failures import TRUNCATED, StrictStream

_EXIF_ITEM = re.compile(rb"(infe(?:\x02.{7}|\x03.{9}))Exif", re.DOTALL)
_GRID_ITEM = re.compile(rb"infe(?:\x02.{7}|\x03.{9})grid", re.DOTALL)
_MOST_FOR_PILLOW = 44_000_000
"""Pillow decodes no larger AVIF unless its limit is lifted for the whole program."""


class Avif(EncodedImage):
    codec_bytes = 14

    def __init__(self, data: bytes) -> None:
        # Pillow copies the orientation into the file's own EXIF, and fails if that is malformed.
        super().__init__(_EXIF_ITEM.sub(rb"\1skip", data))
        if not self.profile and (at := data.find(b"colrnclx", 0, 2**16)) > 0:
            self.profile = int.from_bytes(data[at + 8 : at + 10])

    def open(self) -> Image.Image:
        from PIL.AvifImagePlugin import AvifImageFile

        return AvifImageFile(StrictStream(self.data))

    def frame(self, reduction: int) -> Image.Image:
        if self.size[0] * self.size[1] <= _MOST_FOR_PILLOW:
            return self.open()
        # imagecodecs decodes all frames of an animation, and crashes when asked for one.
        if getattr(self.open(), "is_animated", False):
            signatures.check_pixels(*self.size, _MOST_FOR_PILLOW)
        import imagecodecs

        pixels = imagecodecs.avif_decode(self.data)
        if pixels.dtype != np.uint8:
            twelve_bits = self.data[self.data.index(b"av1C") + 6] & 0x20
            white = 4095 if twelve_bits else 1023
            pixels = np.rint(np.arange(white + 1) * 255 / white).astype(np.uint8)[pixels]
        return Image.fromarray(pixels)


class Heic(EncodedImage):
    copies = 2

    def __init__(self, data: bytes) -> None:
        from pi_heif import open_heif

        file = open_heif(data)
        # libheif paints the tiles that it can't find green, and reports nothing.
        if any(end > len(data) for end in _ends_of_items(data)):
            raise ImageError(TRUNCATED)
        sample = Image.new(file.mode, (1, 1))
        sample.info = file.info
        self.data = data
        planes = 1 if file.info.get("chroma") == 420 else 3
        # Phones store a grid of tiles, which are brought to 8 bits one at a time.
        narrow = file.info.get("bit_depth") == 8 or (planes == 1 and _GRID_ITEM.search(data))
        self.codec_bytes = planes + (4 if narrow and not file.has_alpha else 11)
        self.describe(sample, file.size)
        self.orientation = 1  # libheif turns the pixels itself.

    def open(self) -> Image.Image:
        from pi_heif import open_heif

        file = open_heif(self.data)
        pixels = file.data  # Decoding may correct the size.
        return Image.frombytes(file.mode, file.size, pixels, "raw", file.mode, file.stride)


def _box(data: bytes, name: bytes, at: int) -> int:
    """Where the content of the next box of this name starts."""
    while at < len(data):
        size, start = int.from_bytes(data[at : at + 4]), at + 8
        if size == 1:
            size, start = int.from_bytes(data[start : start + 8]), start + 8
        if data.startswith(name, at + 4):
            return start
        at += size or len(data)
    raise ImageError(TRUNCATED)


def _ends_of_items(data: bytes) -> Iterator[int]:
    """Where each piece of each item ends, by the table of locations (ISO 14496-12, 8.11.3)."""
    table = io.BytesIO(data)
    table.seek(_box(data, b"iloc", _box(data, b"meta", 0) + 4))

    def number(size: int) -> int:
        return int.from_bytes(table.read(size))

    version = number(4) >> 24
    (offset_size, length_size), (base_size, index_size) = (divmod(number(1), 16) for _ in range(2))
    id_size = 4 if version == 2 else 2
    for _ in range(number(id_size)):
        number(id_size)
        in_file = not (version and number(2) & 15)
        number(2)
        base = number(base_size)
        for _ in range(number(2)):
            number(index_size if version else 0)
            end = base + number(offset_size) + number(length_size)
            if in_file:
                yield end
