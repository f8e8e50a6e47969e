"""The labelled images that the serving benchmarks send."""

import io
import random
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from hpnet.bundle.provenance import Split
from hpnet.inference.cores import parallel_map
from hpnet_training.datasets.sources import list_images

_CAMERA = (4000, 3000)


class Labelled(NamedTuple):
    data: bytes
    label: str


def labelled(path, most):
    """The same random few of a data set's test images, or of all if it has no test split."""
    entries = list_images(path).entries
    entries = [entry for entry in entries if entry.split == Split.TEST] or entries
    random.Random(0).shuffle(entries)
    return [Labelled(entry.origin.read(entry.name), entry.label) for entry in entries[:most]]


def enlarged(photos):
    """12 MP JPEGs. Without a sensor's noise they would be far smaller and quicker to decode."""
    grain = np.random.default_rng(0).standard_normal((_CAMERA[0] * _CAMERA[1], 1), np.float32)
    grain = (4 * grain).round().astype(np.int16)

    def enlarge(photo):
        image = Image.open(io.BytesIO(photo.data)).convert("RGB")
        size = _CAMERA if image.width >= image.height else _CAMERA[::-1]
        pixels = np.asarray(ImageOps.fit(image, size, Image.Resampling.BICUBIC))
        noisy = (pixels + grain.reshape(*pixels.shape[:2], 1)).clip(0, 255).astype(np.uint8)
        return Labelled(encoded(Image.fromarray(noisy), "JPEG"), photo.label)

    return list(parallel_map(enlarge, photos))


def encoded(image, kind):
    buffer = io.BytesIO()
    image.save(buffer, kind, quality=90)
    return buffer.getvalue()


def triples(tiny, count, seed=0):
    """Three small images side by side. Ten classes of them make a thousand."""
    draws, labels = random.Random(seed), sorted({image.label for image in tiny})
    pools = [[image.data for image in tiny if image.label == label] for label in labels]

    def triple(number):
        digits = f"{number % 1000:03}"
        parts = [Image.open(io.BytesIO(draws.choice(pools[int(digit)]))) for digit in digits]
        return Labelled(encoded(Image.fromarray(np.hstack(parts)), "JPEG"), digits)

    return [triple(number) for number in range(count)]


def saved(images, folder):
    """In a folder for each class. Files are read by their content, so one suffix does for all."""
    paths = [folder / image.label / f"{i}.jpg" for i, image in enumerate(images)]
    for path, image in zip(paths, images, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(image.data)
    return paths
