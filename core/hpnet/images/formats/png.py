"""PNG, and the first frame of an animated one."""

import struct
from collections.abc import Iterator

from PIL import Image, PngImagePlugin

from hpnet.images.depth import Samples
from hpnet.images.formats.encoded import EncodedImage
from hpnet.images.formats.exif import orientation_in
from hpnet.images.formats.failures import StrictStream

_GREY, _RGB, _GREY_ALPHA = 0, 2, 4
_SPARE = {b"acTL", b"fcTL", b"fdAT", b"tEXt", b"zTXt", b"iTXt"}
"""Animation and text, which may be malformed or take much memory."""
_EXIF_AS_TEXT = b"exif\0", b"Raw profile type exif\0"


class Png(EncodedImage):
    copies = 1

    def __init__(self, data: bytes) -> None:
        self._bits, self._kind = data[24:26]
        self._key = exif = b""
        kept, rest, view = bytearray(), 0, memoryview(data)
        for name, start, end in _chunks(data):
            if name == b"tRNS" and self._kind in (_GREY, _RGB):
                self._key = data[start:end]
            elif name == b"eXIf":  # After the pixels, Pillow finds it only by decoding them.
                exif = data[start:end]
            elif name in _SPARE and not data.startswith(_EXIF_AS_TEXT, start):
                kept += view[rest : start - 8]
                rest = end + 4
        super().__init__(b"".join([kept, view[rest:]]) if rest else data)
        self.grey |= self._kind == _GREY_ALPHA
        self.deep = self._bits == 16
        if self._key:  # Pillow finds one that follows the pixels only by decoding them.
            self.frame_bytes = 8
        if exif:
            self.orientation = orientation_in(exif)

    def open(self) -> Image.Image:
        return PngImagePlugin.PngImageFile(StrictStream(self.data))

    def frame(self, reduction: int) -> Image.Image:
        # Pillow would compare a 16-bit transparent colour with 8-bit pixels.
        if self.deep and self._key:
            return self.samples().to_8_bits(None)
        image = self.open()
        image.load()
        if self._key and self._bits in (2, 4):
            key = int.from_bytes(self._key[:2])
            image.info["transparency"] = key * (255 // (2**self._bits - 1)) % 256
        return image.convert("LA") if self.grey and image.mode == "RGBA" else image

    def samples(self) -> Samples:
        if self._kind == _GREY:
            return super().samples()
        import imagecodecs  # Pillow keeps only the high bytes of colour.

        return Samples.of_channels(imagecodecs.png_decode(self.data))


def _chunks(data: bytes) -> Iterator[tuple[bytes, int, int]]:
    """Each chunk's name, and where its content starts and ends."""
    at, name = 8, b""
    while name != b"IEND" and at + 8 <= len(data):
        length, name = struct.unpack_from(">I4s", data, at)
        yield name, at + 8, at + 8 + length
        at += 12 + length
