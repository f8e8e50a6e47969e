"""Other ways in which the same picture could have been taken, sent or saved."""

import io
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from hpnet import images
from hpnet.images import Pixels
from hpnet.images.preprocess import Preprocess

_SLIVER = 0.05


def vary_photo(
    data: bytes, wanted: Sequence[Preprocess], random: np.random.Generator, *, paper: bool = False
) -> bytes:
    """The photo scaled and saved again as a JPEG of random quality, as clients do.

    Only a sliver is cut off, since the class may show at the very edge, and nothing is mirrored,
    since a mirrored arrow belongs to another class. The `paper` crops and mirrors freely.
    """
    longest = max(max(each.height, each.width) for each in wanted)
    photo = images.picture(data, round(longest * random.uniform(1, 2)), wanted[0].levels)
    if paper:
        area, aspect = random.uniform(0.35, 1), math.exp(random.uniform(-0.25, 0.25))
        kept = np.sqrt([area * aspect, area / aspect]).clip(max=1)
    else:
        kept = random.uniform(1 - _SLIVER, 1, 2)
    size = np.rint(kept * photo.size).clip(min=1).astype(int)
    corner = random.integers(photo.size - size + 1)
    photo = photo.crop((*corner.tolist(), *(corner + size).tolist()))
    if paper and random.random() < 0.5:
        photo = photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    buffer = io.BytesIO()
    photo.save(buffer, "JPEG", quality=int(random.integers(45, 100)))
    return buffer.getvalue()


def shift(batch: Pixels, random: np.random.Generator) -> Pixels:
    """Move each tiny image by a pixel or so. No mirroring: digits and letters don't survive it."""
    count, height, width, _ = batch.shape
    down, right = np.rint(random.normal(0, height / 40, (2, count, 1))).astype(int)
    rows = (np.arange(height) + down).clip(0, height - 1)
    columns = (np.arange(width) + right).clip(0, width - 1)
    moved: Pixels = batch[np.arange(count)[:, None, None], rows[:, :, None], columns[:, None, :]]
    return moved
