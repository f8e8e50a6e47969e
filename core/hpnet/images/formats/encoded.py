"""An image file whose header has been read, and the formats that need little more than Pillow.

Pillow's classes are called directly, because `Image.open` would try whatever plug-ins the host
program has registered.
"""

import struct

from PIL import BmpImagePlugin, GifImagePlugin, Image

from hpnet.images import colour, depth, orientation
from hpnet.images.formats import signatures
from hpnet.images.formats.exif import orientation_of
from hpnet.images.formats.failures import StrictStream
from hpnet.images.preprocess import Levels

_MOST_UNDER_THE_GIL = 2_000_000
"""Pillow lets no other thread run while it decodes a WebP."""


class EncodedImage:
    """An image whose header has been read and found within the limits."""

    stored_size: tuple[int, int]
    orientation: int
    profile: colour.Profile
    grey: bool
    deep = False
    reductions: tuple[int, ...] = (1,)
    """The factors by which the format can shrink while it decodes, in rising order."""
    working_memory = 0
    """The bytes of the codec's own buffers, at most."""
    codec_bytes = 0
    """The same for each pixel."""
    frame_bytes = 9
    """For each pixel as it is decoded and flattened, unless the image is deep."""
    copies = 3
    """How many copies of the file a decoding makes, at most."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.describe(self.open())

    def describe(self, file: Image.Image, size: tuple[int, int] | None = None) -> None:
        width, height = self.stored_size = size or file.size
        signatures.check_pixels(width, height)
        self.orientation, self.profile = orientation_of(file), colour.profile_of(file)
        self.grey, self.deep = colour.is_grey(file), depth.is_deep(file)
        self.working_memory = self.codec_bytes * width * height
        self.frame_bytes = colour.bytes_to_flatten(file)

    @property
    def size(self) -> tuple[int, int]:
        return orientation.turned(self.stored_size, self.orientation)

    def open(self) -> Image.Image:
        """The first frame as stored. Its pixels are decoded when they are first used."""
        raise NotImplementedError

    def samples(self) -> depth.Samples:
        """The first frame of a deep image."""
        return depth.Samples.of(self.open())

    def frame(self, reduction: int) -> Image.Image:
        """The first frame, with whatever Pillow reads wrongly put right."""
        return self.open()

    def load(self, reduction: int, levels: Levels | None) -> Image.Image:
        """The first frame as stored, flattened. `levels` only apply to a deep image."""
        scaled = levels and self.deep
        return colour.flatten(self.samples().to_8_bits(levels) if scaled else self.frame(reduction))


class Bmp(EncodedImage):
    codec_bytes = 2  # Where it is run-length coded.

    def open(self) -> Image.Image:
        return BmpImagePlugin.BmpImageFile(StrictStream(self.data))

    def frame(self, reduction: int) -> Image.Image:
        image = self.open()
        # Many programs declare an alpha channel and leave it at zero. Viewers show the colours.
        unused_alpha = image.mode == "RGBA" and not image.getbbox(alpha_only=True)
        return image.convert("RGB") if unused_alpha else image


class Gif(EncodedImage):
    def open(self) -> Image.Image:
        data = bytearray(self.data)
        at = 13 + (6 << (data[10] & 7) if data[10] & 128 else 0)
        while data[at] not in b",;":
            if data[at] == ord("!"):
                # Pillow allocates a whole frame as it opens a file that says how to dispose of it.
                if data[at + 1] == 0xF9:
                    data[at + 3] &= 0b11
                at += 2
                while data[at]:
                    at += data[at] + 1
            at += 1
        signatures.check_pixels(*struct.unpack_from("<HH", data, 6))
        return GifImagePlugin.GifImageFile(StrictStream(bytes(data)))


class Webp(EncodedImage):
    codec_bytes = 8

    def describe(self, file: Image.Image, size: tuple[int, int] | None = None) -> None:
        super().describe(file, size)
        animated = self.data[12:16] == b"VP8X" and self.data[20] & 2
        self._large = file.width * file.height > _MOST_UNDER_THE_GIL and not animated
        if self._large:
            self.working_memory, self.frame_bytes = 0, 9

    def frame(self, reduction: int) -> Image.Image:
        if not self._large:
            return self.open()
        import imagecodecs  # It wraps the same libwebp, and so gives the same pixels.

        return Image.fromarray(imagecodecs.webp_decode(self.data))

    def open(self) -> Image.Image:
        from PIL.WebPImagePlugin import WebPImageFile

        return WebPImageFile(StrictStream(self.data))
