"""The first page of a TIFF file."""

import numpy as np
from PIL import Image, ImageOps
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import TiffImageFile

from hpnet.images.depth import Samples
from hpnet.images.formats import signatures
from hpnet.images.formats.encoded import EncodedImage
from hpnet.images.formats.exif import Directory, orientation_in
from hpnet.images.formats.failures import StrictStream
from hpnet.images.preprocess import Levels

_NEEDED = {
    Tag.ImageWidth, Tag.ImageLength, Tag.RowsPerStrip, Tag.StripOffsets, Tag.StripByteCounts,
    Tag.TileWidth, Tag.TileLength, Tag.TileOffsets, Tag.TileByteCounts, Tag.PlanarConfiguration,
    Tag.BitsPerSample, Tag.SamplesPerPixel, Tag.SampleFormat, Tag.ExtraSamples, Tag.FillOrder,
    Tag.PhotometricInterpretation, Tag.ColorMap, Tag.InterColorProfile,
    Tag.Compression, Tag.Predictor, Tag.T4Options, Tag.T6Options, Tag.JPEGTables,
    *range(Tag.JPEGProc, Tag.ReferenceBlackWhite + 1),
}  # fmt: skip
_WHITE_IS_ZERO, _RGB = 0, 2


class Tiff(EncodedImage):
    """Pillow gets only the fields that describe the pixels.

    With the others it would turn the image at full size, and stumble over malformed metadata.
    """

    def __init__(self, data: bytes) -> None:
        self.data = Directory(data).keeping(_NEEDED)
        self.describe(file := self.open())
        self.orientation, tags = orientation_in(data), file.tag_v2
        tile = tags.get(Tag.TileWidth, 1), tags.get(Tag.TileLength, 1)
        signatures.check_pixels(*tile)  # A tile is allocated whole.
        self._bits, self._channels = tags.get(Tag.BitsPerSample, (1,))[0], len(file.getbands())
        self._model = tags.get(Tag.PhotometricInterpretation)
        self._planar = tags.get(Tag.PlanarConfiguration) == 2
        premultiplied = tags.get(Tag.ExtraSamples) == (1,)
        self.deep |= self._bits == 16 and self._model == _RGB and not premultiplied
        # One strip or tile may hold all samples, and YCbCr is converted in a buffer of its own.
        stored = max(4, tags.get(Tag.SamplesPerPixel, 1) * self._bits // 8)
        self.working_memory += stored * max(file.width * file.height, tile[0] * tile[1])

    def open(self) -> TiffImageFile:
        return TiffImageFile(StrictStream(self.data))

    def frame(self, reduction: int) -> Image.Image:
        return self.open().point(lambda value: value * 16) if self._bits == 12 else self.open()

    def load(self, reduction: int, levels: Levels | None) -> Image.Image:
        flat = super().load(reduction, levels)
        # Pillow honours this field only up to 8 bits.
        return ImageOps.invert(flat) if self.deep and self._model == _WHITE_IS_ZERO else flat

    def samples(self) -> Samples:
        if self._model != _RGB:
            return super().samples()
        import imagecodecs  # Pillow keeps only the high bytes of colour.

        values = imagecodecs.tiff_decode(self.data, index=0)
        values = np.moveaxis(values, 0, 2) if self._planar else values
        return Samples.of_channels(values[:, :, : self._channels])
