"""Small data sets on disk, for the tests of reading and splitting."""

import gzip
import io
import itertools
import os
import struct

import numpy as np
from PIL import Image

SPLITS = ("train", "validation", "calibration", "test")
_clock = itertools.count(1_700_000_000)


def photo(seed, size=(120, 90)):
    """A busy picture that shares nothing with that of another seed."""
    coarse = np.random.default_rng(seed).integers(0, 256, (12, 16, 3), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)


def icon(seed):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (8, 8), np.uint8))


def save(path, image, format="JPEG", **options):
    """Write an image, or bytes, as the newest file so far."""
    if not isinstance(image, bytes):
        image.save(file := io.BytesIO(), format, **options)
        image = file.getvalue()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(image)
    os.utime(path, (now := next(_clock), now))
    return path


def fill(root, seeds, classes=("a", "b"), make=icon):
    for seed in seeds:
        save(root / classes[seed % len(classes)] / f"{seed}.png", make(seed), "PNG")
    return root


def save_idx(root, prefix, pixels, labels, suffix=""):
    for name, array in (("images-idx3", pixels), ("labels-idx1", np.asarray(labels, np.uint8))):
        data = struct.pack(f">2x2B{array.ndim}I", 8, array.ndim, *array.shape) + array.tobytes()
        save(root / f"{prefix}-{name}-ubyte{suffix}", gzip.compress(data, 1) if suffix else data)
    return root


def rows(count, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (count, 6, 5), np.uint8)


def split_of(data):
    return {sample.name: split for split in SPLITS for sample in getattr(data, split)}


def labels_of(data):
    return {sample.name: sample.label for split in SPLITS for sample in getattr(data, split)}


def noted(data, *words):
    return any(all(word in note for word in words) for note in data.notes)


def names(samples):
    return {sample.name for sample in samples}


def learnt(data):
    return names(data.train + data.validation)
