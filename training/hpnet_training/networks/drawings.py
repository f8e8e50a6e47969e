"""Pictures made by code, from which a network learns what it doesn't know."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from hpnet.arrays import Floats
from hpnet.images import decode
from hpnet.images.preprocess import Preprocess

_SCENE_SIDE = 64


def empty_frame(number: int, side: int) -> bytes:
    """A frame with nothing in it: one colour, or noise of any strength and grain."""
    random = np.random.default_rng(number)
    height = round(side * 2 ** random.uniform(-3.5, 1.5)) if random.random() < 0.6 else side
    shape = max(height, 8), max(round(height * random.choice([1, 4 / 3])), 8), random.choice([1, 3])
    level = random.choice([0, 255, -1, -1, -1])
    colour = random.uniform(0, 255, shape[2]) if level < 0 else level
    match number % 4:
        case 0:
            pixels = np.broadcast_to(colour, shape)
        case 1:
            pixels = random.uniform(0, 256, shape)
        case _:  # from a sensor's grain to static that is clipped to black and white
            pixels = colour + random.normal(0, 2 ** random.uniform(0, 11), shape)
    return _encoded(pixels, random.choice(["BMP", "JPEG"]))


def scene(number: int) -> bytes:
    """What a photo looks like to a small network: things that hide each other, unevenly lit."""
    random = np.random.default_rng(number)
    count = int(2 ** random.uniform(0, 7))  # from one thing on a plain ground, to clutter
    tones = random.uniform(0, 255, (count + 1, 1)) + random.normal(0, 30, (count + 1, 3))
    tones[0] *= random.choice([1, 1, 0.15])  # a lit thing in the dark looks most like a scan
    ground, *colours = map(tuple, tones.clip(0, 255).astype(int).tolist())
    canvas = Image.new("RGB", (_SCENE_SIDE, _SCENE_SIDE), ground)
    pen = ImageDraw.Draw(canvas)
    for outline, colour in zip(_outlines(count, random), colours, strict=True):
        pen.polygon(outline, colour)
    pixels = np.asarray(canvas.filter(ImageFilter.GaussianBlur(random.uniform(0, 1.7))))
    lit = pixels + 2 ** random.uniform(2, 6) * _clouds(random)[:, :, None]
    contrast = min(random.uniform(0.3, 1.5), 1)
    return _encoded(contrast * lit + (1 - contrast) * random.uniform(0, 255), "BMP")


def collage(number: int) -> bytes:
    """Four scenes in a square, which excite a pretrained network about as much as a photo."""
    scenes = [np.asarray(Image.open(io.BytesIO(scene(4 * number + i)))) for i in range(4)]
    return _encoded(np.vstack([np.hstack(scenes[:2]), np.hstack(scenes[2:])]), "BMP")


def negative(data: bytes, wanted: Preprocess) -> bytes:
    """A real image with light and dark swapped, as people draw what was scanned light on black."""
    [pixels] = decode(data, [wanted])
    return _encoded(255 - pixels.astype(np.float32), "BMP")


def _outlines(count: int, random: np.random.Generator) -> list[list[float]]:
    """Boxes and ovals, upright or turned, each as x, y, x, y and so on."""
    x, y = random.normal(0.5, random.uniform(0.05, 0.4), (2, count, 1))
    width, height = 2 ** random.uniform(-4.5, -1, (2, count, 1))
    corners = random.choice([4, 6, 12], (count, 1))
    angles = 2 * np.pi * (np.arange(12) * corners // 12 + 0.5) / corners
    turns = np.exp(1j * random.uniform(-np.pi, np.pi, (count, 1)).clip(min=0))
    points = x + 1j * y + turns * (width * np.cos(angles) + 1j * height * np.sin(angles))
    outlines: list[list[float]] = (_SCENE_SIDE * points).view(np.float64).tolist()
    return outlines


def _clouds(random: np.random.Generator) -> Floats:
    """Noise of unit variance that, as in nature, is the weaker the finer it is."""
    down, across = np.fft.fftfreq(_SCENE_SIDE)[:, None], np.fft.rfftfreq(_SCENE_SIDE)
    frequency = np.hypot(down, across)
    frequency[0, 0] = np.inf
    white = np.fft.rfft2(random.normal(size=(_SCENE_SIDE, _SCENE_SIDE)))
    noise = np.fft.irfft2(white / frequency ** random.uniform(1, 2))
    return np.asarray(noise / noise.std(), np.float32)


def _encoded(pixels: Floats, kind: str) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8).squeeze()).save(buffer, kind)
    return buffer.getvalue()
