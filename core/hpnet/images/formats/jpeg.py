"""JPEG, and MPO, whose first frame is an ordinary JPEG."""

import re
import struct

from PIL import Image, JpegImagePlugin

from hpnet.errors import ImageError
from hpnet.images import colour
from hpnet.images.formats import signatures
from hpnet.images.formats.encoded import EncodedImage
from hpnet.images.formats.exif import orientation_in
from hpnet.images.formats.failures import TRUNCATED, StrictStream

_MARKER = re.compile(rb"\xff[\xc0-\xc7\xc9-\xcf\xda-\xef\xfe]")
"""The start of a segment. Decoders pass over stray bytes between segments."""
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xCC}
_METADATA = frozenset({*range(0xE1, 0xEE), 0xEF, 0xFE})
"""All application segments and comments, except the two that tell the colour model."""
_SCAN, _EXIF, _PROFILE = 0xDA, 0xE1, 0xE2


class Jpeg(EncodedImage):
    """Pillow gets the file without its metadata, which is slow to parse and often malformed."""

    copies = 2

    def __init__(self, data: bytes) -> None:
        self.data, self._tables = data, bytearray(data[:2])
        exif, profile, frame = [], [], b""
        at = 2
        while (found := _MARKER.search(data, at)) and (marker := found[0][1]) != _SCAN:
            start = found.end() + 2
            at = found.end() + max(2, int.from_bytes(data[found.end() : start]))
            if marker not in _METADATA:
                self._tables += data[found.start() : at]
                frame = data[found.start() : at] if marker in _FRAMES else frame
            elif marker == _EXIF and data.startswith(b"Exif\0\0", start):
                exif.append(data[start + 6 : at])
            elif marker == _PROFILE and not frame and data.startswith(b"ICC_PROFILE\0", start):
                profile.append(data[start + 12 : at])
        if not found:
            raise ImageError(TRUNCATED)
        self._scan = found.start()
        kind, height, width, self._channels = struct.unpack_from(">xB3xHHB", frame)
        if not width or not height:
            raise ValueError("it has no size")
        self.stored_size, self.grey = (width, height), self._channels == 1
        self.orientation = orientation_in(b"".join(exif))
        # Each piece of a profile starts with its number and the number of pieces.
        whole = profile and min(profile)[1:2] == bytes([len(profile) % 256])
        self.profile = colour.usable(b"".join(p[2:] for p in sorted(profile))) if whole else None
        # All coefficients are held at once unless one scan has all of them.
        if kind & 3 > 1 or data[self._scan + 4] < self._channels:
            blocks = [(each >> 4, each & 15) for each in frame[11::3]]
            widest, tallest = map(max, zip(*blocks, strict=True))
            samples = sum(across * down for across, down in blocks) / max(1, widest * tallest)
            self.working_memory = int(2 * samples * (width + 32) * (height + 32))
        limit = signatures.MAX_PIXELS
        self._huge = width * height > limit
        if kind & 3 != 3:  # A lossless JPEG can't be reduced.
            self.reductions = (2, 4, 8) if self._huge else (1, 2, 4, 8)
            # A real JPEG spends at least one bit on each block of 64 pixels.
            if width * height <= len(data) * 8 * 64:
                limit = signatures.MAX_JPEG_PIXELS
        signatures.check_pixels(width, height, limit)

    def frame(self, reduction: int) -> Image.Image:
        data = b"".join((self._tables, memoryview(self.data)[self._scan :]))
        if self._huge:
            return self._load_huge(data, reduction)
        image = JpegImagePlugin.JpegImageFile(StrictStream(data))
        if reduction > 1:
            image.draft(None, (image.width // reduction, image.height // reduction))
        return image

    def _load_huge(self, data: bytes, reduction: int) -> Image.Image:
        """Pillow opens a 200 MP photo only if its limit is lifted for the whole program.

        simplejpeg wraps the same libjpeg-turbo, and so gives the same pixels.
        """
        import simplejpeg

        # Its strict mode would also refuse the harmless flaws of some phones' files.
        if data.find(b"\xff\xd9", len(self._tables)) < 0:
            raise ImageError(TRUNCATED)
        mode, layout = {1: ("L", "L"), 3: ("RGB", "RGB"), 4: ("CMYK", "CMYK;I")}[self._channels]
        width, height = (-(-side // reduction) for side in self.stored_size)
        pixels = simplejpeg.decode_jpeg(
            data, "GRAY" if self.grey else mode, min_height=height, min_width=width, strict=False
        )
        return Image.frombytes(mode, (pixels.shape[1], pixels.shape[0]), pixels.data, "raw", layout)
