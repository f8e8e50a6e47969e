"""Each format's reader, with its quirks evened out.

Pillow's reader classes are called directly. `Image.open` would try whatever plug-ins the host
program has registered, and can admit a 200 MP JPEG only if its limit is lifted for everybody.
"""

import io
import re
import struct
import zlib
from collections.abc import Callable
from functools import cache

import numpy as np
from PIL import BmpImagePlugin, Image, ImageFile, ImageOps, JpegImagePlugin, PngImagePlugin

from hpnet.images import colour, formats, orientation
from hpnet.images.reading import Whole
from hpnet.preprocess import Levels

_TIFF_METADATA_SIZES = {1: 1, 2: 1, 5: 8, 7: 1, 10: 8}
"""Bytes for each value of the field types that hold text, fractions and blobs."""
_BARE_PNG = re.compile(
    rb".{8}\0\0\0\rIHDR(?P<size>(?!\0{4}).{4}(?!\0{4}).{4})\x08(?P<colour>[\0\2])\0\0\0.{4}"
    rb"(?P<length>.{4})IDAT",
    re.DOTALL,
)


class Reader:
    """An image whose header has been read and found within the limits."""

    reductions: tuple[int, ...] = (1,)
    """The factors by which the format can shrink while it decodes, in rising order."""
    max_pixels = formats.MAX_PIXELS

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.file = self._open(Whole(data))
        formats.check_pixels(*self.file.size, self.max_pixels)
        self.stored_size = self.file.size
        self.orientation = self._orientation()
        self.size = orientation.turned(self.stored_size, self.orientation)
        self.profile = colour.profile_of(self.file)
        self.deep = colour.is_deep(self.file)

    @property
    def grey(self) -> bool:
        if self.file.mode == "P" and self.file.palette:
            entries = self.file.palette
            step = 4 if entries.rawmode == "BGRX" else 3
            table = bytes(entries.palette)
            return table[0::step] == table[1::step] == table[2::step]
        return self.file.mode in colour.GREY_MODES

    def load(self, reduction: int, levels: Levels | None) -> Image.Image:
        """The first frame as stored, flattened."""
        self.file.load()
        return colour.flatten(self.file, levels)

    def _open(self, stream: io.BytesIO) -> ImageFile.ImageFile:
        raise NotImplementedError

    def _orientation(self) -> int:
        return orientation.from_info(self.file)


class _JpegFile(JpegImagePlugin.JpegImageFile):
    def _read_dpi_from_exif(self) -> None:
        """Parsing EXIF is slow, and fails on malformed fields that don't matter here."""


