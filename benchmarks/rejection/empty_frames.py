"""Blank and noise frames, of other sizes and kinds than those that training draws."""

import io

import numpy as np
from PIL import Image


def empty_frames():
    random = np.random.default_rng(2027)
    for height, width in [(28, 28), (64, 64), (84, 112), (224, 224), (480, 640), (1080, 1920)]:
        colours = [(0, 0, 0), (255, 255, 255), (128, 128, 128), *random.integers(256, size=(4, 3))]
        frames = [np.broadcast_to(colour, (height, width, 3)) for colour in colours]
        frames += [
            random.integers(256, size=(height, width, 3)),
            random.integers(256, size=(height, width)),
            random.normal(128, 40, (height, width, 3)),
            random.normal(10, 5, (height, width, 3)),
            255 * (random.random((height, width)) < 0.5),
        ]
        for frame in frames:
            for kind in ("PNG", "JPEG"):
                buffer = io.BytesIO()
                Image.fromarray(frame.clip(0, 255).astype(np.uint8)).save(buffer, kind)
                yield buffer.getvalue()
