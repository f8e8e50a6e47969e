"""Other ways in which the same picture could have been taken, sent or saved."""

import io
import math

import numpy as np
from PIL import Image

from hpnet import images
from hpnet.images import Pixels


def vary_photo(
    data: bytes, side: int, random: np.random.Generator, *, least_area: float, mirror: bool
) -> bytes:
    """A random crop, perhaps mirrored, saved again as a JPEG of random quality, as clients do."""
    photo = images.picture(data, 2 * side)
    area, aspect = random.uniform(least_area, 1), math.exp(random.uniform(-0.25, 0.25))
    width = max(round(photo.width * min(math.sqrt(area * aspect), 1)), 1)
    height = max(round(photo.height * min(math.sqrt(area / aspect), 1)), 1)
    left = int(random.integers(photo.width - width + 1))
    top = int(random.integers(photo.height - height + 1))
    photo = photo.crop((left, top, left + width, top + height))
    if mirror and random.random() < 0.5:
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