class _Jpeg(Reader):
    """Also reads MPO, whose first frame is an ordinary JPEG."""

    def _open(self, stream: io.BytesIO) -> ImageFile.ImageFile:
        file = _JpegFile(stream)
        file.decodermaxblock = len(self.data)  # One call into libjpeg, so the GIL is taken once.
        first, last = self.data[stream.tell() - 3 : stream.tell() - 1]
        if first and not last:  # The scan of a lossless JPEG, which libjpeg can't reduce.
            return file
        pixels = file.width * file.height
        self.reductions = (1, 2, 4, 8) if pixels <= formats.MAX_PIXELS else (2, 4, 8)
        # A real JPEG spends at least one bit on each block of 64 pixels.
        if pixels <= len(self.data) * 8 * 64:
            self.max_pixels = formats.MAX_JPEG_PIXELS
        return file

    def load(self, reduction: int, levels: Levels | None) -> Image.Image:
        if not self.file.tile:
            self.file = self._open(Whole(self.data))
        if reduction > 1:
            width, height = self.stored_size
            self.file.draft(None, (width // reduction, height // reduction))
        return super().load(reduction, levels)


class _Png(Reader):
    def _open(self, stream: io.BytesIO) -> ImageFile.ImageFile:
        file = PngImagePlugin.PngImageFile(stream)
        self.layout = file.tile[0].args
        return file

    def _orientation(self) -> int:
        # The chunk may follow the pixels, where Pillow finds it only by decoding them.
        if "exif" not in self.file.info and (at := self.data.rfind(b"eXIf")) > 0:
            return max(orientation.from_exif(self.data[at + 4 :]), super()._orientation())
        return super()._orientation()

    @property
    def grey(self) -> bool:
        return self.layout == "LA;16B" or super().grey

    def load(self, reduction: int, levels: Levels | None) -> Image.Image:
        file = self.file
        file.load()
        if self.layout == "LA;16B":
            return colour.flatten(file.convert("LA"))
        # Pillow brings samples to 8 bits, but leaves the transparent colour at the file's depth.
        if (key := file.info.get("transparency")) is not None:
            if self.layout == "RGB;16B":
                file.paste("white", mask=self._matching(file.info.pop("transparency")))
            elif self.layout in ("L;2", "L;4"):
                file.info["transparency"] = key * (85 if self.layout == "L;2" else 17) % 256
        return colour.flatten(file, levels)

    def _matching(self, key: tuple[int, int, int]) -> Image.Image:
        """Where 16-bit colour equals `key`. Reading in the other byte order gives the low bytes."""
        low = self._open(Whole(self.data))
        low.tile = [low.tile[0]._replace(args="RGB;16L")]
        same = np.asarray(self.file) == np.array([value >> 8 for value in key], np.uint8)
        same &= np.asarray(low) == np.array([value & 255 for value in key], np.uint8)
        return Image.fromarray(same.all(axis=2))


class _BarePng(Reader):
    """Nothing but 8-bit pixels. For a tiny image, Pillow's parser takes longer than they do."""

    orientation, profile, deep = 1, None, False

    def __init__(self, header: re.Match[bytes], pixels: bytes) -> None:
        self.size = self.stored_size = struct.unpack(">II", header["size"])
        formats.check_pixels(*self.size)
        self._mode, self._pixels = "L" if header["colour"] == b"\0" else "RGB", pixels

    @property
    def grey(self) -> bool:
        return self._mode == "L"

    def load(self, reduction: int, levels: Levels | None) -> Image.Image:
        return Image.frombytes(self._mode, self.size, self._pixels, "zip", self._mode)


def _png(data: bytes) -> Reader:
    if (header := _BARE_PNG.match(data)) and zlib.crc32(data[12:29]).to_bytes(4) == data[29:33]:
        end = header.end() + int.from_bytes(header["length"])
        if data.startswith(b"IEND", end + 8) and data.find(b"eXIf", end) < 0:
            return _BarePng(header, data[header.end() : end])
    return _Png(data)


class _Bmp(Reader):
    def _open(self, stream: io.BytesIO) -> ImageFile.ImageFile:
        return BmpImagePlugin.BmpImageFile(stream)

    def load(self, reduction: int, levels: Levels | None) -> Image.Image:
        # Many programs declare an alpha channel and leave it at zero. Viewers show the colours.
        if self.file.mode == "RGBA" and not self.file.getbbox(alpha_only=True):
            return self.file.convert("RGB")
        return super().load(reduction, levels)


class _Gif(Reader):
    def _open(self, stream: io.BytesIO) -> ImageFile.ImageFile:
        from PIL.GifImagePlugin import GifImageFile

        # Opening a GIF may already allocate its frame.
        formats.check_pixels(*struct.unpack_from("<HH", self.data, 6))
        return GifImageFile(stream)


class _Webp(Reader):
    def _open(self, stream: io.BytesIO) -> ImageFile.ImageFile:
        from PIL.WebPImagePlugin import WebPImageFile

        return WebPImageFile(stream)


@cache
def _tiff_file() -> Callable[[io.BytesIO], ImageFile.ImageFile]:
    from PIL.TiffImagePlugin import TiffImageFile

    class Unturned(TiffImageFile):
        """Pillow would turn the pixels at full size, and parse all metadata to do so."""

        def _setup(self) -> None:
            self.info["orientation"] = self.tag_v2.pop(orientation.TAG, 1)
            super()._setup()
            tags = self.tag_v2
            formats.check_pixels(tags.get(322, 1), tags.get(323, 1))  # A tile is allocated whole.
            self.info.update(bits=tags.get(258), white_is_zero=tags.get(262) == 0)

        def load_end(self) -> None:
            pass

    return Unturned


class _Tiff(Reader):
    def _open(self, stream: io.BytesIO) -> ImageFile.ImageFile:
        # Pillow drops every field after one that points past the end, so blank those it can spare.
        for at, _, _, kind, count, offset in orientation.fields(self.data):
            size = count * _TIFF_METADATA_SIZES.get(kind, 0)
            if size > 4 and offset + size > len(self.data):
                stream.getbuffer()[at + 4 : at + 8] = bytes(4)
        return _tiff_file()(stream)

    def _orientation(self) -> int:
        return orientation.valid(self.file.info["orientation"])

    def load(self, reduction: int, levels: Levels | None) -> Image.Image:
        image: Image.Image = self.file
        if image.info["bits"] == (12,) and levels is None:
            image = image.point(lambda value: value * 16)
        image.load()
        flat = colour.flatten(image, levels)
        # Pillow honours this tag only up to 8 bits.
        if image.info["white_is_zero"] and image.mode[0] in "IF":
            return ImageOps.invert(flat)
        return flat


@cache
def _avif_file() -> Callable[[io.BytesIO], ImageFile.ImageFile]:
    from PIL.AvifImagePlugin import AvifImageFile

    class WithoutExif(AvifImageFile):
        """The container holds the orientation. Pillow copies it to EXIF, and may fail there."""

        def _open(self) -> None:
            try:
                super()._open()
            except Exception:
                if not self.mode:
                    raise
                self.seek(0)
            self.info["orientation"] = self._decoder.get_info()[5]

    return WithoutExif


class _Avif(Reader):
    def _open(self, stream: io.BytesIO) -> ImageFile.ImageFile:
        file = _avif_file()(stream)
        if (at := self.data.find(b"colrnclx", 0, 2**16)) > 0:
            file.info["nclx_profile"] = {
                "color_primaries": int.from_bytes(self.data[at + 8 : at + 10])
            }
        return file

    def _orientation(self) -> int:
        return orientation.valid(self.file.info["orientation"])


class _Heic(Reader):
    def _open(self, stream: io.BytesIO) -> ImageFile.ImageFile:
        from pi_heif import HeifImageFile

        file: ImageFile.ImageFile = HeifImageFile(stream)
        return file

    def _orientation(self) -> int:
        return 1  # libheif turns the pixels as the container says, and EXIF only repeats that.

    def load(self, reduction: int, levels: Levels | None) -> Image.Image:
        # Under `LOAD_TRUNCATED_IMAGES`, the plug-in's own `load` makes a damaged file black.
        frames = self.file._heif_file  # type: ignore[attr-defined]
        return colour.flatten(frames[frames.primary_index].to_pillow())


READERS: dict[str, Callable[[bytes], Reader]] = {
    formats.JPEG.name: _Jpeg,
    formats.PNG.name: _png,
    formats.BMP.name: _Bmp,
    formats.GIF.name: _Gif,
    formats.WEBP.name: _Webp,
    formats.TIFF.name: _Tiff,
    formats.AVIF.name: _Avif,
    formats.HEIC.name: _Heic,
}
