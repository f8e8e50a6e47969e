"""The first directory of an EXIF block or a TIFF file, which have the same form."""

import struct
from collections.abc import Container, Iterator
from contextlib import suppress
from typing import NamedTuple

from PIL import Image

ORIENTATION = 274
_SIZES = (0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8)
"""The bytes of one value, by the number of its type."""
_INTEGERS = {1: "B", 3: "H", 4: "I", 8: "h", 9: "i", 16: "Q"}


class Field(NamedTuple):
    tag: int
    kind: int
    length: int
    slot: bytes
    """The values if they fit here, else where they are."""


class Directory:
    """Reading raises `struct.error` where the block ends too early."""

    def __init__(self, block: bytes) -> None:
        self._block, self._order = block, "<" if block.startswith(b"II") else ">"
        big = b"+" in block[2:4]
        self._word, self._counter = (self._order + c for c in ("QQ" if big else "IH"))
        self._slot = 8 if big else 4
        self._field = struct.Struct(self._order + ("HHQ8s" if big else "HHI4s"))
        (self._start,) = struct.unpack_from(self._word, block, self._slot)

    def __iter__(self) -> Iterator[Field]:
        (count,) = struct.unpack_from(self._counter, self._block, self._start)
        first = self._start + struct.calcsize(self._counter)
        for index in range(min(count, 2**16)):
            yield Field(*self._field.unpack_from(self._block, first + index * self._field.size))

    def integer(self, tag: int) -> int | None:
        for field in self:
            if field.tag == tag and (code := _INTEGERS.get(field.kind)):
                return int(struct.unpack_from(self._order + code, field.slot)[0])
        return None

    def keeping(self, tags: Container[int]) -> bytes:
        """The block with only these fields in the directory, and no further directory."""
        kept = [field for field in self if field.tag in tags]
        for field in kept:
            size = field.length * (_SIZES[field.kind] if field.kind < len(_SIZES) else 0)
            (at,) = struct.unpack(self._word, field.slot)
            if size > self._slot and at + size > len(self._block):
                raise struct.error("a field's values are missing")
        packed = b"".join(self._field.pack(*field) for field in kept)
        new = struct.pack(self._counter, len(kept)) + packed + bytes(self._slot)
        block = memoryview(self._block)
        return b"".join((block[: self._start], new, block[self._start + len(new) :]))


def orientation_in(exif: bytes) -> int:
    """Read the orientation and no other field. Pillow's parser gives up at a malformed one."""
    exif = exif.removeprefix(b"Exif\0\0").removeprefix(b"Exif\0\0")
    if exif.startswith((b"II*\0", b"II+\0", b"MM\0*", b"MM\0+")):
        with suppress(struct.error):
            value = Directory(exif).integer(ORIENTATION) or 1
            return value if 1 <= value <= 8 else 1
    return 1


def orientation_of(image: Image.Image) -> int:
    """The orientation among the metadata that Pillow has set aside."""
    exif = image.info.get("exif")
    # ImageMagick keeps a PNG's EXIF as text: three lines of heading, then hexadecimal.
    if not exif and (text := image.info.get("Raw profile type exif")):
        with suppress(ValueError):
            exif = bytes.fromhex(text.split("\n", 3)[-1])
    return orientation_in(exif) if isinstance(exif, bytes) else 1
